// Depthwise convolution, with channels in the lanes.
//
// Eight adjacent output pixels are summed at once. Each input pixel of a row is then loaded once and feeds
// every tap that covers it, so that multiply-adds bound the loop and not loads.
//
// Narrow groups fill the lanes in the same way: each input channel of a group is one more set of taps, for
// which a shuffle spreads that channel over its group's lanes.

constexpr int kDepthwisePixels = 8;

HWY_INLINE auto lanes_of_member(int32_t member, int32_t group_size) {
  constexpr hn::RebindToSigned<decltype(kTag)> kIndexTag;
  const auto first = hn::And(hn::Iota(kIndexTag, 0), hn::Set(kIndexTag, -group_size));
  return hn::IndicesFromVec(kTag, hn::Add(first, hn::Set(kIndexTag, member)));
}

// A `kStride` of 0 is the row's. At an edge each pixel and lane is checked.
template <int kWidth, int kStride, bool kGrouped, bool kAtEdge>
HWY_INLINE void depthwise_block(const DepthwiseRow& row, int64_t first_pixel, int64_t channel) {
  static_assert(kStride > 0 || kWidth == 1);
  constexpr int kStep = kWidth == 1 ? 1 : kStride;  // Between outputs, in loaded pixels.
  const int64_t stride = kStride > 0 ? kStride : row.stride;
  const int64_t spacing = kWidth == 1 ? stride : 1;  // Between loaded pixels, in columns.
  const int64_t depth = row.depth;
  const int64_t lanes = kAtEdge ? row.channels.end - channel : kLanes;

  std::array<Vector, kDepthwisePixels> sums;
  SAMPAN_UNROLL for (Vector& sum : sums)
    sum = bias_at(row.destination, channel);
  for (const DepthwiseRow::Taps& taps : row.taps) {
    std::array<Vector, kWidth> weights;
    const float* const first_weight = row.weights + channel * row.tap_count + taps.first_tap * kLanes;
    SAMPAN_UNROLL for (int tap = 0; tap < kWidth; ++tap)
      weights[tap] = load(first_weight + tap * kLanes);

    [[maybe_unused]] const auto member = lanes_of_member(taps.member, row.group_size);
    int64_t column = taps.first_column + first_pixel * stride;
    const float* const input = taps.input_row + channel;
    SAMPAN_UNROLL for (int i = 0; i < (kDepthwisePixels - 1) * kStep + kWidth; ++i, column += spacing) {
      if (kAtEdge && static_cast<uint64_t>(column) >= static_cast<uint64_t>(row.input_width)) continue;
      Vector x = load(input + column * depth, lanes);
      if constexpr (kGrouped) x = hn::TableLookupLanes(x, member);
      keep_in_register(x);
      SAMPAN_UNROLL for (int pixel = 0; pixel < kDepthwisePixels; ++pixel) {
        const int tap = i - pixel * kStep;
        if (tap >= 0 && tap < kWidth) sums[pixel] = hn::MulAdd(x, weights[tap], sums[pixel]);
      }
    }
  }
  const int64_t pixels = kAtEdge ? row.output_width - first_pixel : kDepthwisePixels;
  finish(sums, row.destination.at(first_pixel * depth + channel, channel),
         [&](int64_t i) { return Place{i * depth, i < pixels ? lanes : 0}; });
}

template <int kWidth, int kStride, bool kGrouped = false>
void depthwise_row(const DepthwiseRow& row) {
  Range reach{0, 0};  // The columns that the taps cover at output column 0.
  for (const DepthwiseRow::Taps& taps : row.taps) {
    reach = {std::min(reach.begin, taps.first_column), std::max(reach.end, taps.first_column + kWidth)};
  }
  for (int64_t pixel = 0; pixel < row.output_width; pixel += kDepthwisePixels) {
    const int64_t last = pixel + kDepthwisePixels - 1;
    int64_t channel = row.channels.begin;
    if (last < row.output_width && pixel * row.stride + reach.begin >= 0 &&
        last * row.stride + reach.end <= row.input_width) {
      for (; channel + kLanes <= row.channels.end; channel += kLanes)
        depthwise_block<kWidth, kStride, kGrouped, false>(row, pixel, channel);
    }
    for (; channel < row.channels.end; channel += kLanes)
      depthwise_block<kWidth, kStride, kGrouped, true>(row, pixel, channel);
  }
}

DepthwiseLoop depthwise_loop(int64_t width, int64_t stride, bool grouped) {
  if (grouped) {
    if (width == 3 && stride <= 2) return stride == 1 ? depthwise_row<3, 1, true> : depthwise_row<3, 2, true>;
    return width == 1 ? depthwise_row<1, 0, true> : nullptr;
  }
  if (width == 1) return depthwise_row<1, 0>;
  if (width == 3 && stride <= 2) return stride == 1 ? depthwise_row<3, 1> : depthwise_row<3, 2>;
  if (width == 5 && stride <= 2) return stride == 1 ? depthwise_row<5, 1> : depthwise_row<5, 2>;
  return nullptr;
}
