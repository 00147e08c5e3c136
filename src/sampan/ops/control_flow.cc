// Operators that run a block, and those that mark the ends of a program.
//
// A value has one dtype and rank on every path. Exporters break that with the dummies of one element or none
// that stand for a variable which is not defined, so those take the dtype and rank of the real value. Python
// code also uses one name for different things, before a loop and inside it.
#include <algorithm>
#include <utility>

#include "sampan/base/error.h"
#include "sampan/ops/block_scope.h"
#include "sampan/ops/lowering.h"
#include "sampan/primitives/array.h"
#include "sampan/primitives/call.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/loop.h"
#include "sampan/primitives/movement.h"

namespace sampan {
namespace {

bool is_single(const Type& type) { return !type.is_array && product(type.shape) == 1; }

bool is_empty(const Type& type) { return !type.is_array && product(type.shape) == 0; }

// Equal but for sizes.
bool same_kind(const Type& a, const Type& b) {
  return a.is_array == b.is_array && a.dtype == b.dtype && a.shape.size() == b.shape.size();
}

Value as_kind_of(Value dummy, const Type& type) {
  if (type.is_array) return dummy.graph().add(EmptyArray{type});
  return reshape(cast(dummy, type.dtype), Shape(type.shape.size(), product(dummy.shape())));
}

// For a variable on a path that does not write it. It has no elements, unless all its sizes are constants.
Value placeholder(Graph& graph, Type type) {
  if (type.is_array) return graph.add(EmptyArray{type});
  for (Dim& size : type.shape) size = size.constant().value_or(0);
  return broadcast_to(graph.add(Constant{Tensor::of(type.dtype, {}, std::array{0.0})}), type.shape);
}

// A block that prints or asserts does so in a node that finds a size. Its owner must stay in the graph
// likewise, though nothing may read its results.
void keep_effects(const Graph& body, Shape& finds, Graph& outer) {
  if (finds.empty() &&
      std::ranges::any_of(body.sorted(), [](Value x) { return !x.primitive()->finds().empty(); }))
    finds.push_back(outer.add_symbol());
}

// Loops

// An outer variable that a loop's block writes.
struct LoopVariable {
  std::string_view name;
  bool is_overwritten = false;  // By each turn, before it is read.
  Value initial;                // Null while it has no value before the loop.
  bool needs_a_turn = false;    // Its value before the loop was of another kind, and has been dropped.
  std::vector<bool> changes_size;
  bool is_retyped = false;
  Type type;  // In the body.

  // With a new symbol for each size that changes.
  Type general_type(Shape& symbols) const {
    Type general = type;
    for (size_t axis = 0; axis < changes_size.size(); ++axis) {
      if (changes_size[axis]) general.shape[axis] = symbols.emplace_back(initial.graph().add_symbol());
    }
    return general;
  }

  void start_from(Value value) {
    initial = value;
    type = value.type();
    changes_size.assign(value.rank(), false);
  }

