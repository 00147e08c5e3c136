// Pooling over boxes, a box at a time. A bin is a weighted sum of whole pixels, with the channels in the
// lanes, and it reads each pixel once however many samples touch it.
#include <algorithm>

#include "sampan/backends/cpu/kernels.h"
#include "sampan/primitives/region.h"

namespace sampan::cpu {
namespace {

class RegionPoolKernel final : public Kernel {
 public:
  RegionPoolKernel(const Loops& loops, const RegionPool& pool, Value /*node*/) : loops_(loops), pool_(pool) {}

  std::string name() const override { return "region_pool " + pool_.describe(); }

  Work work(const Args& args) const override {
    constexpr double kUsualTaps = 12;
    const View& output = args.output();
    return {.rows = output.size(0),
            .cycles = kUsualTaps * static_cast<double>(ceil_div(output.count(), loops_.lanes))};
  }

  void run(const Args& args, const Tile& tile) const override {
    const View& images = args.inputs[0];
    const View& counts = args.inputs[2];
    const View& output = args.output();
    const int64_t channels = output.size(3);
    const std::vector<Range> owners =
        boxes_of_images(std::span(counts.as<int64_t>(), counts.count()), output.size(0));
    Taps rows;
    std::vector<Taps> columns(pool_.bins[1]);
    std::vector<const float*> lines;
    std::vector<Term> terms;

    for (int64_t box = tile.rows.begin; box < tile.rows.end; ++box) {
      const float* const corners = args.inputs[1].row(box);
      const int64_t top = image_of(owners, box) * images.size(1);
      for (int64_t x = 0; x < pool_.bins[1]; ++x) pool_.find_taps(corners, 1, x, images.size(2), columns[x]);
      for (int64_t y = 0; y < pool_.bins[0]; ++y) {
        pool_.find_taps(corners, 0, y, images.size(1), rows);
        lines.clear();
        for (const RegionPool::Tap& row : rows) lines.push_back(images.row(top + row.cell));
        for (int64_t x = 0; x < pool_.bins[1]; ++x) {
          float* const pixel = output.row(box * pool_.bins[0] + y) + x * channels;
          if (pool_.method == RegionPool::Method::kMax && !rows.empty() && !columns[x].empty()) {
            const Range cells{columns[x].front().cell, columns[x].back().cell + 1};
            loops_.reduce_box(Reduction::kMax, {lines, cells, channels}, {0, channels}, 1, pixel);
            continue;
          }
          terms.resize(rows.size() * columns[x].size());
          auto term = terms.begin();
          for (size_t i = 0; i < rows.size(); ++i) {
            const float* const line = lines[i] + pool_.first_channel(y, x, channels);
            for (const auto& [cell, weight] : columns[x])
              *term++ = {line + cell * images.size(3), static_cast<float>(rows[i].weight * weight)};
          }
          loops_.weighted_sum(terms, pixel, channels);
        }
      }
    }
  }

 private:
  using Taps = std::vector<RegionPool::Tap>;

  const Loops& loops_;
  RegionPool pool_;
};

}  // namespace

void add_regions(KernelRegistry& registry, const Loops& loops) {
  add_float_kernel<RegionPool, RegionPoolKernel>(registry, loops);
}

}  // namespace sampan::cpu
