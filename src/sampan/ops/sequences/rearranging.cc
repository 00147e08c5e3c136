// Operators that repeat, reorder, cut and pad sequences, or give rows another LoD.
#include "sampan/base/error.h"
#include "sampan/ops/sequences/rows.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/indexing.h"
#include "sampan/primitives/movement.h"

namespace sampan::sequences {
namespace {

void give(const Lowering& op, Value x, const Selection& selection) {
  op.out("Out", take(x, selection.rows, 0));
  op.out_lod("Out", {selection.offsets});
}

// An input with one token in each row, as an int64 vector.
Value tokens_in(const Lowering& op, std::string_view slot) {
  const Value rows = as_matrix(op.in(slot));
  op.graph().unify(rows.size(1), 1, text("a row of {} has {{}} elements in place of {{}}", slot));
  return reshape(integers_in(op, slot), {rows.size(0)});
}

void lower_expand(Lowering& op) {
  const Value x = rows_in(op, "X");
  const std::vector<Value> levels = required_lod(op, "Y");
  const int64_t level = op.integer("ref_level");
  if (level < -1 || level >= std::ssize(levels))
    invalid("'ref_level' is {}, but the LoD of Y has {} levels", level, levels.size());
  const bool has_lod = !op.lod("X").empty();
  const Value offsets = has_lod ? only_level_of(op, "X") : iota(op.graph(), x.size(0) + 1);
  give(op, x, repeated_sequences(offsets, x.size(0), level < 0 ? levels.back() : levels[level]));
  if (!has_lod) op.out_lod("Out", {});
}

void lower_expand_as(Lowering& op) {
  const Value x = rows_in(op, "X");
  const Value offsets = only_level_of(op, "Y");
  op.graph().unify(x.size(0), sequence_count(offsets), "X has {} rows for the {} sequences of Y");
  give(op, x, {sequence_of_each_row(offsets, rows_in(op, "Y").size(0)), offsets});
}

void lower_concat(Lowering& op) {
  const std::vector<Value> parts = op.ins("X");
  std::vector<Value> offsets;
  Shape rows;
  for (const Value part : parts) {
    rows.push_back(as_matrix(part).size(0));
    offsets.push_back(only_level_of(op, "X", offsets.size()));
  }
  give(op, concat(parts, 0), joined_sequences(offsets, rows));
}

void lower_reverse(Lowering& op) {
  const Value x = rows_in(op, "X");
  op.out("Y", take(x, reversed_rows(only_level_of(op, "X"), x.size(0)), 0));
}

void lower_slice(Lowering& op) {
  const Value x = rows_in(op, "X");
  const Value offsets = only_level_of(op, "X");
  const Dim count = sequence_count(offsets);
  give(
      op, x,
      sliced_sequences(offsets, x.size(0), lengths_in(op, "Offset", count), lengths_in(op, "Length", count)));
}

void lower_erase(Lowering& op) {
  std::vector<Value> levels = required_lod(op, "X");
  const Selection kept = sequences_without(tokens_in(op, "X"), levels.back(), op.integers("tokens"));
  levels.back() = kept.offsets;
  op.out("Out", take(op.in("X"), kept.rows, 0));
  op.out_lod("Out", std::move(levels));
}

void lower_enumerate(Lowering& op) {
  const Value tokens = cast(tokens_in(op, "X"), op.in("X").dtype());
  const Value padded = concat({tokens, with_rank(op.scalar("pad_value", tokens.dtype()), 1)}, 0);
  op.out("Out",
         take(padded, context_rows(only_level_of(op, "X"), tokens.size(0), {0, op.integer("win_size")}), 0));
}

void lower_pad(Lowering& op) {
  const Value x = rows_in(op, "X");
  const Value offsets = only_level_of(op, "X");
  const Dim count = sequence_count(offsets);
  const Value lengths = slice_axis(offsets, 0, 1, count) - slice_axis(offsets, 0, 0, count);
  const int64_t wanted = op.integer("padded_length");
  if (wanted < -1) invalid("'padded_length' must be -1 or a length, but it is {}", wanted);

  const Value rows = as_matrix(x);
  const Value given = op.in("PadValue");
  const Value padding = broadcast_to(reshape(given, {1, product(given.shape())}), {1, rows.size(1)});
  const Dim steps = wanted < 0 ? longest(lengths) : wanted;
  const Value padded = take(concat({rows, padding}, 0), padded_rows(offsets, x.size(0), steps), 0);
  op.out("Out", reshape(padded, with_leading(x, {count, steps})));
  op.out("Length", lengths);
  for (const char* slot : {"Out", "Length"}) op.out_lod(slot, {});
}

void lower_unpad(Lowering& op) {
  const Value x = op.in("X");
  const Batch batch = padded_batch(op, x, "Length");
  Shape shape(x.shape().begin() + 1, x.shape().end());
  shape[0] = x.size(0) * x.size(1);
  if (shape.size() == 1) shape.emplace_back(1);
  give(op, reshape(x, std::move(shape)), unpadded_sequences(batch));
}

void lower_mask(Lowering& op) {
  const Value x = op.in("X");
  const Shape given = op.sizes("maxlen");
  if (given.size() != 1) invalid("'maxlen' must be one number, but it has {}", given.size());
  const Dim steps = given[0].constant().value_or(0) < 0 ? longest(x) : given[0];
  Shape shape = x.shape();
  shape.emplace_back(1);
  op.out("Y",
         cast(less(iota(op.graph(), steps, x.dtype()), reshape(x, std::move(shape))), op.dtype("out_dtype")));
}

void lower_reshape(Lowering& op) {
  const Value x = op.in("X");
  require_rank(x, 2, "X");
  const int64_t width = op.positive("new_dim");
  op.graph().require(Relation::kMultipleOf, product(x.shape()), width, "{} elements do not make rows of {}");
  const Value offsets = rescaled_offsets(only_level_of(op, "X"), x.size(0), x.size(1), width);
  op.out("Out", reshape(x, {floor_div(product(x.shape()), width), width}));
  op.out_lod("Out", {offsets});
}

void lower_lod_reset(Lowering& op) {
  const Value x = rows_in(op, "X");
  std::vector<Value> levels = op.has("Y") ? op.lod("Y") : std::vector<Value>();
  if (levels.empty()) {
    if (op.flag("append")) levels = op.lod("X");
    const Ints target = op.has("Y") ? Ints() : op.integers("target_lod");
    levels.push_back(op.has("Y") ? integers_in(op, "Y") : op.graph().add(Constant{vector_of(target)}));
    op.graph().require(Relation::kAtLeast, levels.back().size(0), 2, "a LoD of {} offsets needs at least {}");
  }
  levels.back() = rescaled_offsets(levels.back(), x.size(0));
  op.out("Out", x);
  op.out_lod("Out", std::move(levels));
}

}  // namespace

void define_rearranging(OpRegistry& ops) {
  using enum Arity;
  ops.define("sequence_expand").in("X").in("Y").out("Out").attr("ref_level", -1).lower(lower_expand);
  ops.define("sequence_expand_as").in("X").in("Y").out("Out").lower(lower_expand_as);
  ops.define("sequence_concat").in("X", kList).out("Out").lower(lower_concat);
  ops.define("sequence_reverse").in("X").out("Y").lower(lower_reverse);
  ops.define("sequence_slice")
      .in("X")
      .in("Offset")
      .usually(DType::kInt64)
      .in("Length")
      .usually(DType::kInt64)
      .out("Out")
      .lower(lower_slice);
  ops.define("sequence_erase")
      .in("X")
      .usually(DType::kInt64)
      .out("Out")
      .attr("tokens", Ints{})
      .lower(lower_erase);
  ops.define("sequence_enumerate")
      .in("X")
      .usually(DType::kInt64)
      .out("Out")
      .required("win_size", AttrType::kInt)
      .attr("pad_value", 0)
      .lower(lower_enumerate);
  ops.define("sequence_pad")
      .in("X")
      .in("PadValue")
      .out("Out")
      .out("Length", kOptional)
      .attr("padded_length", -1)
      .lower(lower_pad);
  ops.define("sequence_unpad").in("X").in("Length").usually(DType::kInt64).out("Out").lower(lower_unpad);
  ops.define("sequence_mask")
      .in("X")
      .usually(DType::kInt64)
      .out("Y")
      .attr("maxlen", -1)
      .or_tensor("MaxLenTensor")
      .attr("out_dtype", static_cast<int>(DType::kInt64))
      .pir("sequence_mask", {"X", "maxlen"})
      .pir_dtype("out_dtype")
      .lower(lower_mask);
  ops.define("sequence_reshape").in("X").out("Out").required("new_dim", AttrType::kInt).lower(lower_reshape);
  ops.define("lod_reset")
      .in("X")
      .in("Y", kOptional)
      .usually(DType::kInt32)
      .out("Out")
      .attr("target_lod", Ints{})
      .attr("append", false)
      .lower(lower_lod_reset);
}

}  // namespace sampan::sequences
