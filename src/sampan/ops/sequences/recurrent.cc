// Recurrent layers and single cells. Fluid's take packed sequences, mostly with the input's product made
// already; `rnn` and `cudnn_lstm` take padded ones, through several layers.
#include <array>

#include "sampan/base/error.h"
#include "sampan/ops/sequences/support.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/matmul.h"
#include "sampan/primitives/movement.h"

namespace sampan::sequences {
namespace {

using Cell = Recurrent::Cell;
using Activation = Recurrent::Activation;

Value zeros(Value like, Shape shape) {
  const Value zero = with_rank(reshape(scalar_like(like, 0), {}), static_cast<int>(shape.size()));
  return broadcast_to(zero, std::move(shape));
}

// An input as a tensor of `shape`, which may differ from its own by axes of size 1. Zeros if it is absent.
Value input_or_zeros(const Lowering& op, std::string_view slot, Value like, const Shape& shape) {
  if (!op.has(slot)) return zeros(like, shape);
  op.graph().unify(product(op.in(slot).shape()), product(shape),
                   text("{} has {{}} elements in place of {{}}", slot));
  return reshape(op.in(slot), shape);
}

Value matrix_in(const Lowering& op, std::string_view slot) {
  require_rank(op.in(slot), 2, slot);
  return op.in(slot);
}

// Padded layers

// One direction of one layer. Each has the gates along its first axis, in cuDNN's order.
struct CellWeights {
  Value input;
  Value hidden;
  Value input_bias;
  Value hidden_bias;
};

class Stack {
 public:
  Stack(const Lowering& op, const Recurrent& form, std::vector<Value> states)
      : op_(op),
        form_(form),
        layers_(op.integer("num_layers")),
        directions_(op.flag("is_bidirec") ? 2 : 1),
        units_(op.integer("hidden_size")),
        states_(std::move(states)) {
    constexpr int64_t kMostLayers = 1024;
    if (layers_ < 1 || layers_ > kMostLayers)
      invalid("'num_layers' must be from 1 to {}, but it is {}", kMostLayers, layers_);
    if (units_ < 1 || units_ > INT32_MAX) invalid("'hidden_size' must be positive, but it is {}", units_);
    if (!op.flag("is_test") && op.real("dropout_prob") != 0 && layers_ > 1)
      unimplemented("dropout between the layers is supported only with 'is_test', where it does nothing");
    require_rank(op.in("Input"), 3, "Input");
    const size_t wanted = form.cell == Cell::kLstm ? 2 : 1;
    if (states_.size() != wanted)
      invalid("the cell has {} states, but it is given {}", wanted, states_.size());
    for (const Value state : states_) {
      require_rank(state, 3, "a first state");
      op.graph().unify(state.size(0), layers_ * directions_, "there are first states for {} cells, of {}");
    }
  }

  // All cells' pairs of matrices, and then their pairs of biases.
  std::vector<CellWeights> listed(const std::vector<Value>& list) const {
    const int64_t cells = layers_ * directions_;
    if (std::ssize(list) != 4 * cells)
      invalid("{} cells need {} weights, but there are {}", cells, 4 * cells, list.size());
    std::vector<CellWeights> weights(cells);
    for (int64_t i = 0; i < cells; ++i)
      weights[i] = {list[2 * i], list[2 * i + 1], list[2 * (cells + i)], list[2 * (cells + i) + 1]};
    return weights;
  }

  // The same list, from one tensor that has them end to end.
  std::vector<Value> unflattened(Value all) const {
    const Value flat = flattened(all);
    const Dim gates = form_.gates() * units_;
    // The input's width is taken from W, where it is a constant.
    const Dim others = (layers_ - 1) * directions_ * units_ + layers_ * (units_ + 2);
    const Dim width = floor_div(flat.size(0), gates * directions_) - others;
    op_.graph().require(Relation::kMultipleOf, flat.size(0), gates * directions_,
                        "W has {} elements for {} gates");
    op_.graph().unify(width, op_.in("Input").size(2), "W is for inputs of width {}, but Input has {}");
    std::vector<Shape> shapes;
    for (int64_t i = 0; i < layers_ * directions_; ++i) {
      shapes.push_back({gates, i < directions_ ? width : directions_ * units_});
      shapes.push_back({gates, units_});
    }
    shapes.resize(2 * shapes.size(), {gates});
    std::vector<Value> list;
    for (Dim start = 0; const Shape& shape : shapes) {
      list.push_back(reshape(slice_axis(flat, 0, start, product(shape)), shape));
      start = start + product(shape);
    }
    return list;
  }

