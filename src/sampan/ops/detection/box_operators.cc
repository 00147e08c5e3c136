// Operators that encode, decode, clip and match boxes.
#include "sampan/ops/detection/arguments.h"
#include "sampan/primitives/indexing.h"

namespace sampan::detection {
namespace {

constexpr float kNoLimit = std::numeric_limits<float>::infinity();

// A row for each prior, or one for all.
Value variances_for(const Lowering& op, Value priors) {
  std::vector<double> shared = op.reals("variance");
  if (op.has("PriorBoxVar")) {
    if (!shared.empty()) invalid("PriorBoxVar and 'variance' are both given");
    return input(op, "PriorBoxVar", priors.dtype(), {priors.size(0), kBoxSize});
  }
  if (shared.empty()) shared.assign(kBoxSize, 1);
  if (shared.size() != kBoxSize) invalid("'variance' must be 4 numbers, but it has {}", shared.size());
  return constant(op.graph(), priors.dtype(), {1, kBoxSize}, shared);
}

void lower_box_coder(Lowering& op) {
  const Value priors = floating_input(op, "PriorBox", {kAny, kBoxSize});
  const Value variances = variances_for(op, priors);
  const bool pixel = !op.flag("box_normalized");
  const auto give = [&](Value boxes, std::string_view like) {
    output(op, "OutputBox", boxes, op.scope().lod(op.variable(like)));
  };
  if (op.choice("code_type", {"encode_center_size", "decode_center_size"}) == 0) {
    const Value boxes = input(op, "TargetBox", priors.dtype(), {kAny, kBoxSize});
    const Type type{priors.dtype(), {boxes.size(0), priors.size(0), kBoxSize}};
    return give(run("encode_boxes", EncodeBoxes{pixel}, {boxes, priors, variances}, {type})[0], "TargetBox");
  }
  // The priors are repeated along this axis.
  const int64_t axis = op.integer("axis");
  if (axis != 0 && axis != 1) invalid("'axis' must be 0 or 1, but it is {}", axis);
  Pattern pattern{kAny, kAny, kBoxSize};
  pattern[1 - axis] = priors.size(0);
  const Value deltas = input(op, "TargetBox", priors.dtype(), pattern);
  give(run("decode_boxes", DecodeBoxes{axis == 1, pixel, kNoLimit}, {deltas, priors, variances},
           {deltas.type()})[0],
       axis == 1 ? "PriorBox" : "TargetBox");
}

void lower_box_decoder_and_assign(Lowering& op) {
  const Value priors = floating_input(op, "PriorBox", {kAny, kBoxSize});
  const Value variances = reshape(input(op, "PriorBoxVar", priors.dtype(), {kBoxSize}), {1, kBoxSize});
  const Value scores = input(op, "BoxScore", priors.dtype(), {priors.size(0), kAny});
  const Value rows = input(op, "TargetBox", priors.dtype(), {priors.size(0), scores.size(1) * kBoxSize});
  const Value deltas = reshape(rows, {priors.size(0), scores.size(1), kBoxSize});
  const Value boxes = run("decode_boxes", DecodeBoxes{true, true, single(op, "box_clip")},
                          {deltas, priors, variances}, {deltas.type()})[0];
  op.out("DecodeBox", reshape(boxes, rows.shape()));
  op.out("OutputAssignBox", run("assign_boxes", AssignBoxes(), {boxes, scores, priors}, {priors.type()})[0]);
}

void lower_box_clip(Lowering& op) {
  const Value boxes = op.in("Input");
  require_floating(boxes);
  if (boxes.rank() < 2) invalid("Input must have rank 2 or more, but it has rank {}", boxes.rank());
  op.graph().require(Relation::kMultipleOf, boxes.size(-1), kBoxSize,
                     "the last axis of Input has size {}, which is no multiple of {}");
  const Value counts = counts_by_lod(op, "Input");
  const Value infos = input(op, "ImInfo", boxes.dtype(), {counts.size(0), 3});
  op.out("Output", run("clip_boxes", ClipBoxes(), {boxes, infos, counts}, {boxes.type()})[0]);
}

void lower_yolo_box(Lowering& op) {
  const DecodeYolo settings{
      .anchors = op.integers("anchors"),
      .classes = op.positive("class_num"),
      .stride = op.integer("downsample_ratio"),
      .threshold = single(op, "conf_thresh"),
      .shift_scale = single(op, "scale_x_y"),
      .clips = op.flag("clip_bbox"),
      .iou_weight = op.flag("iou_aware") ? std::optional(single(op, "iou_aware_factor")) : std::nullopt};
  if (settings.anchors.empty() || settings.anchors.size() % 2 != 0)
    invalid("'anchors' must be pairs of a width and a height, but it has {} numbers",
            settings.anchors.size());

  const Dim anchors = std::ssize(settings.anchors) / 2;
  const Dim channels = anchors * (Dim(settings.classes) + kBoxSize + (settings.iou_weight ? 2 : 1));
  const Value x = floating_input(op, "X", {kAny, channels, kAny, kAny});
  const Value sizes = cast(input(op, "ImgSize", op.in("ImgSize").dtype(), {x.size(0), 2}), DType::kInt64);
  const Dim boxes = anchors * x.size(2) * x.size(3);
  const std::vector<Value> results =
      run("yolo_box", settings, {move_axis(x, 1, 3), sizes},
          {{x.dtype(), {x.size(0), boxes, kBoxSize}}, {x.dtype(), {x.size(0), boxes, settings.classes}}});
  output(op, "Boxes", results[0]);
  output(op, "Scores", results[1]);
}

// Unlike suppression's, this overlap is never undefined, and boxes in adjacent pixels may have some.
void lower_iou_similarity(Lowering& op) {
  constexpr double kEpsilon = 1e-10;
  const Value x = floating_input(op, "X", {kAny, kBoxSize});
  const Value y = input(op, "Y", x.dtype(), {kAny, kBoxSize});
  const double pixel = op.flag("box_normalized") ? 0 : 1;
  const auto of_x = [&](int corner) { return slice_axis(x, 1, corner, 1); };
  const auto of_y = [&](int corner) { return reshape(slice_axis(y, 1, corner, 1), {1, y.size(0)}); };
  const auto area = [&](const auto& of) { return (of(2) - of(0) + pixel) * (of(3) - of(1) + pixel); };
  const auto shared_side = [&](int axis) {
    return maximum(minimum(of_x(2 + axis), of_y(2 + axis)) - maximum(of_x(axis), of_y(axis)) + pixel, 0);
  };
  const Value shared = shared_side(0) * shared_side(1);
  output(op, "Out", shared / (area(of_x) + area(of_y) - shared + kEpsilon), op.scope().lod(op.variable("X")));
}

// EAST's channels are pairs of x and y distances from a cell, and a cell is 4 pixels wide.
void lower_polygon_box_transform(Lowering& op) {
  constexpr double kStride = 4;
  const Value x = floating_input(op, "Input", {kAny, kAny, kAny, kAny});
  op.graph().require(Relation::kMultipleOf, x.size(1), 2,
                     "Input has {} channels, which is no multiple of {}");
  const auto places = [&](int axis) {
    Shape shape(4, 1);
    shape[axis - 1] = x.size(axis);
    return broadcast_to(reshape(iota(op.graph(), x.size(axis), x.dtype()) * kStride, shape),
                        {1, x.size(2), x.size(3), 1});
  };
  const Value cells = reshape(concat({places(3), places(2)}, 0), {2, x.size(2), x.size(3)});
  const Value pairs = reshape(x, {x.size(0), floor_div(x.size(1), 2), 2, x.size(2), x.size(3)});
  output(op, "Output", reshape(cells - pairs, x.shape()));
}

void lower_bipartite_match(Lowering& op) {
  const Value similarities = floating_input(op, "DistMat", {kAny, kAny});
  const std::vector<Value> lod = op.lod("DistMat");
  const Value counts = lod.empty() ? op.graph().add_sizes(DType::kInt64, {1}, {similarities.size(0)})
                                   : counts_between(lod.back());
  MatchBipartite settings;
  if (op.choice("match_type", {"bipartite", "per_prediction"}) == 1)
    settings.leftover_threshold = single(op, "dist_threshold");
  const Shape shape{counts.size(0), similarities.size(1)};
  const std::vector<Value> results = run("bipartite_match", settings, {similarities, counts},
                                         {{DType::kInt32, shape}, {similarities.dtype(), shape}});
  output(op, "ColToRowMatchIndices", results[0]);
  output(op, "ColToRowMatchDist", results[1]);
}

}  // namespace

void define_box_operators(OpRegistry& ops) {
  ops.define("box_coder")
      .in("PriorBox")
      .in("PriorBoxVar", Arity::kOptional)
      .in("TargetBox")
      .out("OutputBox")
      .attr("code_type", "encode_center_size")
      .attr("box_normalized", true)
      .attr("axis", 0)
      .attr("variance", std::vector<double>())
      .pir("box_coder")
      .lower(lower_box_coder);

  ops.define("box_decoder_and_assign")
      .in("PriorBox")
      .in("PriorBoxVar")
      .in("TargetBox")
      .in("BoxScore")
      .out("DecodeBox")
      .out("OutputAssignBox")
      .attr("box_clip", 4.135F)
      .lower(lower_box_decoder_and_assign);

  // PIR's is of no use, since it needs a LoD too.
  ops.define("box_clip").in("Input").in("ImInfo").out("Output").lower(lower_box_clip);

  ops.define("yolo_box")
      .in("X")
      .in("ImgSize")
      .usually(DType::kInt32)
      .out("Boxes")
      .out("Scores")
      .attr("anchors", Ints())
      .attr("class_num", 1)
      .attr("conf_thresh", 0.01F)
      .attr("downsample_ratio", 32)
      .attr("clip_bbox", true)
      .attr("scale_x_y", 1.0F)
      .attr("iou_aware", false)
      .attr("iou_aware_factor", 0.5F)
      .pir("yolo_box")
      .lower(lower_yolo_box);

  ops.define("iou_similarity")
      .in("X")
      .in("Y")
      .out("Out")
      .attr("box_normalized", true)
      .lower(lower_iou_similarity);

  ops.define("polygon_box_transform").in("Input").out("Output").lower(lower_polygon_box_transform);

  ops.define("bipartite_match")
      .in("DistMat")
      .out("ColToRowMatchIndices")
      .out("ColToRowMatchDist")
      .attr("match_type", "bipartite")
      .attr("dist_threshold", 0.5F)
      .pir("bipartite_match")
      .lower(lower_bipartite_match);
}

}  // namespace sampan::detection
