// Parts of transformers that Paddle saves as one operator, for inference. Each is lowered to its plain steps.
#include <limits>
#include <numeric>

#include "sampan/base/error.h"
#include "sampan/ops/fused_activation.h"
#include "sampan/ops/fused_layers.h"
#include "sampan/ops/indexing/support.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/indexing.h"
#include "sampan/primitives/matmul.h"
#include "sampan/primitives/reduction.h"

namespace sampan {
namespace {

using Names = std::initializer_list<std::string_view>;

// Steps

// Along the last axis.
Value layer_norm(const Lowering& op, Value x, std::string_view scale, std::string_view bias,
                 std::string_view epsilon = "epsilon") {
  const Dim width = x.size(checked_axis(-1, x.rank()));
  const auto parameter = [&](std::string_view slot, double absent) {
    return op.has(slot) ? flattened(op.in(slot)) : broadcast_to(reshape(scalar_like(x, absent), {}), {width});
  };
  return emit(Normalize{op.real(epsilon)}, {x, parameter(scale, 1), parameter(bias, 0)});
}

void require_inference(const Lowering& op, std::string_view rate) {
  if (!op.flag("is_test") && op.real(rate) != 0) unimplemented("'{}' is set, and 'is_test' is not", rate);
}

Value dropout(const Lowering& op, Value x, std::string_view rate, std::string_view implementation) {
  require_inference(op, rate);
  return op.choice(implementation, {"downgrade_in_infer", "upscale_in_train"}) == 0 ? x * (1 - op.real(rate))
                                                                                    : x;
}

// Between [batch, time, heads, width] and [batch, heads, time, width].
Value swap_heads(Value x) {
  require_rank(x, 4, "each of the queries, keys and values");
  return transpose(x, {0, 2, 1, 3});
}

Value merge_heads(Value x) { return reshape(swap_heads(x), {x.size(0), x.size(2), x.size(1) * x.size(3)}); }

// Each is [batch, heads, time, width].
struct Heads {
  Value queries;
  Value keys;
  Value values;

