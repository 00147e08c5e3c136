// Pooling over boxes, which is how a two-stage detector cuts its proposals out of an image.
#pragma once

#include <array>

#include "sampan/base/integers.h"
#include "sampan/ir/graph.h"

namespace sampan {

// Cuts each box into bins, and reduces each bin to one pixel. The operands are the images [N, H, W, C], the
// boxes [R, 4] as (left, top, right, bottom), and the int64 number of boxes in each image [N]. The result is
// [R, bins[0], bins[1], C]. A bin with nothing under it gives 0.
struct RegionPool {
  static constexpr std::string_view kName = "region_pool";
  enum class Method : uint8_t {
    kSamples,    // The mean of a grid of bilinear samples.
    kIntegral,   // The mean of the bilinear surface itself.
    kSensitive,  // The mean of whole cells. The channels are [bins[0], bins[1], C], and a bin reads its own.
    kMax,        // The largest of whole cells.
    kArgMax,     // Where that is, as the int64 y * W + x, or -1.
  };
  Method method;
  std::array<int64_t, 2> bins;
  float scale;           // From the boxes' coordinates to the images'.
  int64_t samples = 0;   // Along a bin's side; 0 for one in each cell.
  bool aligned = false;  // Whether samples take cell i to lie at i + 0.5.

  // Every method is separable: a cell's weight in a bin is that of its row times that of its column.
  struct Tap {
    int64_t cell;
    double weight;
  };
  // Replaces `taps` by those of one bin along `axis`, which is 0 for rows and has `size` cells. Those of the
  // methods on whole cells are consecutive. `T` is float or double.
  template <class T>
  void find_taps(const T* box, int axis, int64_t bin, int64_t size, std::vector<Tap>& taps) const;
  // Of the images' channels that a bin reads, where the result has `channels`.
  int64_t first_channel(int64_t row, int64_t column, int64_t channels) const {
    return method == Method::kSensitive ? (row * bins[1] + column) * channels : 0;
  }

  Type type(Graph& graph, Operands operands) const;
  std::string describe() const;
  bool operator==(const RegionPool&) const = default;
};

// Which of `total` boxes belong to each image. Throws unless the counts add up to that.
std::vector<Range> boxes_of_images(std::span<const int64_t> counts, int64_t total);
// The image that has the box.
int64_t image_of(std::span<const Range> images, int64_t box);

}  // namespace sampan
