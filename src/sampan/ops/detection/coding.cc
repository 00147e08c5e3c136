// Between boxes and what a network predicts of them.
#include "sampan/ops/detection/selection.h"

namespace sampan::detection {
namespace {

// Runs of this many boxes are worth a task of their own.
constexpr int64_t kGrain = 2048;

void for_runs(int64_t boxes, int threads, const std::function<void(Range)>& action) {
  const int64_t runs = ceil_div(boxes, kGrain);
  parallel_for(runs, threads, [&](int64_t run, int /*worker*/) { action(share_of(boxes, runs, run)); });
}

template <class T>
const T* variances_of(const Tensor& variances, int64_t prior) {
  return variances.as<T>() + (variances.shape()[0] == 1 ? 0 : prior * kBoxSize);
}

template <class T>
T logistic(T x) {
  return static_cast<T>(1 / (1.0 + std::exp(-x)));
}

}  // namespace

template <class T>
Tensors DecodeBoxes::run(const CallArgs& args) const {
  const Tensor& targets = args.inputs[0];
  const int64_t columns = targets.shape()[1];
  const Tensor boxes(targets.dtype(), targets.shape());
  for_runs(targets.count() / kBoxSize, args.threads, [&](Range run) {
    for (int64_t box = run.begin; box < run.end; ++box) {
      const int64_t prior = prior_for_each_row ? box / columns : box % columns;
      decode<T>(Box<T>::at(args.inputs[1].as<T>() + prior * kBoxSize), targets.as<T>() + box * kBoxSize,
                variances_of<T>(args.inputs[2], prior), pixel, most_growth)
          .store(boxes.as<T>() + box * kBoxSize);
    }
  });
  return {boxes};
}

template <class T>
Tensors EncodeBoxes::run(const CallArgs& args) const {
  const int64_t priors = args.inputs[1].shape()[0];
  const Tensor deltas(args.inputs[0].dtype(), {args.inputs[0].shape()[0], priors, kBoxSize});
  for_runs(deltas.count() / kBoxSize, args.threads, [&](Range run) {
    for (int64_t pair = run.begin; pair < run.end; ++pair) {
      const Box box = Box<T>::at(args.inputs[0].as<T>() + pair / priors * kBoxSize);
      const Box prior = Box<T>::at(args.inputs[1].as<T>() + pair % priors * kBoxSize);
      const std::array<T, kBoxSize> unscaled{
          ((box.left + box.right) / 2 - prior.centre_x(pixel)) / prior.width(pixel),
          ((box.top + box.bottom) / 2 - prior.centre_y(pixel)) / prior.height(pixel),
          std::log(std::abs(box.width(pixel) / prior.width(pixel))),
          std::log(std::abs(box.height(pixel) / prior.height(pixel)))};
      std::transform(unscaled.begin(), unscaled.end(), variances_of<T>(args.inputs[2], pair % priors),
                     deltas.as<T>() + pair * kBoxSize, std::divides());
    }
  });
  return {deltas};
}

template <class T>
Tensors AssignBoxes::run(const CallArgs& args) const {
  const Tensor& priors = args.inputs[2];
  const int64_t classes = args.inputs[1].shape()[1];
  const Tensor assigned(priors.dtype(), priors.shape());
  for (int64_t row = 0; row < priors.shape()[0]; ++row) {
    const T* best = priors.as<T>() + row * kBoxSize;
    T best_score = -1;
    for (int64_t at = row * classes + 1; at < (row + 1) * classes; ++at) {
      if (!(args.inputs[1].as<T>()[at] > best_score)) continue;
      best_score = args.inputs[1].as<T>()[at];
      best = args.inputs[0].as<T>() + at * kBoxSize;
    }
    std::copy_n(best, kBoxSize, assigned.as<T>() + row * kBoxSize);
  }
  return {assigned};
}

template <class T>
Tensors ClipBoxes::run(const CallArgs& args) const {
  const Tensor& boxes = args.inputs[0];
  const Tensor clipped(boxes.dtype(), boxes.shape());
  const int64_t row_size = element_count(std::span(boxes.shape()).subspan(1));
  const T* info = args.inputs[1].as<T>();
  for (const Range rows : images_of(args.inputs[2], boxes)) {
    for (int64_t at = rows.begin * row_size; at < rows.end * row_size; at += kBoxSize)
      Box<T>::at(boxes.as<T>() + at).clipped_to_original(info).store(clipped.as<T>() + at);
    info += args.inputs[1].shape()[1];
  }
  return {clipped};
}

// Most cells hold no object, and cost one exponential each.
template <class T>
Tensors DecodeYolo::run(const CallArgs& args) const {
  constexpr int64_t kObjectness = kBoxSize;  // A prediction is a box, this, and the classes.
  const Tensor& input = args.inputs[0];
  const int64_t height = input.shape()[1];
  const int64_t width = input.shape()[2];
  const int64_t count = std::ssize(anchors) / 2;
  const Tensor boxes(input.dtype(), {input.shape()[0], count * height * width, kBoxSize});
  const Tensor scores(input.dtype(), {input.shape()[0], count * height * width, classes});
  const T input_height = static_cast<T>(stride) * height;
  const T input_width = static_cast<T>(stride) * width;
  const float bias = -0.5F * (shift_scale - 1);

  for_runs(boxes.count() / kBoxSize, args.threads, [&](Range run) {
    std::fill_n(boxes.as<T>() + run.begin * kBoxSize, run.size() * kBoxSize, 0);
    std::fill_n(scores.as<T>() + run.begin * classes, run.size() * classes, 0);
    for (int64_t at = run.begin; at < run.end; ++at) {
      const auto [plane, cell] = std::div(at, height * width);
      const auto [image, anchor] = std::div(plane, count);
      const T* const channels = input.as<T>() + (image * height * width + cell) * input.shape()[3];
      const T* const own = channels + (iou_weight ? count : 0) + anchor * (kObjectness + 1 + classes);
      T confidence = logistic(own[kObjectness]);
      if (iou_weight) {
        confidence = std::pow(confidence, static_cast<T>(1.0 - *iou_weight)) *
                     std::pow(logistic(channels[anchor]), static_cast<T>(*iou_weight));
      }
      if (confidence < threshold) continue;

      const auto image_height = static_cast<T>(args.inputs[1].as<int64_t>()[2 * image]);
      const auto image_width = static_cast<T>(args.inputs[1].as<int64_t>()[2 * image + 1]);
      const auto [row, column] = std::div(cell, width);
      Box box = Box<T>::around((column + logistic(own[0]) * shift_scale + bias) * image_width / width,
                               (row + logistic(own[1]) * shift_scale + bias) * image_height / height,
                               std::exp(own[2]) * anchors[2 * anchor] * image_width / input_width,
                               std::exp(own[3]) * anchors[2 * anchor + 1] * image_height / input_height, 0);
      if (clips) {
        box = {std::max<T>(0, box.left), std::max<T>(0, box.top), std::min(image_width - 1, box.right),
               std::min(image_height - 1, box.bottom)};
      }
      box.store(boxes.as<T>() + at * kBoxSize);
      std::transform(own + kObjectness + 1, own + kObjectness + 1 + classes, scores.as<T>() + at * classes,
                     [confidence](T logit) { return confidence * logistic(logit); });
    }
  });
  return {boxes, scores};
}

template <class T>
Tensors MatchBipartite::run(const CallArgs& args) const {
  constexpr T kLeast = 1e-6;
  const Tensor& input = args.inputs[0];
  const std::vector<Range> images = images_of(args.inputs[1], input);
  const int64_t columns = input.shape()[1];
  const Tensor matches(DType::kInt32, {std::ssize(images), columns});
  const Tensor similarities(input.dtype(), matches.shape());
  std::fill_n(matches.as<int32_t>(), matches.count(), -1);
  std::fill_n(similarities.as<T>(), similarities.count(), 0);
  if (input.count() == 0) return {matches, similarities};

  parallel_for(std::ssize(images), args.threads, [&](int64_t image, int /*worker*/) {
    const Range rows = images[image];
    std::vector<std::tuple<T, int64_t, int64_t>> pairs;  // (-similarity, column, row), so the best is least.
    for (int64_t at = 0; at < rows.size() * columns; ++at) {
      const T similarity = input.as<T>()[rows.begin * columns + at];
      if (similarity >= kLeast) pairs.emplace_back(-similarity, at % columns, at / columns);
    }
    std::sort(pairs.begin(), pairs.end());
    const auto match = [&](T negated, int64_t column, int64_t row) {
      int32_t& matched = matches.as<int32_t>()[image * columns + column];
      if (matched >= 0) return false;
      matched = static_cast<int32_t>(row);
      similarities.as<T>()[image * columns + column] = -negated;
      return true;
    };
    std::vector<bool> taken(rows.size());
    for (const auto& [negated, column, row] : pairs) taken[row] = taken[row] || match(negated, column, row);
    for (const auto& [negated, column, row] : pairs) {
      if (leftover_threshold && -negated >= *leftover_threshold) match(negated, column, row);
    }
  });
  return {matches, similarities};
}

SAMPAN_INSTANTIATE_RUN(DecodeBoxes);
SAMPAN_INSTANTIATE_RUN(EncodeBoxes);
SAMPAN_INSTANTIATE_RUN(AssignBoxes);
SAMPAN_INSTANTIATE_RUN(ClipBoxes);
SAMPAN_INSTANTIATE_RUN(DecodeYolo);
SAMPAN_INSTANTIATE_RUN(MatchBipartite);

}  // namespace sampan::detection
