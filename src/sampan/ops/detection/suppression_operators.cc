// The operators of non-maximum suppression.
#include "sampan/ops/detection/arguments.h"

namespace sampan::detection {
namespace {

// The boxes of all the images, and their scores [R, C].
struct Scored {
  Value boxes;
  Value scores;
  Value counts;

  std::vector<Value> operands() const { return {boxes, scores, counts}; }
};

// From boxes [N, M, S] and scores [N, C, M]. A network makes the scores with the classes last, so this
// transpose cancels the program's own.
Scored batch_of(const Lowering& op, const std::optional<Dim>& box_size, const std::optional<Dim>& classes) {
  const Value boxes = floating_input(op, "BBoxes", {kAny, kAny, box_size});
  const Value scores = input(op, "Scores", boxes.dtype(), {boxes.size(0), classes, boxes.size(1)});
  const Dim rows = boxes.size(0) * boxes.size(1);
  return {reshape(boxes, {rows, boxes.size(2)}), reshape(move_axis(scores, 1, 2), {rows, scores.size(1)}),
          broadcast_to(value_of(op.graph(), boxes.size(1), DType::kInt64), {boxes.size(0)})};
}

// From an R-CNN's boxes [R, C, 4] and scores [R, C].
Scored regions_of(const Lowering& op) {
  const Value boxes = floating_input(op, "BBoxes", {kAny, kAny, kBoxSize});
  return {boxes, input(op, "Scores", boxes.dtype(), {boxes.size(0), boxes.size(1)}),
          counts_of(op, "BBoxes", "RoisNum")};
}

Selection selection_of(const Lowering& op, int64_t background) {
  return {single(op, "score_threshold"), op.integer("nms_top_k"), op.integer("keep_top_k"), background};
}

Suppression suppression_of(const Lowering& op, bool pixel) {
  return {single(op, "nms_threshold"), single(op, "nms_eta"), pixel};
}

// An operator that gives no Index tells of finding nothing by a result of another shape, [[-1]].
Found marked_if_empty(const Lowering& op, Found found) {
  if (op.wants("Index") || op.scope().typing() != nullptr) return found;  // Declarations ignore that shape.
  const Shape sizes{op.graph().add_symbol(), op.graph().add_symbol(), op.graph().add_symbol()};
  const std::vector<Value> marked =
      run("mark_if_empty", MarkIfEmpty(), {found.rows, found.offsets},
          {{found.rows.dtype(), {sizes[0], sizes[1]}}, {DType::kInt64, {sizes[2]}}}, sizes);
  return {marked[0], found.indices, marked[1]};
}

void output_detections(const Lowering& op, const Found& found, std::string_view counts_slot) {
  output(op, "Out", found.rows, lod_unless_counted(op, counts_slot, found.offsets));
  output(op, "Index", found.indices, lod_unless_counted(op, counts_slot, found.offsets));
  output_counts(op, counts_slot, found.offsets);
}

void suppress_classes(const Lowering& op, const Scored& scored) {
  const SuppressClasses settings{selection_of(op, op.integer("background_label")),
                                 suppression_of(op, !op.flag("normalized"))};
  const Found found = find_rows("multiclass_nms", settings, scored.operands(), scored.counts.size(0),
                                scored.boxes.size(-1) + 2);
  output_detections(op, marked_if_empty(op, found), "NmsRoisNum");
}

void lower_multiclass_nms(Lowering& op) {
  suppress_classes(op, op.in("Scores").rank() == 2 ? regions_of(op) : batch_of(op, kAny, kAny));
}

void lower_locality_aware_nms(Lowering& op) {
  const Scored scored = batch_of(op, kAny, 1);
  const std::vector<Value> merged =
      run("merge_neighbours", MergeNeighbours{suppression_of(op, !op.flag("normalized"))}, scored.operands(),
          {scored.boxes.type(), scored.scores.type()});
  suppress_classes(op, {merged[0], merged[1], scored.counts});
}

void lower_matrix_nms(Lowering& op) {
  const Scored scored = batch_of(op, kBoxSize, kAny);
  const DecayScores settings{
      selection_of(op, op.integer("background_label")), single(op, "post_threshold"), !op.flag("normalized"),
      op.flag("use_gaussian") ? std::optional(single(op, "gaussian_sigma")) : std::nullopt};
  if (settings.gaussian_sigma.value_or(0) < 0)
    invalid("'gaussian_sigma' must not be negative, but it is {}", *settings.gaussian_sigma);
  output_detections(op,
                    find_rows("matrix_nms", settings, scored.operands(), scored.counts.size(0), kBoxSize + 2),
                    "RoisNum");
}

void lower_retinanet_detection_output(Lowering& op) {
  const Value infos = floating_input(op, "ImInfo", {kAny, 3});
  const std::vector<Value> deltas = op.ins("BBoxes");
  const std::vector<Value> scores = op.ins("Scores");
  const std::vector<Value> anchors = op.ins("Anchors");
  if (scores.size() != deltas.size() || anchors.size() != deltas.size())
    invalid("BBoxes has {} levels, but Scores has {} and Anchors {}", deltas.size(), scores.size(),
            anchors.size());
  require_rank(scores[0], 3, "Scores");
  std::vector<Value> operands{infos};
  for (size_t level = 0; level < deltas.size(); ++level) {
    const Value priors = shaped(anchors[level], "Anchors", infos.dtype(), {kAny, kBoxSize});
    const auto for_each_anchor = [&](Value x, std::string_view slot, const Dim& width) {
      return shaped(x, slot, infos.dtype(), {infos.size(0), priors.size(0), width});
    };
    operands.insert(operands.end(), {for_each_anchor(deltas[level], "BBoxes", kBoxSize),
                                     for_each_anchor(scores[level], "Scores", scores[0].size(2)), priors});
  }
  const DetectOnLevels settings{selection_of(op, -1), suppression_of(op, true)};
  const Found found =
      find_rows("retinanet_output", settings, std::move(operands), infos.size(0), kBoxSize + 2);
  output(op, "Out", found.rows, {found.offsets});
}

void lower_nms(Lowering& op) {
  const Value boxes = floating_input(op, "Boxes", {kAny, kBoxSize});
  const float threshold = single(op, "iou_threshold");
  if (threshold < 0) invalid("'iou_threshold' must not be negative, but it is {}", threshold);
  const Dim kept = op.graph().add_symbol();
  output(op, "KeepBoxesIdxs",
         run("nms", SuppressInOrder{threshold}, {boxes}, {{DType::kInt64, {kept}}}, {kept})[0]);
}

OpSchema& define_selection(OpRegistry& ops, std::string_view type, Arity levels = Arity::kOne) {
  return ops.define(type)
      .in("BBoxes", levels)
      .in("Scores", levels)
      .out("Out")
      .required("score_threshold", AttrType::kFloat)
      .required("nms_top_k", AttrType::kInt)
      .required("keep_top_k", AttrType::kInt);
}

OpSchema& define_greedy(OpRegistry& ops, std::string_view type, int background) {
  return define_selection(ops, type)
      .attr("nms_threshold", 0.3F)
      .attr("nms_eta", 1.0F)
      .attr("normalized", true)
      .attr("background_label", background);
}

}  // namespace

void define_suppression_operators(OpRegistry& ops) {
  define_greedy(ops, "multiclass_nms", 0).lower(lower_multiclass_nms);
  define_greedy(ops, "multiclass_nms2", 0).out("Index", Arity::kOptional).lower(lower_multiclass_nms);
  define_greedy(ops, "multiclass_nms3", 0)
      .in("RoisNum", Arity::kOptional)
      .usually(DType::kInt32)
      .out("Index", Arity::kOptional)
      .out("NmsRoisNum", Arity::kOptional)
      .pir("multiclass_nms3")
      .lower(lower_multiclass_nms);
  define_greedy(ops, "locality_aware_nms", -1).lower(lower_locality_aware_nms);

  define_selection(ops, "matrix_nms")
      .out("Index")
      .out("RoisNum", Arity::kOptional)
      .attr("post_threshold", 0.0F)
      .attr("use_gaussian", false)
      .attr("gaussian_sigma", 2.0F)
      .attr("background_label", 0)
      .attr("normalized", true)
      .pir("matrix_nms")
      .lower(lower_matrix_nms);

  define_selection(ops, "retinanet_detection_output", Arity::kList)
      .in("Anchors", Arity::kList)
      .in("ImInfo")
      .required("nms_threshold", AttrType::kFloat)
      .required("nms_eta", AttrType::kFloat)
      .lower(lower_retinanet_detection_output);

  ops.define("nms")
      .in("Boxes")
      .out("KeepBoxesIdxs")
      .attr("iou_threshold", 1.0F)
      .pir("nms")
      .pir_attr("threshold", "iou_threshold")
      .lower(lower_nms);
}

}  // namespace sampan::detection
