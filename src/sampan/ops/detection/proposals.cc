// Region proposals, and their way between the levels of a feature pyramid.
#include "sampan/ops/detection/selection.h"

namespace sampan::detection {
namespace {

template <class T>
struct Ranked {
  T score;
  int64_t anchor;
};

// The `most` best anchors. Paddle leaves ties to these two unstable algorithms, and an image's padding is
// full of ties, so no other way of selecting would give its proposals.
template <class T>
std::vector<Ranked<T>> best_anchors(std::span<const T> scores, int64_t most) {
  std::vector<Ranked<T>> ranked(scores.size());
  for (int64_t anchor = 0; anchor < std::ssize(scores); ++anchor)
    ranked[anchor] = {sortable(scores[anchor]), anchor};
  const auto better = [](const Ranked<T>& a, const Ranked<T>& b) { return a.score > b.score; };
  if (most <= 0 || most >= std::ssize(ranked)) {
    std::sort(ranked.begin(), ranked.end(), better);
  } else {
    std::nth_element(ranked.begin(), ranked.begin() + most, ranked.end(), better);
    ranked.resize(most);
  }
  return ranked;
}

// `image` is (height, width, scale).
template <class T>
bool is_large_enough(const Propose& settings, Box<T> box, const T* image) {
  const T pixel = settings.suppression.pixel;
  const T scale = settings.measures_in_original ? image[2] : 1;
  const T smallest = std::max(settings.smallest_side, 1.0F);
  return box.width(0) / scale + pixel >= smallest && box.height(0) / scale + pixel >= smallest &&
         (pixel == 0 || (box.centre_x(pixel) <= image[1] && box.centre_y(pixel) <= image[0]));
}

}  // namespace

template <class T>
Tensors Propose::run(const CallArgs& args) const {
  struct Proposal : Ranked<T> {
    std::array<T, kBoxSize> corners;
  };
  const auto most_growth =
      static_cast<T>(std::log(1000.0 / 16));  // From the smallest anchor to a whole image.
  const T pixel = suppression.pixel;
  const Tensor& sizes = args.inputs[2];
  const int64_t anchors = args.inputs[0].shape()[1];
  return find_in_images<T>(args, sizes.shape()[0], kBoxSize + 1, [&](int64_t image, Rows<T>& rows) {
    const std::span<const T> scores(args.inputs[0].as<T>() + image * anchors, anchors);
    const T* const deltas = args.inputs[1].as<T>() + image * anchors * kBoxSize;
    const T* const size = sizes.as<T>() + image * sizes.shape()[1];
    std::vector<Proposal> proposals;
    for (const Ranked<T>& each : best_anchors(scores, most_before)) {
      const int64_t at = each.anchor * kBoxSize;
      const Box box = decode(Box<T>::at(args.inputs[3].as<T>() + at), deltas + at,
                             args.inputs[4].as<T>() + at, pixel, most_growth)
                          .clipped(size[1], size[0], pixel);
      if (is_large_enough(*this, box, size)) proposals.push_back({each, box.corners()});
    }
    // No image is left without a proposal.
    if (proposals.empty()) return rows.add(0, std::array<T, kBoxSize + 1>{});

    const bool suppresses = suppression.threshold > 0;
    if (suppresses) {
      std::ranges::reverse(proposals);  // Of equal ones, the later comes first.
      std::stable_sort(proposals.begin(), proposals.end(),
                       [](const Proposal& a, const Proposal& b) { return a.score > b.score; });
    }
    Survivors<T> survivors(suppression);
    for (const Proposal& each : proposals) {
      if (suppresses && !survivors.admit(each.corners.data())) continue;
      rows.add(each.anchor, each.corners, scores.subspan(each.anchor, 1));
      if (suppresses && rows.count() == most_after) break;
    }
  });
}

template <class T>
Tensors Distribute::run(const CallArgs& args) const {
  const Tensor& boxes = args.inputs[0];
  const std::vector<Range> images = images_of(args.inputs[1], boxes);
  Ints levels(boxes.shape()[0]);
  for (int64_t box = 0; box < std::ssize(levels); ++box) {
    constexpr T kEpsilon = 1e-6;
    const T side = std::sqrt(Box<T>::at(boxes.as<T>() + box * kBoxSize).area(pixel));
    const double level = std::floor(std::log2(side / reference_side + kEpsilon) + reference_level);
    levels[box] =
        level > lowest_level ? static_cast<int64_t>(std::min<double>(level, highest_level)) : lowest_level;
  }

  Tensors results{Tensor(DType::kInt32, {std::ssize(levels), 1})};
  auto* const places = results[0].as<int32_t>();
  int32_t place = 0;
  for (int64_t level = lowest_level; level <= highest_level; ++level) {
    const Tensor chosen(boxes.dtype(), {std::ranges::count(levels, level), kBoxSize});
    Ints offsets{0};
    for (const Range image : images) {
      int64_t& end = offsets.emplace_back(int64_t{offsets.back()});
      for (int64_t box = image.begin; box < image.end; ++box) {
        if (levels[box] != level) continue;
        std::copy_n(boxes.as<T>() + box * kBoxSize, kBoxSize, chosen.as<T>() + end++ * kBoxSize);
        places[box] = place++;
      }
    }
    results.insert(results.end(), {chosen, Tensor::of(DType::kInt64, {std::ssize(offsets)}, offsets)});
  }
  return results;
}

template <class T>
Tensors Collect::run(const CallArgs& args) const {
  constexpr size_t kPerLevel = 3;
  struct Proposal {
    T score;
    int64_t image;
    int64_t index;
    const T* box;
  };
  std::vector<Proposal> proposals;
  for (auto level = args.inputs; !level.empty(); level = level.subspan(kPerLevel)) {
    const std::vector<Range> images = images_of(level[2], level[0]);
    for (int64_t box = 0; box < level[1].count(); ++box) {
      proposals.push_back(
          {sortable(level[1].as<T>()[box]), image_of(images, box), box, level[0].as<T>() + box * kBoxSize});
    }
  }
  std::ranges::reverse(proposals);  // Of equal ones, the later comes first.
  std::stable_sort(proposals.begin(), proposals.end(),
                   [](const Proposal& a, const Proposal& b) { return a.score > b.score; });
  proposals.resize(std::min<size_t>(proposals.size(), most));
  return find_in_images<T>(args, args.inputs[2].count(), kBoxSize, [&](int64_t image, Rows<T>& rows) {
    for (const Proposal& each : proposals) {
      if (each.image == image) rows.add(each.index, std::span(each.box, kBoxSize));
    }
  });
}

SAMPAN_INSTANTIATE_RUN(Propose);
SAMPAN_INSTANTIATE_RUN(Distribute);
SAMPAN_INSTANTIATE_RUN(Collect);

}  // namespace sampan::detection
