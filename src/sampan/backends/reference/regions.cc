#include <limits>

#include "sampan/backends/reference/support.h"
#include "sampan/primitives/region.h"

namespace sampan::reference {
namespace {

using Method = RegionPool::Method;

// All the channels of one bin.
template <class T>
void pool_bin(const RegionPool& pool, const Args& args, int64_t position) {
  const View& images = args.inputs[0];
  const View& boxes = args.inputs[1];
  const View& counts = args.inputs[2];
  const View& output = args.output();
  const int64_t channels = output.size(3);
  const Index index = index_of(position * channels, output.shape);
  const int64_t image =
      image_of(boxes_of_images(std::span(counts.as<int64_t>(), counts.count()), boxes.size(0)), index[0]);
  std::array<std::vector<RegionPool::Tap>, 2> taps;
  for (const int axis : {0, 1})
    pool.find_taps(boxes.row<T>(index[0]), axis, index[1 + axis], images.size(1 + axis), taps.at(axis));
  const T* const pixels =
      images.row<T>(image * images.size(1)) + pool.first_channel(index[1], index[2], channels);

  for (int64_t channel = 0; channel < channels; ++channel) {
    double mean = 0;
    T largest = taps[0].empty() || taps[1].empty() ? 0 : std::numeric_limits<T>::lowest();
    int64_t largest_at = -1;
    for (const RegionPool::Tap& row : taps[0]) {
      for (const RegionPool::Tap& column : taps[1]) {
        const int64_t cell = row.cell * images.size(2) + column.cell;
        const T value = pixels[cell * images.size(3) + channel];
        mean += row.weight * column.weight * value;
        if (value > largest) std::tie(largest, largest_at) = std::pair(value, cell);
      }
    }
    if (pool.method == Method::kArgMax) {
      put(output, position * channels + channel, largest_at);
    } else {
      put<double>(output, position * channels + channel, pool.method == Method::kMax ? largest : mean);
    }
  }
}

}  // namespace

void add_regions(KernelRegistry& registry) {
  registry.add<RegionPool>(kLibrary, [](const RegionPool& pool, Value node) {
    const bool is_single = node.operand(0).dtype() == DType::kFloat32;
    return for_each_row(std::bind_front(is_single ? pool_bin<float> : pool_bin<double>, pool));
  });
}

}  // namespace sampan::reference
