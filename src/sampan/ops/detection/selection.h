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

// The boxes that greedy suppression has kept so far.
template <class T>
class Survivors {
 public:
  explicit Survivors(const Suppression& rule, int64_t box_size = kBoxSize)
      : threshold_(rule.threshold), eta_(rule.eta), pixel_(rule.pixel), box_size_(box_size) {}

  // Whether the box is kept. Boxes come best first, and a polygon must outlive this.
  bool admit(const T* box) {
    if (!(box_size_ == kBoxSize ? admit_box(Box<T>::at(box)) : admit_polygon(box))) return false;
    if (eta_ < 1 && threshold_ > 0.5) threshold_ *= eta_;
    return true;
  }

 private:
  // A candidate meets a block of boxes at once, in loops that the compiler vectorises.
  static constexpr int kBlock = 16;
  struct Block {
    std::array<T, kBlock> left, top, right, bottom, area;

    Box<T> box(int i) const { return {left[i], top[i], right[i], bottom[i]}; }
  };

  bool suppresses(const Block& block, Box<T> box, T area) const {
    int apart = 0;
    for (int i = 0; i < kBlock; ++i) apart += static_cast<int>(are_apart(box, block.box(i)));
    if (apart == kBlock) return false;  // As most blocks are.
    int hits = 0;
    for (int i = 0; i < kBlock; ++i) {
      const Overlap<T> overlap(box, area, block.box(i), block.area[i], pixel_);
      hits |= static_cast<int>(!overlap.apart) & static_cast<int>(!(overlap.ratio <= threshold_));
    }
    return hits != 0;
  }

  bool admit_box(Box<T> box) {
    if (count_ > 0 && threshold_ < 0) return false;  // Even an overlap of 0 is too much.
    const T area = box.area(pixel_);
    if (std::ranges::any_of(blocks_, [&](const Block& block) { return suppresses(block, box, area); }))
      return false;
    // A box also fills the rest of its block, where the copies change no answer.
    const int lane = count_++ % kBlock;
    Block& block = lane == 0 ? blocks_.emplace_back() : blocks_.back();
    for (int i = lane; i < kBlock; ++i) {
      std::tie(block.left[i], block.top[i], block.right[i], block.bottom[i], block.area[i]) =
          std::tuple(box.left, box.top, box.right, box.bottom, area);
    }
    return true;
  }

  bool admit_polygon(const T* polygon) {
    const auto allows = [&](const T* kept) { return polygon_iou(polygon, kept, box_size_) <= threshold_; };
    if (!std::ranges::all_of(polygons_, allows)) return false;
    polygons_.push_back(polygon);
    return true;
  }

  T threshold_;
  T eta_;
  T pixel_;
  int64_t box_size_;
  int64_t count_ = 0;
  std::vector<Block> blocks_;
  std::vector<const T*> polygons_;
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
