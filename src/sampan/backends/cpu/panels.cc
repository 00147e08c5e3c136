#include "sampan/backends/cpu/panels.h"

#include "sampan/base/cpu.h"

namespace sampan::cpu {

PanelLayout::PanelLayout(const Loops& loops, int64_t depth, int64_t columns)
    : loops_(&loops), depth_(depth), columns_(columns), grain_(loops.panel_width) {
  // A panel of one vector spends more loads than multiply-adds, so a few narrower ones beat leaving one over.
  const int64_t vectors = ceil_div(columns, loops.lanes);
  constexpr int64_t kFewVectors = 16;
  if (vectors % 3 == 1 && vectors % 2 == 0 && vectors <= kFewVectors) grain_ = 2 * loops.lanes;

  // A block of left rows meets each panel in turn. It is as large as the right matrix, which it must pay for
  // reading, but from half of L1 to a quarter of L2.
  constexpr int64_t kLeastBlockBytes = int64_t{16} << 10;
  const int64_t block_bytes = std::max(std::min(size() * kFloatBytes, l2_cache_size() / 4), kLeastBlockBytes);
  constexpr int64_t kLeastBlockRows = 48;
  block_rows_ = round_up(std::max(block_bytes / kFloatBytes / std::max<int64_t>(depth, 1), kLeastBlockRows),
                         loops.tile_rows);
}

void PanelLayout::pack_rows(float* packed, const float* matrix, int64_t stride, Range columns) const {
  for_each_panel(columns, [&](Range panel, int64_t offset, int64_t width) {
    if (panel.size() < width) std::fill_n(packed + offset, depth_ * width, 0.0F);
    loops_->copy_runs(matrix + panel.begin, stride, packed + offset, width, panel.size(), depth_);
  });
}

void PanelLayout::multiply(const Patches& patches, const float* packed, const Tile& tile,
                           const Destination& destination, int64_t output_stride) const {
  const int64_t blocks = tile.columns.size() <= grain_ ? 1 : ceil_div(tile.rows.size(), block_rows_);
  for (int64_t block = 0; block < blocks; ++block) {
    const Range share = share_of(tile.rows.size(), blocks, block, loops_->tile_rows);
    const Range rows{tile.rows.begin + share.begin, tile.rows.begin + share.end};
    for_each_panel(tile.columns, [&](Range panel, int64_t offset, int64_t width) {
      const int64_t end = offset + width * depth_;
      const int64_t upcoming = panel.end < tile.columns.end ? std::min(grain_ * depth_, size() - end) : 0;
      loops_->multiply_panel({patches, rows, packed + offset, panel.size(),
                              destination.at(panel.begin, panel.begin), output_stride,
                              std::span(packed + end, upcoming)});
    });
  }
}

}  // namespace sampan::cpu
