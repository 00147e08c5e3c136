// Coordinates are computed in the boxes' own precision, since their rounding decides what a bin covers.
#include "sampan/primitives/region.h"

#include <algorithm>
#include <cmath>

#include "sampan/base/error.h"
#include "sampan/primitives/checks.h"

namespace sampan {
namespace {

using Taps = std::vector<RegionPool::Tap>;

// A whole number as an integer. One far beyond any image saturates, and so does NaN.
int64_t saturated(double whole) {
  constexpr double kFar = 1 << 24;
  return static_cast<int64_t>(whole > -kFar ? std::min(whole, kFar) : -kFar);
}

Range cells_between(double low, double high) {
  return {saturated(std::floor(low)), saturated(std::ceil(high))};
}

void add_evenly(Range cells, Taps& taps) {
  for (int64_t cell = cells.begin; cell < cells.end; ++cell)
    taps.push_back({cell, 1 / static_cast<double>(cells.size())});
}

// Neighbouring samples share cells, which are then read only once.
void add_merged(int64_t cell, double weight, Taps& taps) {
  for (RegionPool::Tap& recent : std::span(taps).last(std::min<size_t>(taps.size(), 2))) {
    if (recent.cell != cell) continue;
    recent.weight += weight;
    return;
  }
  taps.push_back({cell, weight});
}

template <class T>
void add_samples(const RegionPool& pool, T low, T high, int64_t bin, T bins, int64_t size, Taps& taps) {
  const T shift = pool.aligned ? 0.5 : 0;
  const T start = low * pool.scale - shift;
  const T extent = high * pool.scale - shift - start;
  const T step = (pool.aligned ? extent : std::max<T>(extent, 1)) / bins;
  const int64_t count = pool.samples > 0 ? pool.samples : saturated(std::ceil(step));
  const auto position = [&](int64_t sample) {
    return start + step * (static_cast<T>(bin) + (static_cast<T>(sample) + T{0.5}) / static_cast<T>(count));
  };
  const auto first_where = [&](auto holds) {
    Range rest{0, count};
    while (!rest.empty()) {
      const int64_t middle = rest.begin + rest.size() / 2;
      rest = holds(position(middle)) ? Range{rest.begin, middle} : Range{middle + 1, rest.end};
    }
    return rest.begin;
  };
  // A huge box has millions of samples, nearly all of them off the image.
  const Range near = count > size && step > 0 ? Range{first_where([](T at) { return at >= -1; }),
                                                      first_where([&](T at) { return !(at <= size); })}
                                              : Range{0, count};
  for (int64_t sample = near.begin; sample < near.end; ++sample) {
    const T at = position(sample);
    if (!(at >= -1 && at <= size)) continue;
    const double inside = std::clamp<double>(at, 0, size - 1);
    const auto cell = static_cast<int64_t>(inside);
    add_merged(cell, (cell + 1 - inside) / count, taps);
    if (inside > cell) add_merged(cell + 1, (inside - cell) / count, taps);
  }
}

// The area left of `x` under the tent from -1 to 1, which is one cell's share of the bilinear surface.
double tent_integral(double x) {
  const double inside = std::clamp(x, -1.0, 1.0);
  return 0.5 + inside - inside * std::abs(inside) / 2;
}

template <class T>
void add_integral(T start, T step, int64_t size, Taps& taps) {
  if (!(step > 0)) return;
  const double end = start + step;
  const Range cells = cells_between(start, end + 1).clipped(0, size);
  for (int64_t cell = cells.begin; cell < cells.end; ++cell)
    taps.push_back({cell, (tent_integral(end - cell) - tent_integral(double{start} - cell)) / step});
}

}  // namespace

template <class T>
void RegionPool::find_taps(const T* box, int axis, int64_t bin, int64_t size, Taps& taps) const {
  const T low = box[1 - axis];
  const T high = box[3 - axis];
  const auto parts = static_cast<T>(bins[axis]);
  taps.clear();
  if (size == 0) return;
  switch (method) {
    case Method::kSamples: return add_samples(*this, low, high, bin, parts, size, taps);
    case Method::kIntegral: {
      const T step = (high * scale - low * scale) / parts;
      return add_integral<T>(bin * step + low * scale, step, size, taps);
    }
    case Method::kSensitive: {
      constexpr T kSmallestSide = 0.1;
      const T start = std::round(low) * scale;
      const T step = std::max((std::round(high) + 1) * scale - start, kSmallestSide) / parts;
      return add_evenly(cells_between(bin * step + start, (bin + 1) * step + start).clipped(0, size), taps);
    }
    case Method::kMax:
    case Method::kArgMax: {
      const int64_t start = saturated(std::round(low * scale));
      const int64_t side = std::max<int64_t>(saturated(std::round(high * scale)) - start + 1, 1);
      const float step = static_cast<float>(side) / static_cast<float>(bins[axis]);
      const Range cells = cells_between(bin * step, (bin + 1) * step);
      return add_evenly(Range{start + cells.begin, start + cells.end}.clipped(0, size), taps);
    }
  }
}

template void RegionPool::find_taps(const float*, int, int64_t, int64_t, Taps&) const;
template void RegionPool::find_taps(const double*, int, int64_t, int64_t, Taps&) const;

Type RegionPool::type(Graph& graph, Operands operands) const {
  const Value images = operands[0];
  const Value boxes = operands[1];
  require_floating(images);
  common_dtype(operands.first(2));
  require_rank(boxes, 2, "the boxes");
  graph.unify(boxes.size(1), 4, "a box has {} coordinates instead of {}");
  graph.unify(operands[2].size(0), images.size(0), "there are boxes for {} images, but {} images");
  const Dim channels =
      method == Method::kSensitive ? floor_div(images.size(3), Dim(bins[0]) * bins[1]) : images.size(3);
  return {method == Method::kArgMax ? DType::kInt64 : images.dtype(),
          {boxes.size(0), bins[0], bins[1], channels}};
}

std::string RegionPool::describe() const {
  constexpr std::array kNames{"samples", "integral", "sensitive", "max", "argmax"};
  return text("{} {}x{}", kNames.at(static_cast<size_t>(method)), bins[0], bins[1]);
}

std::vector<Range> boxes_of_images(std::span<const int64_t> counts, int64_t total) {
  std::vector<Range> images;
  int64_t end = 0;
  for (const int64_t count : counts) {
    if (count < 0 || count > total - end) break;
    images.push_back({end, end + count});
    end += count;
  }
  if (images.size() != counts.size() || end != total)
    invalid("there are {} boxes, but the images are said to have {}", total, to_string(counts));
  return images;
}

int64_t image_of(std::span<const Range> images, int64_t box) {
  return std::ranges::upper_bound(images, box, {}, &Range::end) - images.begin();
}

}  // namespace sampan