  // Writes Out, and returns the last states.
  std::vector<Value> run(const std::vector<CellWeights>& weights) const {
    Value x = op_.in("Input");
    const Value lengths =
        op_.has("SequenceLength")
            ? lengths_in(op_, "SequenceLength", x.size(1))
            : broadcast_to(with_rank(value_of(op_.graph(), x.size(0), DType::kInt64), 1), {x.size(1)});
    std::vector<std::vector<Value>> last(states_.size());
    for (int64_t first = 0; first < std::ssize(weights); first += directions_) {
      // The cells' matrices side by side, as [inputs, directions, gates·units]. A bias has one input.
      const auto joined = [&](Value CellWeights::* member, int rank) {
        std::vector<Value> parts;
        for (const CellWeights& cell : std::span(weights).subspan(first, directions_))
          parts.push_back(by_columns(cell.*member, rank));
        return concat(std::move(parts), 1);
      };
      const Value terms = matmul(x, as_matrix(joined(&CellWeights::input, 2))) +
                          as_matrix(joined(&CellWeights::input_bias, 1));
      std::vector<Value> operands{
          terms, lengths, transpose(joined(&CellWeights::hidden, 2), {1, 0, 2}),
          reshape(joined(&CellWeights::hidden_bias, 1), {directions_, form_.gates() * units_})};
      for (const Value state : states_) operands.push_back(slice_axis(state, 0, first, directions_));
      const std::vector<Value> results = results_of(emit(form_, std::move(operands)));
      x = results[Recurrent::kAllHidden];
      last[0].push_back(results[Recurrent::kLastHidden]);
      if (last.size() > 1) last[1].push_back(results[Recurrent::kLastMemory]);
    }
    op_.out("Out", x);
    op_.out_type("Reserve", {DType::kUInt8, {-1}});
    std::vector<Value> states(last.size());
    for (size_t i = 0; i < last.size(); ++i) states[i] = concat(last[i], 0);
    return states;
  }

 private:
  // [inputs, 1, gates·units], with the gates in the primitive's order.
  Value by_columns(Value weight, int rank) const {
    require_rank(weight, rank, rank == 1 ? "a bias" : "a weight");
    op_.graph().unify(weight.size(0), form_.gates() * units_,
                      "a weight is for {} gates, but the cell has {}");
    const Ints order = form_.cell == Cell::kLstm  ? Ints{2, 0, 1, 3}
                       : form_.cell == Cell::kGru ? Ints{1, 0, 2}
                                                  : Ints{0};
    std::vector<Value> gates;
    for (const int64_t gate : order) gates.push_back(slice_axis(as_matrix(weight), 0, gate * units_, units_));
    const Value columns = transpose_matrices(concat(std::move(gates), 0));
    return reshape(columns, {columns.size(0), 1, columns.size(1)});
  }

