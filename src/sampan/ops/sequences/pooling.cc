// Operators that combine the rows of each sequence, all together or in windows.
#include "sampan/base/error.h"
#include "sampan/ops/sequences/rows.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/indexing.h"
#include "sampan/primitives/matmul.h"
#include "sampan/primitives/reduction.h"

namespace sampan::sequences {
namespace {

using Kind = SequencePool::Kind;

Value pool(Kind kind, Value matrix, Value offsets, double padding = 0) {
  return emit(SequencePool{kind, padding}, {matrix, offsets});
}

Kind kind_of(const Lowering& op) {
  return static_cast<Kind>(op.choice("pooltype", {"SUM", "AVERAGE", "SQRT", "MAX", "FIRST", "LAST"}));
}

// The first row that holds each maximum, or -1 for an empty sequence.
Value rows_of_maxima(Value rows, Value maxima, Value offsets) {
  const Value is_maximum = equal(rows, take(maxima, sequence_of_each_row(offsets, rows.size(0)), 0));
  const Value numbers = reshape(iota(rows.graph(), rows.size(0), DType::kFloat64), {rows.size(0), 1});
  return cast(-pool(Kind::kMax, select(is_maximum, -numbers, -INT32_MAX), offsets, 1), DType::kInt32);
}

void lower_pool(Lowering& op) {
  const Value x = rows_in(op, "X");
  std::vector<Value> levels = required_lod(op, "X");
  const Value offsets = levels.back();
  const Value pooled = pool(kind_of(op), as_matrix(x), offsets, op.real("pad_value"));
  const Shape shape = with_leading(x, {pooled.size(0)});
  if (kind_of(op) == Kind::kMax && op.wants("MaxIndex")) {
    op.out("MaxIndex", reshape(rows_of_maxima(as_matrix(x), pooled, offsets), shape));
    op.out_lod("MaxIndex", {});
  } else {
    op.out_type("MaxIndex", {DType::kInt32, shape});
  }
  levels.pop_back();
  op.out("Out", reshape(pooled, shape));
  op.out_lod("Out", std::move(levels));
}

void lower_softmax(Lowering& op) {
  const Value x = as_matrix(op.in("X"));
  op.graph().unify(x.size(1), 1, "a row of X has {} elements in place of {}");
  const Value offsets = offsets_of(op, "X");
  const Value owners = sequence_of_each_row(offsets, x.size(0));
  const Value powers = exp(x - take(pool(Kind::kMax, x, offsets), owners, 0));
  op.out("Out", reshape(powers / take(pool(Kind::kSum, powers, offsets), owners, 0), op.in("X").shape()));
}

Value zero_row(Value matrix) { return broadcast_to(scalar_like(matrix, 0), {1, matrix.size(1)}); }

// [rows, context.size, width]
Value windows(Value matrix, Value padding, Value offsets, const Context& context) {
  return take(concat({matrix, padding}, 0), context_rows(offsets, matrix.size(0), context), 0);
}

Value convolved(const Lowering& op, bool has_padding) {
  const Value x = op.in("X");
  require_rank(x, 2, "X");
  require_rank(op.in("Filter"), 2, "Filter");
  const Context context{op.integer("contextStart"), op.integer("contextLength"), has_padding};
  const Value padding = has_padding ? op.in("PaddingData") : zero_row(x);
  const Value rows = as_matrix(windows(x, padding, only_level_of(op, "X"), context));
  if (has_padding) {
    op.graph().unify(padding.size(0), context.before() + context.after(),
                     "PaddingData has {} rows, but the window needs {}");
  }
  return matmul(rows, op.in("Filter"));
}

// Each row looks ahead, and each column has a filter of its own.
void lower_row_conv(Lowering& op) {
  const Value x = op.in("X");
  const Value filter = op.in("Filter");
  require_rank(filter, 2, "Filter");
  if (x.rank() != 3) require_rank(x, 2, "X, unless it is padded,");
  Graph& graph = op.graph();
  graph.unify(x.size(-1), filter.size(1), "X has {} columns, and Filter {}");
  const bool padded = x.rank() == 3;
  const Value rows = padded ? reshape(x, {x.size(0) * x.size(1), x.size(2)}) : x;
  const Value offsets = padded ? iota(graph, x.size(0) + 1) * value_of(graph, x.size(1), DType::kInt64)
                               : only_level_of(op, "X");
  const Value ahead =
      windows(rows, zero_row(rows), offsets, {0, op.pinned(filter.size(0), "the filter's length")});
  op.out("Out", reshape(reduce(Reduction::kSum, ahead * filter, {1}), x.shape()));
}

// The first two columns count showings and clicks. They become log showings and log click rate, or go.
Value with_click_rates(const Lowering& op, Value x) {
  require_rank(x, 2, "X");
  op.graph().require(Relation::kAtLeast, x.size(1), 2, "X has {} columns, but it needs at least {}");
  const Value rest = slice_axis(x, 1, 2, x.size(1) - 2);
  if (!op.flag("use_cvm")) return rest;
  const Value showings = log(slice_axis(x, 1, 0, 1) + 1);
  return concat({showings, log(slice_axis(x, 1, 1, 1) + 1) - showings, rest}, 1);
}

void lower_embedding_pool(Lowering& op) {
  op.choice("combiner", {"sum"});
  const Value table = op.in("W");
  require_rank(table, 2, "W");
  const Value ids = as_matrix(op.in("Ids"));
  Value rows = take(table, ids, 0);
  if (const int64_t padding = op.integer("padding_idx"); padding != -1)
    rows = select(equal(reshape(ids, {ids.size(0), ids.size(1), 1}), static_cast<double>(padding)), 0, rows);
  op.out("Out", pool(Kind::kSum, as_matrix(rows), only_level_of(op, "Ids")));
  op.out_lod("Out", {});
}

void pool_side_by_side(const Lowering& op, bool with_rates) {
  std::vector<Value> parts;
  for (const Value x : op.ins("X")) {
    const Value pooled = pool(kind_of(op), as_matrix(x), only_level_of(op, "X", parts.size()));
    parts.push_back(with_rates ? with_click_rates(op, pooled) : pooled);
  }
  op.out("Out", concat(parts, 1));
  op.out_lod("Out", {iota(op.graph(), parts[0].size(0) + 1)});
}

OpSchema& with_context(OpSchema& op) {
  return op.required("contextLength", AttrType::kInt)
      .attr("contextStart", 0)
      .attr("contextStride", 1)
      .fixed();
}

}  // namespace

void define_pooling(OpRegistry& ops) {
  using enum Arity;
  ops.define("sequence_pool")
      .in("X")
      .out("Out")
      .out("MaxIndex", kOptional)
      .attr("pooltype", "AVERAGE")
      .attr("pad_value", 0.0F)
      .lower(lower_pool);
  ops.define("sequence_softmax").in("X").out("Out").lower(lower_softmax);
  with_context(ops.define("sequence_conv"))
      .in("X")
      .in("PaddingData", kOptional)
      .in("Filter")
      .out("Out")
      .attr("paddingTrainable", false)
      .lower([](Lowering& op) { op.out("Out", convolved(op, op.flag("paddingTrainable"))); });
  ops.define("row_conv").in("X").in("Filter").out("Out").pir("row_conv").lower(lower_row_conv);
  ops.define("cvm").in("X").in("CVM").out("Y").attr("use_cvm", true).pir("cvm").lower([](Lowering& op) {
    op.out("Y", with_click_rates(op, op.in("X")));
  });

  ops.define("fused_embedding_seq_pool")
      .in("W")
      .in("Ids")
      .usually(DType::kInt64)
      .out("Out")
      .attr("combiner", "sum")
      .attr("padding_idx", AttrType::kLong, int64_t{-1})
      .lower(lower_embedding_pool);
  ops.define("fusion_seqpool_concat")
      .in("X", kList)
      .out("Out")
      .attr("pooltype", "SUM")
      .attr("axis", 1)
      .fixed()
      .lower([](Lowering& op) { pool_side_by_side(op, false); });
  ops.define("fusion_seqpool_cvm_concat")
      .in("X", kList)
      .in("CVM")
      .out("Out")
      .attr("pooltype", "SUM")
      .attr("use_cvm", true)
      .fixed()
      .attr("axis", 1)
      .fixed()
      .lower([](Lowering& op) { pool_side_by_side(op, true); });
  with_context(ops.define("fusion_seqconv_eltadd_relu"))
      .in("X")
      .in("Filter")
      .in("Bias")
      .out("Out")
      .out("ColMat", kOptional)
      .lower([](Lowering& op) {
        const Value sums = convolved(op, false);
        op.out("Out", maximum(sums + reshape(op.in("Bias"), {sums.size(1)}), 0));
        op.out_type("ColMat", {sums.dtype(), {sums.size(0), op.in("Filter").size(0)}});
      });
}

}  // namespace sampan::sequences