  // Learns what one turn makes of it. True if the body's view of the variable was too narrow.
  bool widen(const Type& before, Value& next) {
    if (same_kind(before, next.type())) {
      const std::vector<bool> known = changes_size;
      for (int axis = 0; axis < next.rank(); ++axis) {
        if (before.shape[axis] != next.size(axis)) changes_size[axis] = true;
      }
      return changes_size != known;
    }
    if (!std::exchange(is_retyped, true) && (is_single(type) || (type.is_array && next.type().is_array))) {
      start_from(type.is_array ? initial : as_kind_of(initial, next.type()));
      if (type.is_array) type = next.type();
      changes_size.assign(next.rank(), false);
      return true;
    }
    if (is_overwritten && !is_single(next.type()) && !next.type().is_array &&
        !std::exchange(needs_a_turn, true)) {
      start_from(placeholder(initial.graph(), next.type()));
      return true;
    }
    if (!is_single(before) || !is_single(next.type()))
      unimplemented("the loop changes '{}' from {} to {}", name, to_string(before), to_string(next.type()));
    next = as_kind_of(next, before);
    return false;
  }
};

// `last`, the value of a variable after a loop, if `ran`. Where nothing reads the variable, this vanishes.
Value after_a_turn(std::string_view name, Value last, Value ran) {
  const auto check = [name = std::string(name)](const CallArgs& args) {
    if (!*args.inputs[1].as<bool>())
      unimplemented("the loop changes the dtype or rank of '{}', so it must run at least once", name);
    return std::vector{args.inputs[0]};
  };
  return call({"after_a_turn", {last.type()}, {}, check}, {last, ran})[0];
}

// Lowers the body on the types that `state` has so far, and emits the loop if those hold for every turn.
// Otherwise it corrects `state` for another try, and gives false.
bool try_loop(Lowering& op, std::vector<LoopVariable>& state) {
  While loop{op.graph().make_body()};
  const std::shared_ptr<const Origin> origin = op.graph().origin();
  BlockScope body(op.scope(), op.integer("sub_block"), *loop.step);
  Shape symbols;
  for (const LoopVariable& variable : state) {
    if (variable.initial) body.write(variable.name, loop.step->add_input(variable.general_type(symbols)));
  }
  body.lower_operators();
  loop.step->set_origin(origin);

  bool settled = true;
  std::vector<LoopVariable> carried;
  size_t position = 0;
  for (LoopVariable& variable : state) {
    if (!variable.initial) {
      if (!body.has_value(variable.name)) continue;
      variable.start_from(placeholder(op.graph(), body.read(variable.name).type()));
      settled = false;
    } else {
      const Value before = loop.step->inputs()[position++];
      Value next = body.read(variable.name);
      // Exporters assign to itself all that a body reads. Captured, it is seen not to change.
      const bool is_idle = next == before && position > 1;
      if (is_idle || variable.widen(before.type(), next)) settled = false;
      if (is_idle) continue;
      loop.step->add_output(next);
    }
    carried.push_back(variable);
  }
  state = std::move(carried);
  if (!settled) return false;

  std::vector<Value> operands;
  for (const LoopVariable& variable : state) {
    operands.push_back(variable.initial);
    loop.results.push_back(variable.general_type(loop.finds));
  }
  loop.carried = static_cast<int>(state.size());
  keep_effects(*loop.step, loop.finds, op.graph());
  std::ranges::copy(body.captures(), std::back_inserter(operands));
  const std::vector<Value> last = results_of(emit(std::move(loop), std::move(operands)));
  for (size_t i = 0; i < state.size(); ++i) {
    const std::string_view name = state[i].name;
    op.scope().write(name, state[i].needs_a_turn ? after_a_turn(name, last[i], state[0].initial) : last[i]);
  }
  return true;
}

void lower_while(Lowering& op) {
  const int64_t block = op.integer("sub_block");
  std::vector<std::string_view> names = op.scope().outer_writes(block);
  std::erase(names, op.variable("Condition"));
  names.insert(names.begin(), op.variable("Condition"));
  std::vector<LoopVariable> state;
  for (const std::string_view name : names) {
    LoopVariable& variable = state.emplace_back(LoopVariable{name, op.scope().overwrites(block, name)});
    if (state.size() == 1 || op.scope().has_value(name)) variable.start_from(op.scope().read(name));
  }
  while (!try_loop(op, state)) op.scope().count_retry();
}

// Branches

// Gives `If` one result, from the value that each branch has for it, or null.
void add_result(If& branch, std::string_view name, Value when_true, Value when_false) {
  if (!when_true) when_true = placeholder(*branch.when_true, when_false.type());
  if (!when_false) when_false = placeholder(*branch.when_false, when_true.type());
  if (!same_kind(when_true.type(), when_false.type()) &&
      !(when_true.type().is_array && when_false.type().is_array)) {
    const auto realness = [](Value x) {
      return std::tuple(!is_single(x.type()) && !is_empty(x.type()), x.rank(), x.as<Constant>() == nullptr);
    };
    auto [dummy, real] = realness(when_true) < realness(when_false) ? std::tie(when_true, when_false)
                                                                    : std::tie(when_false, when_true);
    if (!is_single(dummy.type()) && (!is_empty(dummy.type()) || is_single(real.type()))) {
      unimplemented("'{}' is {} on one branch and {} on the other", name, to_string(when_true.type()),
                    to_string(when_false.type()));
    }
    dummy = as_kind_of(dummy, real.type());
  }
  branch.when_true->add_output(when_true);
  branch.when_false->add_output(when_false);
  Type& type = branch.results.emplace_back(when_true.type());
  for (int axis = 0; axis < when_true.rank() && !type.is_array; ++axis) {
    if (type.shape[axis] != when_false.size(axis))
      type.shape[axis] = branch.finds.emplace_back(branch.when_true->add_symbol());
  }
}

// In its oldest form the block runs unless one of the conditions is empty.
Value block_condition(const Lowering& op) {
  if (op.flag("is_scalar_condition")) return op.in("Cond");
  Dim elements = 1;
  for (const Value condition : op.ins("Cond")) elements = min(elements, product(condition.shape()));
  return less(0, value_of(op.graph(), elements, DType::kInt64));
}

// A model that is exported at fixed sizes may hold a block that cannot work at those, behind a test of them.
// So its `error` is raised only if the block is to run.
void fail_if_taken(Lowering& op, const Error& error) {
  std::string complaint;  // A format string.
  for (const char letter : std::string_view(error.what()))
    complaint.append(letter == '{' || letter == '}' ? 2 : 1, letter);
  const Value taken = cast(reshape(block_condition(op), {}), DType::kInt32);
  op.graph().require(Relation::kEqual, measure(taken)[0], 0, complaint);
  for (const std::string_view name : op.scope().outer_writes(op.integer("sub_block"))) {
    if (!op.scope().has_value(name)) op.scope().write(name, placeholder(op.graph(), {}));
  }
}

// Where the block does not run, what it writes keeps its value.
void lower_conditional_block(Lowering& op) {
  If branch{op.graph().make_body(), op.graph().make_body()};
  const int64_t block = op.integer("sub_block");
  BlockScope taken(op.scope(), block, *branch.when_true);
  try {
    taken.lower_operators();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalidArgument) throw;
    return fail_if_taken(op, error);
  }
  branch.when_true->set_origin(op.graph().origin());