  const Lowering& op_;
  Recurrent form_;
  int64_t layers_;
  int64_t directions_;
  int64_t units_;
  std::vector<Value> states_;
};

void lower_rnn(Lowering& op) {
  const std::array forms{Recurrent{Cell::kLstm}, Recurrent{Cell::kGru}, Recurrent{Cell::kPlain},
                         Recurrent{.cell = Cell::kPlain, .candidate = Activation::kRelu}};
  const Stack stack(op, forms.at(op.choice("mode", {"LSTM", "GRU", "RNN_TANH", "RNN_RELU"})),
                    op.ins("PreState"));
  op.outs("State", stack.run(stack.listed(op.ins("WeightList"))));
  op.out_type("DropoutState", {DType::kUInt8, {-1}});
}

void lower_cudnn_lstm(Lowering& op) {
  const Stack stack(op, {Cell::kLstm}, {op.in("InitH"), op.in("InitC")});
  const std::vector<Value> last =
      stack.run(stack.listed(op.has("WeightList") ? op.ins("WeightList") : stack.unflattened(op.in("W"))));
  op.out("LastH", last[0]);
  op.out("LastC", last[1]);
  op.out_type("StateOut", {DType::kUInt8, {-1}});
}

// Fluid's layers

Activation activation_of(const Lowering& op, std::string_view name) {
  if (op.string(name).empty()) return Activation::kIdentity;
  return static_cast<Activation>(op.choice(name, {"identity", "sigmoid", "tanh", "relu"}));
}

// What a layer runs on. The fused operators make the input's product themselves.
struct Packed {
  Value terms;
  Value offsets;
  Value weights;

  static Packed plain(const Lowering& op) {
    return {matrix_in(op, "Input"), offsets_of(op, "Input"), matrix_in(op, "Weight")};
  }
  static Packed fused(const Lowering& op) {
    const Value terms = matmul(matrix_in(op, "X"), matrix_in(op, "WeightX"));
    op.out_type("XX", terms.type());
    return {terms, offsets_of(op, "X"), matrix_in(op, "WeightH")};
  }

