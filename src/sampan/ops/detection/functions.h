// The work of the detection operators that primitives cannot do. Each struct holds an operator's settings,
// and its `run` is the function of a Call, for T = float and double. The lowerings have checked the shapes.
//
// Where images have different numbers of boxes, those lie in one tensor, image after image. An operand then
// gives the int64 `counts` [N], and a result the int64 `offsets` [N + 1].
#pragma once

#include "sampan/primitives/call.h"

namespace sampan::detection {

using Tensors = std::vector<Tensor>;

// Greedy suppression drops a box if it overlaps a better one that was kept by more than the threshold.
struct Suppression {
  float threshold;
  float eta = 1;  // Each box that is kept multiplies the threshold by this, while it is above 0.5.
  bool pixel = false;
};

// What the suppressions of several classes share. A negative count is no limit.
struct Selection {
  float score_threshold;
  int64_t most_before;  // Candidates, of each class or level.
  int64_t most_after;   // Detections in each image.
  int64_t background;   // A class that is left out.
};

// In coding.cc

// (targets [R, M, 4], priors [P, 4], variances [P or 1, 4]) -> [R, M, 4]
struct DecodeBoxes {
  bool prior_for_each_row;  // Whether P is R, and not M.
  bool pixel;
  float most_growth;
  template <class T>
  Tensors run(const CallArgs& args) const;
};

// (boxes [R, 4], priors [M, 4], variances [M or 1, 4]) -> [R, M, 4]
struct EncodeBoxes {
  bool pixel;
  template <class T>
  Tensors run(const CallArgs& args) const;
};

// (boxes [R, C, 4], scores [R, C], priors [R, 4]) -> the box of each row's best class but the first [R, 4]
struct AssignBoxes {
  template <class T>
  Tensors run(const CallArgs& args) const;
};

// (boxes [R, ..., 4k], ImInfo [N, 3], counts) -> boxes
struct ClipBoxes {
  template <class T>
  Tensors run(const CallArgs& args) const;
};

// (predictions [N, H, W, channels], int64 image sizes [N, 2]) -> (boxes [N, A·H·W, 4], scores [N, A·H·W, C])
struct DecodeYolo {
  Ints anchors;  // A widths and heights.
  int64_t classes;
  int64_t stride;
  float threshold;
  float shift_scale;
  bool clips;
  std::optional<float> iou_weight;  // If the first A channels predict each box's overlap with its object.
  template <class T>
  Tensors run(const CallArgs& args) const;
};

// (similarities [R, M], counts) -> (the int32 row of each column or -1 [N, M], its similarity [N, M])
struct MatchBipartite {
  std::optional<float> leftover_threshold;  // Above this, a column that is left takes its best row anyway.
  template <class T>
  Tensors run(const CallArgs& args) const;
};

// In suppression.cc. Unless said otherwise, these give (rows of label, score and box [K, 2 + S], the int32
// index of each box in the input [K, 1], offsets). S is 4, or twice the corners of a polygon.

// (boxes [R, S] or [R, C, S], scores [R, C], counts). An image's rows are in the order of their labels.
struct SuppressClasses {
  Selection selection;
  Suppression suppression;
  template <class T>
  Tensors run(const CallArgs& args) const;
};

// (boxes [R, 4], scores [R, C], counts). Overlaps lower the scores. An image's rows are best first.
struct DecayScores {
  Selection selection;
  float post_threshold;
  bool pixel;
  std::optional<float> gaussian_sigma;
  template <class T>
  Tensors run(const CallArgs& args) const;
};

// (boxes [R, S], scores [R, 1], counts) -> (boxes, scores). Each run of overlapping neighbours becomes its
// weighted mean, in the place of the first. The others get a score of minus infinity.
struct MergeNeighbours {
  Suppression suppression;
  template <class T>
  Tensors run(const CallArgs& args) const;
};

// (ImInfo [N, 3], and for each level: deltas [N, M, 4], scores [N, M, C], anchors [M, 4]). An image's rows
// are best first, and labels count from 1.
struct DetectOnLevels {
  Selection selection;
  Suppression suppression;
  template <class T>
  Tensors run(const CallArgs& args) const;
};

// (boxes [R, 4], best first) -> the int64 indices of those that are kept [K]
struct SuppressInOrder {
  float threshold;
  template <class T>
  Tensors run(const CallArgs& args) const;
};

// (rows [K, W], offsets) -> the same, or ([[-1]], [0, 1]) if there are no rows
struct MarkIfEmpty {
  template <class T>
  Tensors run(const CallArgs& args) const;
};

// In proposals.cc

// (scores [N, M], deltas [N, M, 4], image sizes [N, 2 or 3], anchors [M, 4], variances [M, 4]) ->
// (rows of box and score [K, 5], int32 indices of their anchors [K, 1], offsets)
struct Propose {
  int64_t most_before;  // No limit unless positive, as is the next.
  int64_t most_after;
  float smallest_side;
  bool measures_in_original;  // Whether that side is in the image before it was resized.
  Suppression suppression;    // None unless the threshold is positive.
  template <class T>
  Tensors run(const CallArgs& args) const;
};

// (boxes [R, 4], counts) -> (the int32 place of each box in the levels' concatenation [R, 1], and for each
// level: boxes [K, 4], offsets)
struct Distribute {
  int64_t lowest_level;
  int64_t highest_level;
  int64_t reference_level;  // The level of a box whose side is the next.
  int64_t reference_side;
  bool pixel;
  template <class T>
  Tensors run(const CallArgs& args) const;
};

// (for each level: boxes [R, 4], scores [R], counts) -> (the batch's best boxes [K, 4], their int32 indices
// in their levels [K, 1], offsets)
struct Collect {
  int64_t most;
  template <class T>
  Tensors run(const CallArgs& args) const;
};

}  // namespace sampan::detection
