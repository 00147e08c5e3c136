// The inner loop of every dense layer and matrix product.
//
// A tile of sums stays in registers for the whole depth: 8 rows of 3 vectors with 32 registers, 4 of 3 with
// 16. Each step loads one row of the panel and broadcasts one element of each left row, which are read
// where they lie: packing them would cost more than it saves at these sizes.

constexpr int64_t kPanelVectors = 3;
constexpr int64_t kTileRows = kRegisters == 32 ? 8 : 12;

// Eight sums are the fewest that keep two multiply-add pipes full, and eight row pointers the most that fit.
constexpr int tile_height(int vectors) { return kRegisters == 32 ? 8 : vectors == 3 ? 4 : 6; }

// Walks the pixels of `patches` in order.
class PixelCursor {
 public:
  PixelCursor(const Patches& patches, int64_t first)
      : patches_(patches),
        line_(patches.data + first / patches.line_width * patches.line_stride),
        column_(first % patches.line_width) {}

  HWY_INLINE const float* next() {
    if (HWY_UNLIKELY(column_ == patches_.line_width)) {
      line_ += patches_.line_stride;
      column_ = 0;
    }
    return line_ + column_++ * patches_.pixel_stride;
  }

 private:
  const Patches& patches_;
  const float* line_;
  int64_t column_;
};

// Does as many whole tiles as fit between `row` and the end, and returns the next row.
template <int kHeight, int kVectors>
HWY_NOINLINE int64_t multiply_tiles(const PanelProduct& product, int64_t row) {
  const Patches& patches = product.patches;
  const int64_t last_lanes = product.columns - (kVectors - 1) * kLanes;
  const int64_t stride = product.output_stride;
  PixelCursor cursor(patches, row);
  // Spread evenly over the steps of all the tiles, but never more than a line apart.
  const int64_t steps = product.rows.size() / kHeight * patches.run_length * std::ssize(patches.run_offsets);
  const int64_t pace =
      std::min<int64_t>(std::ssize(product.upcoming) * sizeof(float) / std::max<int64_t>(steps, 1), 64);
  const auto* upcoming =
      reinterpret_cast<const std::byte*>(product.upcoming.empty() ? product.panel : product.upcoming.data());
  for (; row + kHeight <= product.rows.end; row += kHeight) {
    std::array<const float*, kHeight> left;
    std::array<Vector, size_t{kHeight} * kVectors> sums;
    SAMPAN_UNROLL for (const float*& pixel : left)
      pixel = cursor.next();
    SAMPAN_UNROLL for (int i = 0; i < kHeight * kVectors; ++i)
      sums[i] = bias_at(product.destination, i % kVectors * kLanes);

    const float* panel = product.panel;
    for (const int64_t offset : patches.run_offsets) {
      const int64_t end = offset + patches.run_length;
      for (int64_t k = offset; k < end; ++k, panel += kVectors * kLanes) {
        __builtin_prefetch(upcoming, 0, 2);
        upcoming += pace;
        std::array<Vector, kVectors> right;
        SAMPAN_UNROLL for (int v = 0; v < kVectors; ++v)
          right[v] = load(panel + v * kLanes);
        SAMPAN_UNROLL for (int r = 0; r < kHeight; ++r) {
          const Vector x = splat(left[r][k]);
          SAMPAN_UNROLL for (int v = 0; v < kVectors; ++v)
            sums[r * kVectors + v] = hn::MulAdd(x, right[v], sums[r * kVectors + v]);
        }
      }
    }
    finish(sums, product.destination.at(row * stride), [&](int64_t i) {
      return Place{i / kVectors * stride + i % kVectors * kLanes,
                   i % kVectors == kVectors - 1 ? last_lanes : kLanes, i % kVectors * kLanes};
    });
  }
  return row;
}

template <int kVectors>
void multiply_rows(const PanelProduct& product) {
  constexpr int kHeight = tile_height(kVectors);
  int64_t row = multiply_tiles<kHeight, kVectors>(product, product.rows.begin);
  if (row + kHeight / 2 <= product.rows.end) row = multiply_tiles<kHeight / 2, kVectors>(product, row);
  if (row + 2 <= product.rows.end) row = multiply_tiles<2, kVectors>(product, row);
  if (row < product.rows.end) multiply_tiles<1, kVectors>(product, row);
}

void multiply_panel(const PanelProduct& product) {
  if (product.columns > 2 * kLanes) return multiply_rows<3>(product);
  if (product.columns > kLanes) return multiply_rows<2>(product);
  multiply_rows<1>(product);
}
