// The data transforms of Winograd's F(4, 3) at the points 0, ±1, ±2 and infinity, with channels in the
// lanes. Each is applied down the columns and then along the rows.

using Six = std::array<Vector, kWinogradInputs>;
using Four = std::array<Vector, kWinogradOutputs>;

HWY_INLINE Six to_points(const Six& d) {
  const Vector four = splat(4);
  const Vector two = splat(2);
  const Vector even1 = hn::NegMulAdd(four, d[2], d[4]);
  const Vector odd1 = hn::NegMulAdd(four, d[1], d[3]);
  const Vector even2 = d[4] - d[2];
  const Vector odd2 = d[3] - d[1];
  return {hn::MulAdd(four, d[0] - d[2], even2),
          even1 + odd1,
          even1 - odd1,
          hn::MulAdd(two, odd2, even2),
          hn::NegMulAdd(two, odd2, even2),
          hn::NegMulAdd(four, odd2, d[5] - d[3])};
}

HWY_INLINE Four from_points(const Six& m) {
  const Vector even1 = m[1] + m[2];
  const Vector odd1 = m[1] - m[2];
  const Vector even2 = m[3] + m[4];
  const Vector odd2 = m[3] - m[4];
  return {m[0] + even1 + even2, hn::MulAdd(splat(2), odd2, odd1), hn::MulAdd(splat(4), even2, even1),
          hn::MulAdd(splat(8), odd2, odd1) + m[5]};
}

template <bool kWhole>
HWY_INLINE void winograd_input_vector(const float* const* pixels, int64_t channel, int64_t lanes,
                                      float* points, int64_t stride) {
  std::array<Six, kWinogradInputs> columns;
  SAMPAN_UNROLL for (int x = 0; x < kWinogradInputs; ++x) {
    Six column;
    SAMPAN_UNROLL for (int y = 0; y < kWinogradInputs; ++y)
      column[y] = load(pixels[y * kWinogradInputs + x] + channel, kWhole ? kLanes : lanes);
    columns[x] = to_points(column);
  }
  SAMPAN_UNROLL for (int y = 0; y < kWinogradInputs; ++y) {
    Six row;
    SAMPAN_UNROLL for (int x = 0; x < kWinogradInputs; ++x)
      row[x] = columns[x][y];
    row = to_points(row);
    SAMPAN_UNROLL for (int x = 0; x < kWinogradInputs; ++x, points += stride)
      store(row[x], points + channel);
  }
}

void winograd_input(const float* const* pixels, int64_t channels, float* points, int64_t stride) {
  int64_t channel = 0;
  for (; channel + kLanes <= channels; channel += kLanes)
    winograd_input_vector<true>(pixels, channel, kLanes, points, stride);
  if (channel < channels) winograd_input_vector<false>(pixels, channel, channels - channel, points, stride);
}

void winograd_output(const float* points, int64_t stride, int64_t channels, std::span<const Destination> rows,
                     int64_t width, int64_t pixel_stride) {
  for (int64_t channel = 0; channel < channels; channel += kLanes) {
    std::array<Four, kWinogradInputs> columns;
    SAMPAN_UNROLL for (int x = 0; x < kWinogradInputs; ++x) {
      Six column;
      SAMPAN_UNROLL for (int y = 0; y < kWinogradInputs; ++y)
        column[y] = load(points + (y * kWinogradInputs + x) * stride + channel);
      columns[x] = from_points(column);
    }
    const Vector bias = bias_at(rows[0], channel);
    for (size_t y = 0; y < rows.size(); ++y) {
      Six row;
      SAMPAN_UNROLL for (int x = 0; x < kWinogradInputs; ++x)
        row[x] = columns[x][y];
      row[1] = row[1] + bias;  // The point 1 counts once in every output.
      Four sums = from_points(row);
      finish(sums, rows[y].at(channel, channel),
             [&](int64_t x) { return Place{x * pixel_stride, x < width ? channels - channel : 0}; });
    }
  }
}
