#pragma once

#include "sampan/backends/cpu/kernels.h"

namespace sampan::cpu {

// The layout of the right matrix of a product: panels of a few vectors' width, each row by row, so that
// the inner loop reads one stream. A last partial vector is padded.
class PanelLayout {
 public:
  PanelLayout(const Loops& loops, int64_t depth, int64_t columns);

  int64_t depth() const { return depth_; }
  int64_t columns() const { return columns_; }
  int64_t padded_columns() const { return round_up(columns_, loops_->lanes); }
  int64_t size() const { return depth_ * padded_columns(); }  // In floats.
  // Work may be cut at multiples of this.
  int64_t grain() const { return grain_; }

  // Calls `action(columns, offset, width)` for the panels that make up `columns`: element (k, n) of one lies
  // at offset + k·width + n - columns.begin.
  template <class Action>
  void for_each_panel(Range columns, Action action) const {
    for (int64_t first = columns.begin; first < columns.end; first += grain_) {
      const Range panel{first, std::min(first + grain_, columns_)};
      action(panel, first * depth_, round_up(panel.size(), loops_->lanes));
    }
  }

  // Writes `element(k, n)` for the whole matrix.
  template <class Element>
  void pack(float* packed, Element element) const {
    for_each_panel({0, columns_}, [&](Range panel, int64_t offset, int64_t width) {
      for (int64_t k = 0; k < depth_; ++k) {
        float* const row = packed + offset + k * width;
        for (int64_t n = 0; n < panel.size(); ++n) row[n] = element(k, panel.begin + n);
        std::fill(row + panel.size(), row + width, 0.0F);
      }
    });
  }

  // Writes the panels that make up `columns`, from a matrix whose rows lie `stride` apart.
  void pack_rows(float* packed, const float* matrix, int64_t stride, Range columns) const;

  // Computes `tile` of the product of `patches` and `packed`. The destination is that of element (0, 0).
  void multiply(const Patches& patches, const float* packed, const Tile& tile, const Destination& destination,
                int64_t output_stride) const;

 private:
  const Loops* loops_;
  int64_t depth_;
  int64_t columns_;
  int64_t grain_;
  int64_t block_rows_;
};

inline constexpr Epilogue kNoEpilogue;

}  // namespace sampan::cpu
