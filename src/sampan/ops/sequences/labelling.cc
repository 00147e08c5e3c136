// Operators that label sequences, or score their labels: CRFs, CTC and edit distance.
#include <array>

#include "sampan/base/error.h"
#include "sampan/ops/sequences/chains.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/indexing.h"
#include "sampan/primitives/reduction.h"

namespace sampan::sequences {
namespace {

// A batch with one int64 token in each row.
Batch tokens_in(const Lowering& op, std::string_view slot, std::string_view lengths_slot) {
  Batch batch = batch_in(op, slot, lengths_slot);
  if (!is_integer(batch.rows.dtype()))
    invalid("{} must hold integers, but it is {}", slot, name_of(batch.rows.dtype()));
  op.graph().unify(batch.rows.size(-1), 1, text("a step of {} has {{}} elements in place of {{}}", slot));
  batch.rows = cast(batch.rows, DType::kInt64);
  return batch;
}

// Without the last axis.
Shape steps_of(const Batch& batch) { return {batch.rows.shape().begin(), batch.rows.shape().end() - 1}; }

// [sequences, steps]: whether each step is inside its sequence.
Value is_inside(const Batch& padded) {
  return less(iota(padded.rows.graph(), padded.rows.size(1)), reshape(padded.extents, {padded.count, 1}));
}

// Checks the transitions, which have `extra` more rows than there are tags.
Value transitions_for(const Lowering& op, const Batch& scores, int64_t extra) {
  const Value transitions = op.in("Transition");
  require_floating(scores.rows);
  common_dtype(std::array{scores.rows, transitions});
  require_rank(transitions, 2, "Transition");
  const Dim tags = op.graph().unify(scores.rows.size(-1), transitions.size(1),
                                    "there are scores for {} tags, and transitions for {}");
  op.graph().require(Relation::kAtLeast, tags, 1, "there are no tags");
  op.graph().unify(transitions.size(0), tags + extra, "Transition has {} rows in place of {}");
  return transitions;
}

// The first two rows of Fluid's transitions are the scores for starting and for ending.
std::vector<Value> fluid_crf(const Lowering& op, const Batch& scores) {
  const Value all = transitions_for(op, scores, 2);
  return {scores.rows, scores.extents, slice_axis(all, 0, 0, 1), slice_axis(all, 0, 1, 1),
          slice_axis(all, 0, 2, all.size(1))};
}

Value labels_for(const Lowering& op, const Batch& scores) {
  const Value labels = integers_in(op, "Label");
  op.graph().unify(labels.size(0), product(steps_of(scores)), "there are {} labels for {} steps");
  return reshape(labels, steps_of(scores));
}

std::vector<Value> decoded(const Batch& scores, std::vector<Value> crf) {
  return call(
      {"viterbi", {{DType::kInt64, steps_of(scores)}, {scores.rows.dtype(), {scores.count}}}, {}, best_paths},
      std::move(crf));
}

void lower_crf_decoding(Lowering& op) {
  const Batch scores = batch_in(op, "Emission", "Length");
  Value path = decoded(scores, fluid_crf(op, scores))[0];
  if (op.has("Label")) {
    const Value is_right = equal(path, labels_for(op, scores));
    path =
        cast(scores.padded() ? map(Function::kAnd, {is_right, is_inside(scores)}) : is_right, DType::kInt64);
  }
  op.out("ViterbiPath", scores.padded() ? path : as_matrix(path));
}

void lower_linear_chain_crf(Lowering& op) {
  const Batch scores = batch_in(op, "Emission", "Length");
  std::vector<Value> operands = fluid_crf(op, scores);
  operands.push_back(labels_for(op, scores));
  op.out("LogLikelihood", call({"crf_loss", {{scores.rows.dtype(), {scores.count, 1}}}, {}, path_losses},
                               std::move(operands))[0]);
  op.out_lod("LogLikelihood", {});
  op.out("TransitionExps", exp(op.in("Transition")));
  for (const char* slot : {"Alpha", "EmissionExps"}) op.out_type(slot, scores.rows.type());
}

// With 'include_bos_eos_tag', the last row of the transitions is for starting, and the one before for ending.
void lower_viterbi_decode(Lowering& op) {
  require_rank(op.in("Input"), 3, "Input");
  const Batch scores = padded_batch(op, op.in("Input"), "Length");
  const Value transitions = transitions_for(op, scores, 0);
  const bool has_ends = op.flag("include_bos_eos_tag");
  if (has_ends)
    op.graph().require(Relation::kAtLeast, transitions.size(0), 2,
                       "there is {} tag, but the two ends take {}");
  const auto end_row = [&](int64_t back) {
    return has_ends ? slice_axis(transitions, 0, transitions.size(0) - back, 1)
                    : full_like(slice_axis(transitions, 0, 0, 1), 0);
  };
  const std::vector<Value> best =
      decoded(scores, {scores.rows, scores.extents, end_row(1), end_row(2), transitions});
  op.out("Scores", best[1]);
  op.out("Path", slice_axis(best[0], 1, 0, min(longest(scores.extents), scores.rows.size(1))));
}

void lower_ctc_align(Lowering& op) {
  const Batch paths = tokens_in(op, "Input", "InputLength");
  const Collapse collapse{op.integer("blank"), op.flag("merge_repeated"), op.integer("padding_value")};
  const Dim count = paths.padded() ? product(steps_of(paths)) : op.graph().add_symbol();
  const std::vector<Value> results = call({"ctc_align",
                                           {{DType::kInt64, {count}}, paths.extents.type()},
                                           paths.padded() ? Shape() : Shape{count},
                                           std::bind_front(collapse_paths, collapse)},
                                          {paths.rows, paths.extents});
  const Value input = op.in("Input");
  op.out("Output",
         cast(reshape(results[0], paths.padded() ? input.shape() : Shape{count, 1}), input.dtype()));
  if (paths.padded()) {
    op.out("OutputLength", cast(as_matrix(results[1]), input.dtype()));
  } else {
    op.out_lod("Output", {results[1]});
  }
}

// 'norm_by_times' scales only the gradient. Padded logits have the steps first.
void lower_warpctc(Lowering& op) {
  const Value logits = op.in("Logits");
  const bool padded = op.has("LogitsLength");
  if (padded) require_rank(logits, 3, "Logits");
  const Batch scores =
      padded ? padded_batch(op, transpose(logits, {1, 0, 2}), "LogitsLength") : packed_batch(op, "Logits");
  const Batch labels = tokens_in(op, "Label", "LabelLength");
  const int64_t blank = op.integer("blank");
  if (blank < 0) invalid("'blank' must not be negative, but it is {}", blank);
  op.graph().require(Relation::kAtLeast, scores.rows.size(-1) - 1, blank,
                     "the last class is {}, but 'blank' is {}");
  op.graph().unify(scores.count, labels.count, "there are {} sequences of logits, and {} of labels");
  op.out("Loss",
         call({"ctc_loss", {{logits.dtype(), {scores.count, 1}}}, {}, std::bind_front(ctc_losses, blank)},
              {emit(Softmax{true}, {scores.rows}), scores.extents, labels.rows, labels.extents})[0]);
  op.out_lod("Loss", {});
  op.out_type("WarpCTCGrad",
              {logits.dtype(), {padded ? logits.size(0) : -1, scores.count, scores.rows.size(-1)}});
}

void lower_edit_distance(Lowering& op) {
  const Batch guesses = tokens_in(op, "Hyps", "HypsLength");
  const Batch references = tokens_in(op, "Refs", "RefsLength");
  const Dim count =
      op.graph().unify(guesses.count, references.count, "there are {} guesses for {} references");
  op.out("Out", call({"edit_distance",
                      {{DType::kFloat32, {count, 1}}},
                      {},
                      std::bind_front(edit_distances, op.flag("normalized"))},
                     {guesses.rows, guesses.extents, references.rows, references.extents})[0]);
  op.out_lod("Out", {});
  op.out("SequenceNum", with_rank(value_of(op.graph(), count, DType::kInt64), 1));
}

OpSchema& with_integers(OpSchema& op, std::initializer_list<std::string_view> slots,
                        Arity arity = Arity::kOptional) {
  for (const std::string_view slot : slots) op.in(slot, arity).usually(DType::kInt64);
  return op;
}

}  // namespace

void define_labelling(OpRegistry& ops) {
  using enum Arity;
  with_integers(ops.define("crf_decoding").in("Emission").in("Transition"), {"Label", "Length"})
      .out("ViterbiPath")
      .pir("crf_decoding")
      .lower(lower_crf_decoding);
  with_integers(ops.define("linear_chain_crf").in("Emission").in("Transition"), {"Label", "Length"})
      .out("LogLikelihood")
      .out("Alpha", kOptional)
      .out("EmissionExps", kOptional)
      .out("TransitionExps", kOptional)
      .lower(lower_linear_chain_crf);
  with_integers(ops.define("viterbi_decode").in("Input").in("Transition"), {"Length"}, kOne)
      .out("Scores")
      .out("Path")
      .attr("include_bos_eos_tag", true)
      .pir("viterbi_decode")
      .lower(lower_viterbi_decode);
  with_integers(ops.define("ctc_align").in("Input").usually(DType::kInt64), {"InputLength"})
      .out("Output")
      .out("OutputLength", kOptional)
      .attr("blank", 0)
      .attr("merge_repeated", true)
      .attr("padding_value", 0)
      .pir("ctc_align")
      .lower(lower_ctc_align);
  with_integers(ops.define("warpctc").in("Logits").in("Label").usually(DType::kInt32),
                {"LogitsLength", "LabelLength"})
      .out("Loss")
      .out("WarpCTCGrad", kOptional)
      .attr("blank", 0)
      .attr("norm_by_times", false)
      .pir("warpctc")
      .lower(lower_warpctc);
  with_integers(with_integers(ops.define("edit_distance"), {"Hyps", "Refs"}, kOne),
                {"HypsLength", "RefsLength"})
      .out("Out")
      .out("SequenceNum", kOptional)
      .attr("normalized", false)
      .pir("edit_distance", {}, {"SequenceNum", "Out"})
      .lower(lower_edit_distance);
}

}  // namespace sampan::sequences