  std::vector<std::string_view> names = op.scope().outer_writes(block);
  std::erase_if(names, [&](std::string_view name) { return !taken.has_value(name); });
  std::vector<Value> kept;
  for (const std::string_view name : names) {
    const Value old = op.scope().has_value(name) ? kept.emplace_back(op.scope().read(name)) : Value();
    add_result(branch, name, taken.read(name), old ? branch.when_false->add_input(old.type()) : Value());
  }
  if (names.empty())
    add_result(branch, {}, placeholder(*branch.when_true, {}), {});  // A tuple is never empty.
  keep_effects(*branch.when_true, branch.finds, op.graph());

  std::vector<Value> operands{block_condition(op)};
  std::ranges::copy(taken.captures(), std::back_inserter(operands));
  std::ranges::copy(kept, std::back_inserter(operands));
  const std::vector<Value> results = results_of(emit(std::move(branch), std::move(operands)));
  for (size_t i = 0; i < names.size(); ++i) op.scope().write(names[i], results[i]);
}

// The value of an integer tensor of one element, which must lie from 0 to `count` - 1.
Value checked_mask(const Lowering& op, int64_t count) {
  const Value mask = cast(reshape(op.in("Mask"), {}), DType::kInt32);
  // Exporters cast a condition, and that is always in range.
  if (count > 1 && op.in("Mask").as<Cast>() != nullptr && op.in("Mask").operand(0).dtype() == DType::kBool)
    return mask;
  const Dim index = measure(mask)[0];
  op.graph().require(Relation::kAtLeast, index, 0, "the mask is {0}, which is negative");
  op.graph().require(Relation::kAtLeast, count - 1, index, "the last choice is {}, but the mask is {}");
  return mask;
}

void lower_select_input(Lowering& op) {
  const std::span<const std::string> names = op.variables("X");
  const Value mask = checked_mask(op, std::ssize(names));
  Value chosen = op.scope().read(op.variable("X"));
  for (size_t index = 1; index < names.size(); ++index) {
    const Value other = op.scope().read(names[index]);
    If branch{op.graph().make_body(), op.graph().make_body()};
    add_result(branch, names[index], branch.when_true->add_input(other.type()),
               branch.when_false->add_input(chosen.type()));
    chosen = results_of(emit(std::move(branch), {equal(mask, static_cast<double>(index)), other, chosen}))[0];
  }
  op.out("Out", chosen);
}

void lower_assert(Lowering& op) {
  const Value holds = cast(reshape(op.in("Cond"), {}), DType::kInt32);
  op.graph().require(Relation::kAtLeast, measure(holds)[0], 1, "the program's assertion fails");
}

}  // namespace

void define_control_flow(OpRegistry& ops) {
  ops.define("while")
      .in("Condition")
      .in("X", Arity::kList)
      .out("Out", Arity::kList)
      .required("sub_block", AttrType::kBlock)
      .lower(lower_while);
  for (const char* type : {"conditional_block", "conditional_block_infer"}) {
    ops.define(type)
        .in("Cond", Arity::kList)
        .usually(DType::kBool)
        .in("Input", Arity::kList)
        .out("Out", Arity::kList)
        .required("sub_block", AttrType::kBlock)
        .attr("is_scalar_condition", false)
        .lower(lower_conditional_block);
  }
  ops.define("select_input")
      .in("X", Arity::kList)
      .in("Mask")
      .usually(DType::kInt32)
      .out("Out")
      .keeps_halves()
      .lower(lower_select_input);
  ops.define("assert")
      .in("Cond")
      .usually(DType::kBool)
      .in("Data", Arity::kList)
      .attr("summarize", AttrType::kLong, int64_t{-1})
      .impure()
      .pir("assert")
      .lower(lower_assert);

  // Whoever lowers a program provides its feeds and collects its fetches.
  for (const char* type : {"feed", "fetch"})
    ops.define(type).in("X").out("Out").attr("col", 0).lower([](Lowering&) {});
}

}  // namespace sampan
