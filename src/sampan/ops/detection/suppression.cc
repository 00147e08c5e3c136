// Non-maximum suppression in all its kinds.
#include "sampan/base/error.h"
#include "sampan/ops/detection/selection.h"

namespace sampan::detection {
namespace {

template <class T>
struct Detection {
  T score;
  int64_t label;
  int64_t box;

  // Better ones are less. This is the order that Paddle's stable sorts give.
  bool operator<(const Detection& other) const {
    return score != other.score ? score > other.score
                                : std::tie(label, box) < std::tie(other.label, other.box);
  }
};

template <class T>
using Detections = std::vector<Detection<T>>;

size_t at_most(size_t count, int64_t limit) { return limit < 0 ? count : std::min<size_t>(count, limit); }

// In no order.
template <class T>
void keep_best(Detections<T>& detections, int64_t most) {
  const size_t count = at_most(detections.size(), most);
  std::nth_element(detections.begin(), detections.begin() + count, detections.end());
  detections.resize(count);
}

// Calls `take` with the position of each score above the threshold. Few are, so whole blocks are tested
// first.
template <class T, class Take>
void for_each_above(std::span<const T> scores, T threshold, Take take) {
  constexpr size_t kBlock = 32;
  for (size_t first = 0; first < scores.size(); first += kBlock) {
    const size_t end = std::min(first + kBlock, scores.size());
    if (end - first == kBlock) {
      int any = 0;
      for (size_t i = 0; i < kBlock; ++i) any |= static_cast<int>(scores[first + i] > threshold);
      if (any == 0) continue;
    }
    for (size_t position = first; position < end; ++position) {
      if (scores[position] > threshold) take(static_cast<int64_t>(position));
    }
  }
}

// For each class, its candidates among the `rows` of `scores` [R, C], in the order of those rows.
template <class T>
std::vector<Detections<T>> candidates_of(const Tensor& scores, Range rows, const Selection& selection) {
  if (rows.empty()) return {};
  const int64_t classes = scores.shape()[1];
  const std::span<const T> own(scores.as<T>() + rows.begin * classes, rows.size() * classes);
  std::vector<Detections<T>> candidates(classes);
  for_each_above<T>(own, selection.score_threshold, [&](int64_t position) {
    const int64_t label = position % classes;
    if (label != selection.background)
      candidates[label].push_back({own[position], label, rows.begin + position / classes});
  });
  return candidates;
}

// The best detections that suppression within each class leaves, best first. The classes advance together,
// so that the work ends once `most` are found, and the other candidates are never even sorted.
template <class T>
Detections<T> suppress(Detections<T> candidates, const T* boxes, int64_t box_size, int64_t classes,
                       const Suppression& rule, int64_t most) {
  if (candidates.empty()) return {};
  const auto worse = [](const Detection<T>& a, const Detection<T>& b) { return b < a; };
  std::vector<Survivors<T>> survivors(classes, Survivors<T>(rule, box_size));
  Detections<T> kept;
  std::make_heap(candidates.begin(), candidates.end(), worse);
  for (; !candidates.empty() && std::ssize(kept) != most; candidates.pop_back()) {
    std::pop_heap(candidates.begin(), candidates.end(), worse);
    const Detection<T>& best = candidates.back();
    if (survivors[best.label].admit(boxes + best.box * box_size)) kept.push_back(best);
  }
  return kept;
}

template <class T>
void add_row(const Detection<T>& detection, const T* boxes, int64_t box_size, Rows<T>& rows) {
  rows.add(detection.box, std::array{static_cast<T>(detection.label), detection.score},
           std::span(boxes + detection.box * box_size, box_size));
}

int64_t box_size_of(const Tensor& boxes) {
  constexpr int64_t kPolygonGrain = 8;
  constexpr int64_t kLargest = 32;
  const int64_t size = boxes.shape().back();
  if (size != kBoxSize && (size == 0 || size % kPolygonGrain != 0 || size > kLargest))
    invalid("a box must have 4, 8, 16, 24 or 32 coordinates, but it has {}", size);
  return size;
}

// The `most` best, in order. The sort is not stable, and is the one that Paddle leaves ties to.
template <class T>
void sort_best_by_score(Detections<T>& detections, int64_t most) {
  const size_t count = at_most(detections.size(), most);
  std::partial_sort(detections.begin(), detections.begin() + count, detections.end(),
                    [](const Detection<T>& a, const Detection<T>& b) { return a.score > b.score; });
  detections.resize(count);
}

// Each score falls by its box's overlap with a better one, but less so if that one is overlapped itself.
template <class T>
void decay_class(const DecayScores& settings, const T* boxes, Detections<T>& detections) {
  using Lanes = BoxSet<T>::Lanes;
  const std::optional<float> sigma = settings.gaussian_sigma;
  sort_best_by_score(detections, settings.selection.most_before);
  BoxSet<T> betters(settings.pixel);  // Each with its own largest overlap.
  for (Detection<T>& detection : detections) {
    const Box box = Box<T>::at(boxes + detection.box * kBoxSize);
    Lanes largest{};
    T exponent = 0;
    T factor = 1;
    betters.all_touching(box, [&](const Lanes& ious, const Lanes& theirs) {
      int decays = 0;
      for (size_t i = 0; i < ious.size(); ++i) {
        largest[i] = std::max(T{largest[i]}, T{ious[i]});
        decays += static_cast<int>(ious[i] > theirs[i]);
      }
      for (size_t i = 0; decays > 0; ++i) {
        if (!(ious[i] > theirs[i])) continue;
        --decays;
        if (sigma) {
          exponent = std::min(exponent, (theirs[i] * theirs[i] - ious[i] * ious[i]) * *sigma);
        } else {
          factor = std::min(factor, static_cast<T>((1.0 - ious[i]) / (1.0 - theirs[i])));
        }
      }
      return true;
    });
    betters.add(box, std::ranges::max(largest));
    detection.score *= sigma ? std::exp(exponent) : factor;
  }
  std::erase_if(detections,
                [&](const Detection<T>& each) { return !(each.score > settings.post_threshold); });
}

Tensor copy_of(const Tensor& tensor) {
  Tensor copy(tensor.dtype(), tensor.shape());
  std::copy_n(tensor.data(), tensor.bytes(), copy.data());
  return copy;
}

}  // namespace

template <class T>
Tensors SuppressClasses::run(const CallArgs& args) const {
  const Tensor& boxes = args.inputs[0];
  const Tensor& scores = args.inputs[1];
  const int64_t box_size = box_size_of(boxes);
  const int64_t classes = scores.shape()[1];
  const bool box_for_each_class = boxes.shape().size() == 3;
  const std::vector<Range> images = images_of(args.inputs[2], scores);
  return find_in_images<T>(args, std::ssize(images), box_size + 2, [&](int64_t image, Rows<T>& rows) {
    Detections<T> candidates;
    for (Detections<T>& of_class : candidates_of<T>(scores, images[image], selection)) {
      keep_best(of_class, selection.most_before);
      candidates.insert(candidates.end(), of_class.begin(), of_class.end());
    }
    if (box_for_each_class) {
      for (Detection<T>& each : candidates) each.box = each.box * classes + each.label;
    }
    Detections<T> kept =
        suppress(std::move(candidates), boxes.as<T>(), box_size, classes, suppression, selection.most_after);
    // Within a class, Paddle gives shared boxes best first, and the others as they came.
    std::stable_sort(kept.begin(), kept.end(), [&](const Detection<T>& a, const Detection<T>& b) {
      return a.label != b.label ? a.label < b.label : box_for_each_class && a.box < b.box;
    });
    for (const Detection<T>& each : kept) add_row(each, boxes.as<T>(), box_size, rows);
  });
}

template <class T>
Tensors DecayScores::run(const CallArgs& args) const {
  const T* const boxes = args.inputs[0].as<T>();
  const std::vector<Range> images = images_of(args.inputs[2], args.inputs[1]);
  return find_in_images<T>(args, std::ssize(images), kBoxSize + 2, [&](int64_t image, Rows<T>& rows) {
    std::vector<Detections<T>> classes = candidates_of<T>(args.inputs[1], images[image], selection);
    parallel_for(std::ssize(classes), args.threads,
                 [&](int64_t label, int /*worker*/) { decay_class(*this, boxes, classes[label]); });
    Detections<T> kept;
    for (const Detections<T>& of_class : classes) kept.insert(kept.end(), of_class.begin(), of_class.end());
    sort_best_by_score(kept, selection.most_after);
    for (const Detection<T>& each : kept) add_row(each, boxes, kBoxSize, rows);
  });
}

template <class T>
Tensors MergeNeighbours::run(const CallArgs& args) const {
  const Tensor boxes = copy_of(args.inputs[0]);
  const Tensor scores = copy_of(args.inputs[1]);
  const int64_t size = box_size_of(boxes);
  T* const weights = scores.as<T>();
  for (const Range image : images_of(args.inputs[2], boxes)) {
    for (int64_t head = image.begin, next = head + 1; next < image.end; ++next) {
      T* const merged = boxes.as<T>() + head * size;
      const T* const box = boxes.as<T>() + next * size;
      if (!(iou<T>(box, merged, size, suppression.pixel) > suppression.threshold)) {
        head = next;
        continue;
      }
      const T total = weights[next] + weights[head];
      for (int64_t i = 0; i < size; ++i)
        merged[i] = (box[i] * weights[next] + merged[i] * weights[head]) / total;
      weights[head] = total;
      weights[next] = -std::numeric_limits<T>::infinity();
    }
  }
  return {boxes, scores};
}

template <class T>
Tensors DetectOnLevels::run(const CallArgs& args) const {
  constexpr size_t kPerLevel = 3;
  constexpr std::array<T, kBoxSize> kUnitVariances{1, 1, 1, 1};
  const Tensor& infos = args.inputs[0];
  const int64_t classes = args.inputs[2].shape()[2];
  return find_in_images<T>(args, infos.shape()[0], kBoxSize + 2, [&](int64_t image, Rows<T>& rows) {
    const T* const info = infos.as<T>() + image * infos.shape()[1];
    Detections<T> candidates;
    std::vector<T> boxes;
    for (auto level = args.inputs.subspan(1); !level.empty(); level = level.subspan(kPerLevel)) {
      const int64_t anchors = level[2].shape()[0];
      const std::span<const T> scores(level[1].as<T>() + image * anchors * classes, anchors * classes);
      Detections<T> best;  // With positions among the scores for boxes, until they are decoded.
      // The last level has no threshold, so that there is always a detection.
      for_each_above<T>(scores, level.size() > kPerLevel ? selection.score_threshold : 0,
                        [&](int64_t position) { best.push_back({scores[position], 0, position}); });
      keep_best(best, selection.most_before);
      std::sort(best.begin(), best.end());
      for (const Detection<T>& each : best) {
        const int64_t anchor = each.box / classes;
        std::array corners =
            decode<T>(Box<T>::at(level[2].as<T>() + anchor * kBoxSize),
                      level[0].as<T>() + (image * anchors + anchor) * kBoxSize, kUnitVariances.data(), 1)
                .corners();
        for (T& corner : corners) corner /= info[2];
        corners = Box<T>::at(corners.data()).clipped_to_original(info).corners();
        boxes.insert(boxes.end(), corners.begin(), corners.end());
        candidates.push_back({each.score, each.box % classes, std::ssize(candidates)});
      }
    }
    for (Detection<T> each : suppress(std::move(candidates), boxes.data(), kBoxSize, classes, suppression,
                                      selection.most_after)) {
      ++each.label;
      add_row(each, boxes.data(), kBoxSize, rows);
    }
  });
}

template <class T>
Tensors SuppressInOrder::run(const CallArgs& args) const {
  Survivors<T> survivors({threshold});
  Ints kept;
  for (int64_t index = 0; index < args.inputs[0].shape()[0]; ++index) {
    const T* const box = args.inputs[0].as<T>() + index * kBoxSize;
    // Here a box without area overlaps nothing, not even its own copy.
    if (!(Box<T>::at(box).area(0) > 0) || survivors.admit(box)) kept.push_back(index);
  }
  return {Tensor::of(DType::kInt64, {std::ssize(kept)}, kept)};
}

template <class T>
Tensors MarkIfEmpty::run(const CallArgs& args) const {
  const Tensor& rows = args.inputs[0];
  if (rows.count() > 0) return {copy_of(rows), copy_of(args.inputs[1])};
  return {Tensor::of(rows.dtype(), {1, 1}, Ints{-1}), Tensor::of(DType::kInt64, {2}, Ints{0, 1})};
}

SAMPAN_INSTANTIATE_RUN(SuppressClasses);
SAMPAN_INSTANTIATE_RUN(DecayScores);
SAMPAN_INSTANTIATE_RUN(MergeNeighbours);
SAMPAN_INSTANTIATE_RUN(DetectOnLevels);
SAMPAN_INSTANTIATE_RUN(SuppressInOrder);
SAMPAN_INSTANTIATE_RUN(MarkIfEmpty);

}  // namespace sampan::detection
