// The operators between the stages of an R-CNN: they propose regions, share them among the levels of a
// feature pyramid, and pool the features in them.
#include "sampan/ops/detection/arguments.h"
#include "sampan/primitives/region.h"

namespace sampan::detection {
namespace {

using Method = RegionPool::Method;

// Proposals

// The first version has ImInfo, and measures a box in the image as it was before it was resized.
void lower_generate_proposals(const Lowering& op, bool is_first_version) {
  const Value scores = floating_input(op, "Scores", {kAny, kAny, kAny, kAny});
  const DType dtype = scores.dtype();
  const Dim& images = scores.size(0);
  const Dim count = product(std::span(scores.shape()).last(3));
  const Value deltas =
      input(op, "BboxDeltas", dtype, {images, scores.size(1) * kBoxSize, scores.size(2), scores.size(3)});
  const Value sizes = input(op, is_first_version ? "ImInfo" : "ImShape", dtype, {images, kAny});
  op.graph().require(Relation::kAtLeast, sizes.size(1), is_first_version ? 3 : 2,
                     "an image is described by {} numbers instead of {}");
  const auto for_each_anchor = [&](std::string_view slot) {
    const Value x = op.in(slot);
    op.graph().unify(product(x.shape()), count * kBoxSize,
                     text("{} has {{}} elements instead of {{}}", slot));
    return shaped(reshape(x, {count, kBoxSize}), slot, dtype, {kAny, kAny});
  };
  const Propose settings{.most_before = op.integer("pre_nms_topN"),
                         .most_after = op.integer("post_nms_topN"),
                         .smallest_side = single(op, "min_size"),
                         .measures_in_original = is_first_version,
                         .suppression = {single(op, "nms_thresh"), single(op, "eta"),
                                         is_first_version || op.flag("pixel_offset")}};
  const Found found = find_rows("generate_proposals", settings,
                                {reshape(move_axis(scores, 1, 3), {images, count}),
                                 reshape(move_axis(deltas, 1, 3), {images, count, kBoxSize}), sizes,
                                 for_each_anchor("Anchors"), for_each_anchor("Variances")},
                                images, kBoxSize + 1);
  const std::vector<Value> lod =
      is_first_version ? std::vector{found.offsets} : lod_unless_counted(op, "RpnRoisNum", found.offsets);
  output(op, "RpnRois", slice_axis(found.rows, 1, 0, kBoxSize), lod);
  output(op, "RpnRoiProbs", slice_axis(found.rows, 1, kBoxSize, 1), lod);
  output_counts(op, "RpnRoisNum", found.offsets);
}

void lower_distribute_fpn_proposals(Lowering& op) {
  const Value boxes = floating_input(op, "FpnRois", {kAny, kBoxSize});
  const Value counts = counts_of(op, "FpnRois", "RoisNum");
  const Distribute settings{op.integer("min_level"), op.integer("max_level"), op.integer("refer_level"),
                            op.positive("refer_scale"), op.flag("pixel_offset")};
  const int64_t levels = op.out_count("MultiFpnRois");
  if (levels == 0 || Dim(settings.highest_level) + 1 - settings.lowest_level != levels) {
    invalid("the levels go from {} to {}, but MultiFpnRois has {} variables", settings.lowest_level,
            settings.highest_level, levels);
  }
  std::vector<Type> types{{DType::kInt32, {boxes.size(0), 1}}};
  Shape sizes(levels);
  for (Dim& size : sizes) {
    size = op.graph().add_symbol();
    types.insert(types.end(), {{boxes.dtype(), {size, kBoxSize}}, {DType::kInt64, {counts.size(0) + 1}}});
  }
  const std::vector<Value> results = run("distribute_proposals", settings, {boxes, counts}, types, sizes);
  output(op, "RestoreIndex", results[0]);
  std::vector<Value> level_boxes;
  std::vector<Value> level_offsets;
  std::vector<Value> level_counts;
  for (int64_t level = 0; level < levels; ++level) {
    level_boxes.push_back(results[1 + 2 * level]);
    level_offsets.push_back(results[2 + 2 * level]);
    level_counts.push_back(cast(counts_between(level_offsets.back()), DType::kInt32));
  }
  op.outs("MultiFpnRois", level_boxes);
  if (op.wants("MultiLevelRoIsNum")) op.outs("MultiLevelRoIsNum", level_counts);
  op.out_lod("MultiFpnRois", level_offsets);
  op.out_lod("MultiLevelRoIsNum", {});
}

void lower_collect_fpn_proposals(Lowering& op) {
  const std::vector<Value> boxes = op.ins("MultiLevelRois");
  const std::vector<Value> scores = op.ins("MultiLevelScores");
  const std::vector<Value> given =
      op.has("MultiLevelRoIsNum") ? op.ins("MultiLevelRoIsNum") : std::vector<Value>();
  if (scores.size() != boxes.size() || (!given.empty() && given.size() != boxes.size()))
    invalid("there are {} levels of boxes, but {} of scores and {} of counts", boxes.size(), scores.size(),
            given.size());
  const int64_t most = op.integer("post_nms_topN");
  if (most < 0) invalid("'post_nms_topN' must not be negative, but it is {}", most);
  require_floating(boxes[0]);
  std::vector<Value> operands;
  for (size_t level = 0; level < boxes.size(); ++level) {
    const Value own = shaped(boxes[level], "MultiLevelRois", boxes[0].dtype(), {kAny, kBoxSize});
    const Value counts = given.empty() ? counts_by_lod(op, "MultiLevelRois", level)
                                       : as_counts(given[level], "MultiLevelRoIsNum");
    operands.insert(operands.end(),
                    {own, shaped(scores[level], "MultiLevelScores", own.dtype(), {own.size(0), 1}), counts});
    op.graph().unify(counts.size(0), operands[2].size(0), "one level has {} images, and the first has {}");
  }
  const Dim images = operands[2].size(0);
  const Found found = find_rows("collect_proposals", Collect{most}, std::move(operands), images, kBoxSize);
  output(op, "FpnRois", found.rows, {found.offsets});
  output_counts(op, "RoisNum", found.offsets);
}

// Pooling

RegionPool pool_of(const Lowering& op, Method method) {
  return {method, {op.positive("pooled_height"), op.positive("pooled_width")}, single(op, "spatial_scale")};
}

Value features_of(const Lowering& op) {
  return move_axis(floating_input(op, "X", {kAny, kAny, kAny, kAny}), 1, 3);
}

Value pooled(const Lowering& op, const RegionPool& pool, Value images,
             std::string_view counts_slot = "RoisNum") {
  return move_axis(emit(pool, {images, op.in("ROIs"), counts_of(op, "ROIs", counts_slot)}), 3, 1);
}

void lower_roi_align(Lowering& op) {
  constexpr int64_t kMostSamples = 1024;  // Real models take 2.
  RegionPool pool = pool_of(op, Method::kSamples);
  pool.samples = std::max<int64_t>(op.integer("sampling_ratio"), 0);
  pool.aligned = op.flag("aligned");
  if (pool.samples > kMostSamples)
    invalid("'sampling_ratio' is {}, and the most is {}", pool.samples, kMostSamples);
  output(op, "Out", pooled(op, pool, features_of(op)));
}

void lower_roi_pool(Lowering& op) {
  const Value images = features_of(op);
  output(op, "Out", pooled(op, pool_of(op, Method::kMax), images));
  output(op, "Argmax", pooled(op, pool_of(op, Method::kArgMax), images));
}

void lower_psroi_pool(Lowering& op) {
  const RegionPool pool = pool_of(op, Method::kSensitive);
  const Dim channels = op.positive("output_channels");
  const Dim bins = Dim(pool.bins[0]) * pool.bins[1];
  const Value x = floating_input(op, "X", {kAny, channels * bins, kAny, kAny});
  const Value by_bin =
      transpose(reshape(x, {x.size(0), channels, bins, x.size(2), x.size(3)}), {0, 3, 4, 2, 1});
  output(op, "Out", pooled(op, pool, reshape(by_bin, {x.size(0), x.size(2), x.size(3), channels * bins})));
}

OpSchema& define_proposals(OpRegistry& ops, std::string_view type, std::string_view image_slot) {
  return ops.define(type)
      .in("Scores")
      .in("BboxDeltas")
      .in(image_slot)
      .in("Anchors")
      .in("Variances")
      .out("RpnRois")
      .out("RpnRoiProbs")
      .out("RpnRoisNum", Arity::kOptional)
      .required("pre_nms_topN", AttrType::kInt)
      .required("post_nms_topN", AttrType::kInt)
      .required("nms_thresh", AttrType::kFloat)
      .required("min_size", AttrType::kFloat)
      .required("eta", AttrType::kFloat);
}

OpSchema& define_pool(OpRegistry& ops, std::string_view type, std::string_view counts_slot = "RoisNum") {
  return ops.define(type)
      .in("X")
      .in("ROIs")
      .in(counts_slot, Arity::kOptional)
      .usually(DType::kInt32)
      .out("Out")
      .attr("pooled_height", 1)
      .attr("pooled_width", 1)
      .attr("spatial_scale", 1.0F);
}

}  // namespace

void define_region_operators(OpRegistry& ops) {
  define_proposals(ops, "generate_proposals", "ImInfo").lower([](Lowering& op) {
    lower_generate_proposals(op, true);
  });
  define_proposals(ops, "generate_proposals_v2", "ImShape")
      .attr("pixel_offset", true)
      .pir("generate_proposals")
      .pir_attr("pre_nms_top_n", "pre_nms_topN")
      .pir_attr("post_nms_top_n", "post_nms_topN")
      .lower([](Lowering& op) { lower_generate_proposals(op, false); });

  ops.define("distribute_fpn_proposals")
      .in("FpnRois")
      .in("RoisNum", Arity::kOptional)
      .usually(DType::kInt32)
      .out("MultiFpnRois", Arity::kList)
      .out("MultiLevelRoIsNum", Arity::kList)
      .out("RestoreIndex")
      .required("min_level", AttrType::kInt)
      .required("max_level", AttrType::kInt)
      .required("refer_level", AttrType::kInt)
      .required("refer_scale", AttrType::kInt)
      .attr("pixel_offset", true)
      .pir("distribute_fpn_proposals")
      .lower(lower_distribute_fpn_proposals);

  ops.define("collect_fpn_proposals")
      .in("MultiLevelRois", Arity::kList)
      .in("MultiLevelScores", Arity::kList)
      .in("MultiLevelRoIsNum", Arity::kList)
      .usually(DType::kInt32)
      .out("FpnRois")
      .out("RoisNum", Arity::kOptional)
      .required("post_nms_topN", AttrType::kInt)
      .pir("collect_fpn_proposals")
      .pir_attr("post_nms_topn", "post_nms_topN")
      .lower(lower_collect_fpn_proposals);

  define_pool(ops, "roi_align")
      .attr("sampling_ratio", -1)
      .attr("aligned", false)
      .pir("roi_align")
      .lower(lower_roi_align);
  define_pool(ops, "roi_pool").out("Argmax", Arity::kOptional).pir("roi_pool").lower(lower_roi_pool);
  define_pool(ops, "psroi_pool").attr("output_channels", 1).pir("psroi_pool").lower(lower_psroi_pool);
  define_pool(ops, "prroi_pool", "BatchRoINums").lower([](Lowering& op) {
    output(op, "Out", pooled(op, pool_of(op, Method::kIntegral), features_of(op), "BatchRoINums"));
  });
}

}  // namespace sampan::detection
