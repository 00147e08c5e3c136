// The geometry of boxes. Each step is in the order and precision of Paddle's, since a last bit can decide
// whether a box is suppressed.
//
// `pixel` is 1 where a box includes the pixel at its right and bottom, as in the older detectors, and else 0.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

namespace sampan::detection {

constexpr int64_t kBoxSize = 4;

template <class T>
struct Box {
  T left, top, right, bottom;

  static Box at(const T* corners) { return {corners[0], corners[1], corners[2], corners[3]}; }
  static Box around(T x, T y, T width, T height, T pixel) {
    return {x - width / 2, y - height / 2, x + width / 2 - pixel, y + height / 2 - pixel};
  }
  static Box bounding(const T* polygon, int64_t size) {
    Box box{polygon[0], polygon[1], polygon[0], polygon[1]};
    for (const T* point = polygon; point != polygon + size; point += 2) {
      box = {std::min(box.left, point[0]), std::min(box.top, point[1]), std::max(box.right, point[0]),
             std::max(box.bottom, point[1])};
    }
    return box;
  }
  std::array<T, kBoxSize> corners() const { return {left, top, right, bottom}; }
  void store(T* target) const { std::ranges::copy(corners(), target); }

  T width(T pixel) const { return right - left + pixel; }
  T height(T pixel) const { return bottom - top + pixel; }
  T centre_x(T pixel) const { return left + width(pixel) / 2; }
  T centre_y(T pixel) const { return top + height(pixel) / 2; }
  T area(T pixel) const { return right < left || bottom < top ? 0 : width(pixel) * height(pixel); }

  Box clipped(T image_width, T image_height, T pixel) const {
    const auto clip = [pixel](T x, T size) { return std::max<T>(std::min(x, size - pixel), 0); };
    return {clip(left, image_width), clip(top, image_height), clip(right, image_width),
            clip(bottom, image_height)};
  }
  // `info` is a row of ImInfo: the height and width of a resized image, and the factor that it was resized
  // by.
  Box clipped_to_original(const T* info) const {
    return clipped(std::round(info[1] / info[2]), std::round(info[0] / info[2]), 1);
  }
};

// This and the next have no branches, so that loops over them become vector code.
template <class T>
bool are_apart(Box<T> a, Box<T> b) {
  return (b.left > a.right) | (b.right < a.left) | (b.top > a.bottom) | (b.bottom < a.top);
}

// The intersection over the union. It is NaN for two boxes without area.
template <class T>
T iou_if_touching(Box<T> a, T area_a, Box<T> b, T area_b, T pixel) {
  const T width = std::min(a.right, b.right) - std::max(a.left, b.left) + pixel;
  const T height = std::min(a.bottom, b.bottom) - std::max(a.top, b.top) + pixel;
  return width * height / (area_a + area_b - width * height);
}

// The sign follows the direction of the corners.
template <class T>
double signed_area(const T* polygon, int64_t size) {
  double twice = 0;
  for (int64_t from = size - 2, to = 0; to < size; from = to, to += 2)
    twice += double{polygon[from]} * polygon[to + 1] - double{polygon[from + 1]} * polygon[to];
  return twice / 2;
}

// The signed area under the lower of two edges, over the stretch of x that they share.
template <class T>
double area_under_both(const T* a_from, const T* a_to, const T* b_from, const T* b_to) {
  const double left = std::max(std::min(a_from[0], a_to[0]), std::min(b_from[0], b_to[0]));
  const double right = std::min(std::max(a_from[0], a_to[0]), std::max(b_from[0], b_to[0]));
  if (!(left < right)) return 0;
  const auto heights = [&](const T* from, const T* to) {
    const double slope = (double{to[1]} - from[1]) / (double{to[0]} - from[0]);
    return std::array{from[1] + slope * (left - from[0]), from[1] + slope * (right - from[0])};
  };
  const std::array a = heights(a_from, a_to);
  const std::array b = heights(b_from, b_to);
  // min(a, b) = (a + b - |a - b|) / 2. Where the edges cross, the gap between them is two triangles.
  const double first = a[0] - b[0];
  const double last = a[1] - b[1];
  const double gaps = std::abs(first) + std::abs(last);
  const double mean_gap = (first * last < 0 ? (first * first + last * last) / gaps : gaps) / 2;
  const double area = ((a[0] + a[1] + b[0] + b[1]) / 2 - mean_gap) / 2 * (right - left);
  return (a_from[0] < a_to[0]) == (b_from[0] < b_to[0]) ? area : -area;
}

// Of two polygons (x1, y1, x2, y2...) that do not cross themselves, convex or not. A polygon is the signed
// sum of the regions under its edges, so an intersection is the signed sum of theirs.
template <class T>
T polygon_iou(const T* a, const T* b, int64_t size) {
  double sum = 0;
  for (int64_t a_from = size - 2, a_to = 0; a_to < size; a_from = a_to, a_to += 2) {
    for (int64_t b_from = size - 2, b_to = 0; b_to < size; b_from = b_to, b_to += 2)
      sum += area_under_both(a + a_from, a + a_to, b + b_from, b + b_to);
  }
  const double shared = std::abs(sum);
  const double area_a = std::abs(signed_area(a, size));
  const double area_b = std::abs(signed_area(b, size));
  constexpr double kRoundingNoise = 1e-9;
  if (area_a == 0 || area_b == 0 || shared < kRoundingNoise * (area_a + area_b)) return 0;
  return static_cast<T>(shared / (area_a + area_b - shared));
}

// Of two boxes, or of two polygons if `size` is larger than a box's.
template <class T>
T iou(const T* a, const T* b, int64_t size, T pixel) {
  if (size != kBoxSize) return polygon_iou(a, b, size);
  const Box first = Box<T>::at(a);
  const Box second = Box<T>::at(b);
  if (are_apart(first, second)) return 0;
  return iou_if_touching(first, first.area(pixel), second, second.area(pixel), pixel);
}

// The box that `deltas` make of `prior`: two shifts in units of its sides, and the logarithms of two factors,
// which count up to `most_growth`. Each delta is first multiplied by its variance.
template <class T>
Box<T> decode(Box<T> prior, const T* deltas, const T* variances, T pixel,
              T most_growth = std::numeric_limits<T>::infinity()) {
  const T width = prior.width(pixel);
  const T height = prior.height(pixel);
  return Box<T>::around(variances[0] * deltas[0] * width + prior.centre_x(pixel),
                        variances[1] * deltas[1] * height + prior.centre_y(pixel),
                        std::exp(std::min(variances[2] * deltas[2], most_growth)) * width,
                        std::exp(std::min(variances[3] * deltas[3], most_growth)) * height, pixel);
}

}  // namespace sampan::detection
