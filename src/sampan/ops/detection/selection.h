// What the functions that choose among boxes share: greedy suppression, and results whose size they find.
#pragma once

#include "sampan/base/thread_pool.h"
#include "sampan/ops/detection/boxes.h"
#include "sampan/ops/detection/functions.h"
#include "sampan/primitives/region.h"

namespace sampan::detection {

inline std::vector<Range> images_of(const Tensor& counts, const Tensor& boxes) {
  return boxes_of_images(std::span(counts.as<int64_t>(), counts.count()), boxes.shape()[0]);
}

// Boxes that many others are compared with. They lie in blocks, whose loops the compiler vectorises.
template <class T>
class BoxSet {
 public:
  static constexpr int kBlock = 16;
  using Lanes = std::array<T, kBlock>;
  // The last box also fills the rest of its block.
  struct Block {
    Lanes left, top, right, bottom, area;
    Lanes note;  // The caller's own number.

    Box<T> box(int i) const { return {left[i], top[i], right[i], bottom[i]}; }
  };

  explicit BoxSet(T pixel) : pixel_(pixel) {}

  bool empty() const { return count_ == 0; }

  void add(Box<T> box, T note = 0) {
    const int lane = count_++ % kBlock;
    Block& block = lane == 0 ? blocks_.emplace_back() : blocks_.back();
    for (int i = lane; i < kBlock; ++i) {
      std::tie(block.left[i], block.top[i], block.right[i], block.bottom[i], block.area[i], block.note[i]) =
          std::tuple(box.left, box.top, box.right, box.bottom, box.area(pixel_), note);
    }
  }

  // Calls `visit(ious, notes)` for each block that `box` touches, while that gives true. Whether it always
  // did.
  template <class Visit>
  bool all_touching(Box<T> box, Visit visit) const {
    const T area = box.area(pixel_);
    for (const Block& block : blocks_) {
      int apart = 0;
      for (int i = 0; i < kBlock; ++i) apart += static_cast<int>(are_apart(box, block.box(i)));
      if (apart == kBlock) continue;
      Lanes ious;
      for (int i = 0; i < kBlock; ++i)
        ious[i] = iou_if_touching(box, area, block.box(i), block.area[i], pixel_);
      // In one loop, the compiler would branch around the division.
      for (int i = 0; i < kBlock; ++i) ious[i] = are_apart(box, block.box(i)) ? 0 : ious[i];
      if (!visit(ious, block.note)) return false;
    }
    return true;
  }

 private:
  T pixel_;
  int64_t count_ = 0;
  std::vector<Block> blocks_;
};

// The boxes that greedy suppression has kept so far.
template <class T>
class Survivors {
 public:
  explicit Survivors(const Suppression& rule, int64_t box_size = kBoxSize)
      : threshold_(rule.threshold), eta_(rule.eta), box_size_(box_size), boxes_(rule.pixel) {}

  // Whether the box is kept. Boxes come best first, and a polygon must outlive this.
  bool admit(const T* box) {
    if (!(box_size_ == kBoxSize ? admit_box(Box<T>::at(box)) : admit_polygon(box))) return false;
    if (eta_ < 1 && threshold_ > 0.5) threshold_ *= eta_;
    return true;
  }

 private:
  struct Polygon {
    const T* corners;
    Box<T> bounds;
  };

  bool admit_box(Box<T> box) {
    if (!boxes_.empty() && threshold_ < 0) return false;  // Even an overlap of 0 is too much.
    const auto allows = [threshold = threshold_](const auto& ious, const auto& /*notes*/) {
      int allowed = 0;
      for (const T iou : ious) allowed += static_cast<int>(iou <= threshold);
      return allowed == BoxSet<T>::kBlock;
    };
    if (!boxes_.all_touching(box, allows)) return false;
    boxes_.add(box);
    return true;
  }

  bool admit_polygon(const T* polygon) {
    const Box bounds = Box<T>::bounding(polygon, box_size_);
    const auto allows = [&](const Polygon& kept) {
      return (are_apart(bounds, kept.bounds) ? 0 : polygon_iou(polygon, kept.corners, box_size_)) <=
             threshold_;
    };
    if (!std::ranges::all_of(polygons_, allows)) return false;
    polygons_.push_back({polygon, bounds});
    return true;
  }

  T threshold_;
  T eta_;
  int64_t box_size_;
  BoxSet<T> boxes_;
  std::vector<Polygon> polygons_;
};

// A score that can be sorted by: NaN comes last.
template <class T>
T sortable(T score) {
  return std::isnan(score) ? -std::numeric_limits<T>::infinity() : score;
}

// What was found in one image.
template <class T>
struct Rows {
  std::vector<T> values;
  std::vector<int32_t> indices;

  void add(int64_t index, std::span<const T> first, std::span<const T> rest = {}) {
    indices.push_back(static_cast<int32_t>(index));
    for (const std::span<const T> part : {first, rest}) values.insert(values.end(), part.begin(), part.end());
  }
  int64_t count() const { return std::ssize(indices); }
};

// (rows [K, width], indices [K, 1], offsets), in the dtype of the first input. `find(image, rows)` is called
// in parallel.
template <class T>
Tensors find_in_images(const CallArgs& args, int64_t images, int64_t width,
                       const std::function<void(int64_t, Rows<T>&)>& find) {
  const Tensor offsets(DType::kInt64, {images + 1});
  std::vector<Rows<T>> found(images);
  parallel_for(images, args.threads, [&](int64_t image, int /*worker*/) { find(image, found[image]); });

  auto* const starts = offsets.as<int64_t>();
  starts[0] = 0;
  for (int64_t image = 0; image < images; ++image) starts[image + 1] = starts[image] + found[image].count();
  const Tensor rows(args.inputs[0].dtype(), {starts[images], width});
  const Tensor indices(DType::kInt32, {starts[images], 1});
  for (int64_t image = 0; image < images; ++image) {
    std::ranges::copy(found[image].values, rows.as<T>() + starts[image] * width);
    std::ranges::copy(found[image].indices, indices.as<int32_t>() + starts[image]);
  }
  return {rows, indices, offsets};
}

}  // namespace sampan::detection

// For the files that define the functions.
#define SAMPAN_INSTANTIATE_RUN(Function)                        \
  template Tensors Function::run<float>(const CallArgs&) const; \
  template Tensors Function::run<double>(const CallArgs&) const