  Value first_state(const Lowering& op, std::string_view slot, const Dim& width) const {
    return input_or_zeros(op, slot, terms, {1, sequence_count(offsets), width});
  }
};

// Returns the hidden states.
Value run_lstm(const Lowering& op, const Packed& in, Recurrent form, Value projection = {}) {
  form.reversed = op.flag("is_reverse");
  form.gate = activation_of(op, "gate_activation");
  form.candidate = activation_of(op, "candidate_activation");
  form.memory = activation_of(op, "cell_activation");
  const Dim units = projection ? projection.size(0) : in.weights.size(0);
  // The peepholes' weights follow the gates' biases.
  const bool peeps = op.flag("use_peepholes");
  const Value bias = input_or_zeros(op, "Bias", in.terms, {1, units * (peeps ? 7 : 4)});
  std::vector<Value> operands{in.terms,
                              in.offsets,
                              with_rank(in.weights, 3),
                              slice_axis(bias, 1, 0, units * 4),
                              in.first_state(op, "H0", in.weights.size(0)),
                              in.first_state(op, "C0", units)};
  if (peeps || projection)
    operands.push_back(peeps ? slice_axis(bias, 1, units * 4, units * 3) : zeros(bias, {1, units * 3}));
  if (projection) operands.push_back(with_rank(projection, 3));
  const std::vector<Value> results = results_of(emit(form, std::move(operands)));
  op.out("Cell", results[Recurrent::kAllMemory]);
  op.out_type("BatchGate", in.terms.type());
  for (const char* slot : {"BatchCellPreAct", "BatchHidden"})
    op.out_type(slot, results[Recurrent::kAllMemory].type());
  return results[Recurrent::kAllHidden];
}

void lower_lstmp(Lowering& op) {
  const Recurrent form{.cell = Cell::kLstm,
                       .projection = activation_of(op, "proj_activation"),
                       .memory_bound = op.real("cell_clip"),
                       .projection_bound = op.real("proj_clip")};
  op.out("Projection", run_lstm(op, Packed::plain(op), form, matrix_in(op, "ProjWeight")));
}

// Fluid's [units, 3·units] is really two matrices, one after the other: the gates' and the candidate's.
std::array<Value, 2> gru_matrices(Value weights) {
  const Dim& units = weights.size(0);
  weights.graph().unify(weights.size(1), units * 3,
                        "the hidden weights are for {} gates, but the cell has {}");
  const Value rows = reshape(weights, {units * 3, units});
  return {reshape(slice_axis(rows, 0, 0, units * 2), {units, units * 2}),
          slice_axis(rows, 0, units * 2, units)};
}

void run_gru(const Lowering& op, const Packed& in) {
  const Recurrent form{.cell = Cell::kGruResetFirst,
                       .reversed = op.flag("is_reverse"),
                       .gate = activation_of(op, "gate_activation"),
                       .candidate = activation_of(op, "activation"),
                       .update_keeps = op.flag("origin_mode")};
  const Dim& units = in.weights.size(0);
  const auto [gates, candidate] = gru_matrices(in.weights);
  const Value hidden =
      results_of(emit(form, {in.terms, in.offsets, with_rank(concat({gates, candidate}, 1), 3),
                             input_or_zeros(op, "Bias", in.terms, {1, units * 3}),
                             in.first_state(op, "H0", units)}))[Recurrent::kAllHidden];
  op.out("Hidden", hidden);
  op.out_type("BatchGate", in.terms.type());
  for (const char* slot : {"BatchResetHiddenPrev", "BatchHidden"}) op.out_type(slot, hidden.type());
}

// Single steps

Value activated(const Lowering& op, std::string_view name, Value x) {
  const int64_t code = op.integer(name);
  if (code < 0 || code > 3) invalid("'{}' must be from 0 to 3, but it is {}", name, code);
  return code == 0 ? x : code == 1 ? sigmoid(x) : code == 2 ? tanh(x) : maximum(x, 0);
}

void lower_gru_unit(Lowering& op) {
  const Value hidden = matrix_in(op, "HiddenPrev");
  const auto [gate_weights, candidate_weights] = gru_matrices(matrix_in(op, "Weight"));
  const Dim units = candidate_weights.size(0);
  Value terms = matrix_in(op, "Input");
  op.graph().unify(terms.size(0), hidden.size(0), "Input has {} rows, and HiddenPrev {}");
  op.graph().unify(terms.size(1), units * 3, "the input is for {} gates, but the cell has {}");
  if (op.has("Bias")) terms = terms + input_or_zeros(op, "Bias", terms, {1, units * 3});

  const Value gates =
      activated(op, "gate_activation", slice_axis(terms, 1, 0, units * 2) + matmul(hidden, gate_weights));
  const Value update = slice_axis(gates, 1, 0, units);
  const Value reset = slice_axis(gates, 1, units, units) * hidden;
  const Value candidate =
      activated(op, "activation", slice_axis(terms, 1, units * 2, units) + matmul(reset, candidate_weights));
  op.out("Gate", concat({gates, candidate}, 1));
  op.out("ResetHiddenPrev", reset);
  op.out("Hidden", op.flag("origin_mode") ? candidate + update * (hidden - candidate)
                                          : hidden + update * (candidate - hidden));
}

void lower_lstm_unit(Lowering& op) {
  const Value terms = matrix_in(op, "X");
  const Value before = matrix_in(op, "C_prev");
  const Dim& units = before.size(1);
  op.graph().unify(terms.size(0), before.size(0), "X has {} rows, and C_prev {}");
  op.graph().unify(terms.size(1), units * 4, "the input is for {} gates, but the cell has {}");
  const auto gate = [&](int64_t index) { return slice_axis(terms, 1, units * index, units); };
  const Value memory = sigmoid(gate(1) + op.real("forget_bias")) * before + sigmoid(gate(0)) * tanh(gate(3));
  op.out("C", memory);
  op.out("H", sigmoid(gate(2)) * tanh(memory));
}

// Schemas

OpSchema& with_scratch(OpSchema& op, std::initializer_list<std::string_view> slots) {
  for (const std::string_view slot : slots) op.out(slot, Arity::kOptional);
  return op;
}

OpSchema& as_stack(OpSchema& op) {
  return op.in("SequenceLength", Arity::kOptional)
      .usually(DType::kInt32)
      .attr("dropout_prob", 0.0F)
      .attr("is_bidirec", false)
      .attr("hidden_size", 100)
      .attr("num_layers", 1)
      .attr("is_test", false)
      .attr("seed", 0);
}

OpSchema& as_lstm(OpSchema& op) {
  return op.in("Bias")
      .in("H0", Arity::kOptional)
      .in("C0", Arity::kOptional)
      .out("Cell")
      .attr("use_peepholes", true)
      .attr("is_reverse", false)
      .attr("gate_activation", "sigmoid")
      .attr("cell_activation", "tanh")
      .attr("candidate_activation", "tanh");
}

OpSchema& as_gru(OpSchema& op) {
  return op.in("Bias", Arity::kOptional)
      .in("H0", Arity::kOptional)
      .out("Hidden")
      .attr("activation", "tanh")
      .attr("gate_activation", "sigmoid")
      .attr("is_reverse", false)
      .attr("origin_mode", false);
}

}  // namespace

void define_recurrent(OpRegistry& ops) {
  using enum Arity;
  // PIR's fifth operand is room for the dropout state. Its reader drops that, and its writer makes one.
  as_stack(ops.define("rnn").in("Input").in("PreState", kList).in("WeightList", kList))
      .in("DropoutStateIn", kOptional)
      .out("Out")
      .out("State", kList)
      .out("DropoutState", kOptional)
      .out("Reserve", kOptional)
      .attr("input_size", 10)
      .attr("mode", "RNN_TANH")
      .pir("rnn", {"Input", "PreState", "WeightList", "SequenceLength", "DropoutStateIn"},
           {"Out", "DropoutState", "State", "Reserve"})
      .lower(lower_rnn);
  as_stack(
      ops.define("cudnn_lstm").in("Input").in("InitH").in("InitC").in("W", kOptional).in("WeightList", kList))
      .out("Out")
      .out("LastH", kOptional)
      .out("LastC", kOptional)
      .out("Reserve", kOptional)
      .out("StateOut", kOptional)
      .lower(lower_cudnn_lstm);

  as_lstm(ops.define("lstm").in("Input").in("Weight").out("Hidden"))
      .out("BatchGate", kOptional)
      .out("BatchCellPreAct", kOptional)
      .lower([](Lowering& op) { op.out("Hidden", run_lstm(op, Packed::plain(op), {Cell::kLstm})); });
  with_scratch(as_lstm(ops.define("lstmp").in("Input").in("Weight").in("ProjWeight").out("Projection")),
               {"BatchGate", "BatchCellPreAct", "BatchHidden"})
      .attr("proj_activation", "tanh")
      .attr("cell_clip", 0.0F)
      .attr("proj_clip", 0.0F)
      .lower(lower_lstmp);
  with_scratch(
      as_lstm(ops.define("fusion_lstm").in("X").in("WeightX").in("WeightH").out("Hidden")),
      {"XX", "BatchedInput", "BatchedHidden", "BatchedCell", "ReorderedH0", "ReorderedC0", "CheckedCell"})
      .lower([](Lowering& op) { op.out("Hidden", run_lstm(op, Packed::fused(op), {Cell::kLstm})); });
  with_scratch(as_gru(ops.define("gru").in("Input").in("Weight")),
               {"BatchGate", "BatchResetHiddenPrev", "BatchHidden"})
      .lower([](Lowering& op) { run_gru(op, Packed::plain(op)); });
  with_scratch(as_gru(ops.define("fusion_gru").in("X").in("WeightX").in("WeightH")),
               {"ReorderedH0", "XX", "BatchedInput", "BatchedOut"})
      .lower([](Lowering& op) { run_gru(op, Packed::fused(op)); });

  ops.define("gru_unit")
      .in("Input")
      .in("HiddenPrev")
      .in("Weight")
      .in("Bias", kOptional)
      .out("Gate", kOptional)
      .out("ResetHiddenPrev", kOptional)
      .out("Hidden")
      .attr("activation", 2)
      .attr("gate_activation", 1)
      .attr("origin_mode", false)
      .pir("gru_unit")
      .lower(lower_gru_unit);
  ops.define("lstm_unit")
      .in("X")
      .in("C_prev")
      .out("C")
      .out("H")
      .attr("forget_bias", 0.0F)
      .lower(lower_lstm_unit);
}

}  // namespace sampan::sequences