  Value scores(Value scale) const { return matmul(queries, transpose_matrices(keys)) * scale; }
  Value usual_scale() const { return 1 / sqrt(value_of(queries.graph(), queries.size(3), queries.dtype())); }
};

// From [batch, time, 3 · heads · width].
Heads split_heads(Value packed, const Dim& count) {
  require_rank(packed, 3, "the input");
  packed.graph().require(Relation::kAtLeast, count, 1, "there are {0} heads");
  const Dim width = floor_div(packed.size(2), 3 * count);
  packed.graph().require(Relation::kMultipleOf, packed.size(2), 3 * count,
                         "{} columns do not make {} equal queries, keys and values");
  const auto part = [&](int index) {
    return swap_heads(reshape(slice_axis(packed, 2, index * count * width, count * width),
                              {packed.size(0), packed.size(1), count, width}));
  };
  return {part(0), part(1), part(2)};
}

Value masked(const Lowering& op, Value scores, std::string_view mask) {
  return op.has(mask) ? scores + op.in(mask) : scores;
}

// Query i sees the keys up to i + `lead`.
Value causal(Value scores, const Dim& lead) {
  Graph& graph = scores.graph();
  const Value last =
      reshape(iota(graph, scores.size(2)), {scores.size(2), 1}) + value_of(graph, lead, DType::kInt64);
  const Value nothing = broadcast_to(scalar_like(scores, 0), {1, 1, scores.size(2), scores.size(3)});
  return scores +
         select(less(last, iota(graph, scores.size(3))), -std::numeric_limits<double>::infinity(), nothing);
}

Value softmax(Value scores) { return emit(Softmax{}, {scores}); }

// What Paddle keeps for the gradient.
void leave_out(const Lowering& op, Names slots) {
  for (const std::string_view slot : slots) op.out_type(slot, {DType::kFloat32, {-1}});
}

OpSchema& optional_inputs(OpSchema& schema, Names slots) {
  for (const std::string_view slot : slots) schema.in(slot, Arity::kOptional);
  return schema;
}

OpSchema& optional_outputs(OpSchema& schema, Names slots) {
  for (const std::string_view slot : slots) schema.out(slot, Arity::kOptional);
  return schema;
}

// From the fusion passes

// Normalises the axes from 'begin_norm_axis' on, and gives `x` with those as one.
Value write_normalized(const Lowering& op, Value x, std::string_view bias) {
  const Value rows = flattened_from(x, op.axis("begin_norm_axis", x.rank()));
  op.out("Out", reshape(layer_norm(op, rows, "Scale", bias), x.shape()));
  return rows;
}

void lower_fc_layer_norm(Lowering& op) {
  const Value y = dense(op, flattened_from(op.in("X"), op.integer("x_num_col_dims")), op.in("W"), "Bias0");
  const Value sum =
      reshape(fused_activation(y, op.string("activation_type")), op.in("Y").shape()) + op.in("Y");
  const Value rows = write_normalized(op, sum, "Bias1");
  const Moments moments(rows, {rows.rank() - 1});
  op.out("Mean", flattened(moments.mean));
  op.out("Variance", flattened(moments.variance));
}

void lower_embedding_layer_norm(Lowering& op) {
  const std::vector<Value> ids = op.ins("Ids");
  std::vector<Value> rows = op.ins("Embs");
  if (ids.size() != rows.size()) invalid("there are {} Ids, but {} Embs", ids.size(), rows.size());
  for (size_t i = 0; i < ids.size(); ++i) {
    if (ids[i].rank() < 2) invalid("the Ids must have at least rank 2, but have rank {}", ids[i].rank());
    require_rank(rows[i], 2, "each table");
    rows[i] = take(rows[i], reshape(ids[i], {ids[i].size(0), ids[i].size(1)}), 0);
  }
  op.out("Out", layer_norm(op, std::accumulate(rows.begin() + 1, rows.end(), rows[0]), "Scale", "Bias"));
}

void lower_multihead_matmul(Lowering& op) {
  const Heads heads = split_heads(dense(op, op.in("Input"), flattened_from(op.in("W"), 1), "Bias"),
                                  op.integer("head_number"));
  const Value scores = masked(op, heads.scores(op.scalar("alpha", heads.keys.dtype())), "BiasQK");
  op.out("Out", merge_heads(matmul(softmax(scores), heads.values)));
}

// From paddle.incubate and paddle.nn.functional

Heads projected_heads(const Lowering& op, Value x) {
  const Value weights = op.in("QKVW");
  if (op.flag("transpose_qkv_wb"))
    return split_heads(dense(op, x, weights, "QKVBias"), op.integer("num_heads"));
  require_rank(weights, 4, "QKVW");
  const Value matrix =
      reshape(weights, {weights.size(0) * weights.size(1) * weights.size(2), weights.size(3)});
  return split_heads(dense(op, x, transpose_matrices(matrix), "QKVBias"), weights.size(1));
}

// CacheKV is [2, batch, heads, time, width]: the keys and the values so far.
void extend_cache(const Lowering& op, Heads& heads) {
  const Value cache = op.in("CacheKV");
  require_rank(cache, 5, "CacheKV");
  const auto past = [&](int index) {
    return reshape(slice_axis(cache, 0, index, 1), {cache.shape().begin() + 1, cache.shape().end()});
  };
  heads.keys = concat({past(0), heads.keys}, 2);
  heads.values = concat({past(1), heads.values}, 2);
  op.out("CacheKVOut", concat({with_rank(heads.keys, 5), with_rank(heads.values, 5)}, 0));
}

const Names kAttentionSteps{"LnMean",         "LnVariance",
                            "LnOut",          "QKVOut",
                            "QKVBiasOut",     "TransposeOut2",
                            "QKOut",          "QKTVOut",
                            "SoftmaxOut",     "AttnDropoutMaskOut",
                            "AttnDropoutOut", "SrcMaskOut",
                            "FMHAOut",        "OutLinearOut",
                            "DropoutMaskOut", "Ln2Mean",
                            "Ln2Variance",    "BiasDropoutResidualOut",
                            "CacheKVOut"};

void require_one_process(const Lowering& op) {
  if (op.integer("ring_id") >= 0) unimplemented("'ring_id' asks for a sum over several processes");
}

void lower_fused_attention(Lowering& op) {
  require_one_process(op);
  leave_out(op, kAttentionSteps);
  const Value x = op.in("X");
  const bool norm_first = op.flag("pre_layer_norm");
  Heads heads = projected_heads(op, norm_first ? layer_norm(op, x, "LnScale", "LnBias") : x);
  if (op.has("CacheKV")) extend_cache(op, heads);
  const Value weights = dropout(op, softmax(masked(op, heads.scores(heads.usual_scale()), "SrcMask")),
                                "attn_dropout_rate", "attn_dropout_implementation");
  Value y = dense(op, merge_heads(matmul(weights, heads.values)), op.in("OutLinearW"), "OutLinearBias");
  y = dropout(op, y, "dropout_rate", "dropout_implementation");
  if (op.flag("add_residual")) y = y + x;
  op.out("Y", norm_first ? y : layer_norm(op, y, "Ln2Scale", "Ln2Bias", "ln_epsilon"));
}

const Names kFeedForwardSteps{"Dropout1Mask", "Dropout2Mask", "Ln1Mean", "Ln1Variance", "Ln2Mean",
                              "Ln2Variance",  "Linear1Out",   "Ln1Out",  "Dropout1Out", "Dropout2Out"};

void lower_fused_feedforward(Lowering& op) {
  require_one_process(op);
  leave_out(op, kFeedForwardSteps);
  const Value x = op.in("X");
  const bool norm_first = op.flag("pre_layer_norm");
  Value y = norm_first ? layer_norm(op, x, "Ln1Scale", "Ln1Bias", "ln1_epsilon") : x;
  y = fused_activation(dense(op, y, op.in("Linear1Weight"), "Linear1Bias"), op.string("act_method"));
  y = dropout(op, y, "dropout1_rate", "dropout1_implementation");
  y = dropout(op, dense(op, y, op.in("Linear2Weight"), "Linear2Bias"), "dropout2_rate",
              "dropout2_implementation");
  if (op.flag("add_residual")) y = y + x;
  op.out("Out", norm_first ? y : layer_norm(op, y, "Ln2Scale", "Ln2Bias", "ln2_epsilon"));
}

// Each head of the keys or values serves as many consecutive heads of the queries.
Value repeat_heads(Value x, const Dim& count) {
  if (x.size(1) == count) return x;
  x.graph().require(Relation::kAtLeast, x.size(1), 1, "there are {0} heads");
  x.graph().require(Relation::kMultipleOf, count, x.size(1), "{} heads of queries cannot share {} of keys");
  const Value spread =
      broadcast_to(reshape(x, {x.size(0), x.size(1), 1, x.size(2), x.size(3)}),
                   {x.size(0), x.size(1), floor_div(count, x.size(1)), x.size(2), x.size(3)});
  return reshape(spread, {x.size(0), count, x.size(2), x.size(3)});
}

void lower_flash_attention(Lowering& op) {
  require_inference(op, "dropout");
  if (op.flag("return_softmax")) unimplemented("'return_softmax' is not supported");
  leave_out(op, {"softmax", "softmax_lse", "seed_offset"});
  const Value queries = swap_heads(op.in("q"));
  const Heads heads{queries, repeat_heads(swap_heads(op.in("k")), queries.size(1)),
                    repeat_heads(swap_heads(op.in("v")), queries.size(1))};
  Value scores = masked(op, heads.scores(heads.usual_scale()), "attn_mask");
  if (op.flag("causal")) {
    op.graph().require(Relation::kAtLeast, scores.size(3), scores.size(2),
                       "{} keys are too few for {} causal queries");
    scores = causal(scores, scores.size(3) - scores.size(2));
  }
  op.out("out", swap_heads(matmul(softmax(scores), heads.values)));
}

void lower_memory_efficient_attention(Lowering& op) {
  require_inference(op, "dropout_p");
  leave_out(op, {"logsumexp", "seed_and_offset"});
  const Heads heads{swap_heads(op.in("query")), swap_heads(op.in("key")), swap_heads(op.in("value"))};
  const Value scale = op.real("scale") < 0 ? heads.usual_scale() : op.scalar("scale", heads.keys.dtype());
  const Value scores = masked(op, heads.scores(scale), "bias");
  op.out("output", swap_heads(matmul(softmax(op.flag("causal") ? causal(scores, 0) : scores), heads.values)));
}

void define_fused_by_passes(OpRegistry& ops) {
  ops.define("skip_layernorm")
      .in("X")
      .in("Y")
      .in("Scale")
      .in("Bias")
      .out("Out")
      .attr("epsilon", 1e-5F)
      .attr("begin_norm_axis", -1)
      .pir("skip_layernorm")
      .lower([](Lowering& op) { write_normalized(op, op.in("X") + op.in("Y"), "Bias"); });

  OpSchema& fc = ops.define("fused_fc_elementwise_layernorm").in("X").in("W").in("Y").out("Out");
  optional_outputs(optional_inputs(fc, {"Bias0", "Scale", "Bias1"}), {"Mean", "Variance"})
      .attr("x_num_col_dims", 1)
      .attr("activation_type", "")
      .attr("epsilon", 1e-5F)
      .attr("begin_norm_axis", 1)
      .pir("fused_fc_elementwise_layernorm")
      .lower(lower_fc_layer_norm);

  ops.define("fused_embedding_eltwise_layernorm")
      .in("Ids", Arity::kList)
      .usually(DType::kInt64)
      .in("Embs", Arity::kList)
      .in("Bias")
      .in("Scale")
      .out("Out")
      .attr("epsilon", 1e-5F)
      .pir("fused_embedding_eltwise_layernorm")
      .lower(lower_embedding_layer_norm);

  // Paddle's kernel reads none of the three transposes.
  ops.define("multihead_matmul")
      .in("Input")
      .in("W")
      .in("Bias")
      .in("BiasQK", Arity::kOptional)
      .out("Out")
      .attr("transpose_Q", false)
      .attr("transpose_K", true)
      .attr("transpose_V", false)
      .attr("alpha", 1.0F)
      .attr("head_number", 1)
      .pir("multihead_matmul")
      .pir_attr("transpose_q", "transpose_Q")
      .pir_attr("transpose_k", "transpose_K")
      .pir_attr("transpose_v", "transpose_V")
      .lower(lower_multihead_matmul);
}

void define_fused_blocks(OpRegistry& ops) {
  OpSchema& attention = ops.define("fused_attention").in("X");
  optional_inputs(attention, {"LnScale", "LnBias"}).in("QKVW");
  optional_inputs(attention, {"QKVBias", "CacheKV", "SrcMask"}).in("OutLinearW");
  optional_inputs(attention, {"OutLinearBias", "Ln2Scale", "Ln2Bias"});
  optional_outputs(attention, kAttentionSteps)
      .out("Y")
      .attr("num_heads", -1)
      .attr("transpose_qkv_wb", false)
      .attr("pre_layer_norm", false)
      .attr("epsilon", 1e-5F)
      .attr("attn_dropout_rate", 0.5F)
      .attr("is_test", false)
      .attr("attn_dropout_fix_seed", false)
      .attr("attn_dropout_seed", 0)
      .attr("attn_dropout_implementation", "upscale_in_train")
      .attr("dropout_rate", 0.5F)
      .attr("dropout_fix_seed", false)
      .attr("dropout_seed", 0)
      .attr("dropout_implementation", "downgrade_in_infer")
      .attr("ln_epsilon", 1e-5F)
      .attr("add_residual", true)
      .attr("ring_id", -1)
      .pir("fused_attention")
      .lower(lower_fused_attention);

  OpSchema& forward = ops.define("fused_feedforward").in("X").out("Out");
  optional_inputs(forward, {"Dropout1Seed", "Dropout2Seed"}).in("Linear1Weight");
  optional_inputs(forward, {"Linear1Bias"}).in("Linear2Weight");
  optional_inputs(forward, {"Linear2Bias", "Ln1Scale", "Ln1Bias", "Ln2Scale", "Ln2Bias"});
  optional_outputs(forward, kFeedForwardSteps)
      .attr("pre_layer_norm", false)
      .attr("ln1_epsilon", 1e-5F)
      .attr("ln2_epsilon", 1e-5F)
      .attr("act_method", "gelu")
      .attr("dropout1_rate", 0.5F)
      .attr("dropout2_rate", 0.5F)
      .attr("dropout1_implementation", "downgrade_in_infer")
      .attr("dropout2_implementation", "downgrade_in_infer")
      .attr("is_test", false)
      .attr("dropout1_fix_seed", false)
      .attr("dropout2_fix_seed", false)
      .attr("dropout1_seed", 0)
      .attr("dropout2_seed", 0)
      .attr("add_residual", true)
      .attr("ring_id", -1)
      .pir("fused_feedforward")
      .pir_attr("dropout1_prob", "dropout1_rate")
      .pir_attr("dropout2_prob", "dropout2_rate")
      .pir_attr("dropout1_seed_val", "dropout1_seed")
      .pir_attr("dropout2_seed_val", "dropout2_seed")
      .lower(lower_fused_feedforward);

  OpSchema& flash = ops.define("flash_attn").in("q").in("k").in("v").out("out");
  optional_inputs(flash, {"fixed_seed_offset", "attn_mask"});
  optional_outputs(flash, {"softmax", "softmax_lse", "seed_offset"})
      .attr("dropout", 0.0F)
      .attr("causal", false)
      .attr("return_softmax", false)
      .attr("is_test", false)
      .attr("rng_name", "")
      .pir("flash_attn")
      .lower(lower_flash_attention);

  // The operands after the bias are for sequences packed into one, and so are reported as unsupported.
  ops.define("memory_efficient_attention")
      .in("query")
      .in("key")
      .in("value")
      .in("bias", Arity::kOptional)
      .out("output")
      .out("logsumexp", Arity::kOptional)
      .out("seed_and_offset", Arity::kOptional)
      .attr("max_seqlen_q", AttrType::kLong, int64_t{-1})
      .attr("max_seqlen_k", AttrType::kLong, int64_t{-1})
      .attr("causal", false)
      .attr("dropout_p", AttrType::kFloat64, 0.0)
      .attr("scale", -1.0F)
      .attr("is_test", false)
      .pir("memory_efficient_attention",
           {"query", "key", "value", "bias", "cu_seqlens_q", "cu_seqlens_k", "causal_diagonal", "seqlen_k"})
      .lower(lower_memory_efficient_attention);
}

}  // namespace

void define_fused_transformers(OpRegistry& ops) {
  define_fused_by_passes(ops);
  define_fused_blocks(ops);
}

}  // namespace sampan
