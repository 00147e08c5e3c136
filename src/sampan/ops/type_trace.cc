#include "sampan/ops/type_trace.h"

#include <algorithm>
#include <utility>

#include "sampan/base/error.h"
#include "sampan/ops/attributes.h"
#include "sampan/ops/block_scope.h"
#include "sampan/ops/lod.h"
#include "sampan/ops/lowering.h"
#include "sampan/program/edit.h"

namespace sampan {
namespace {

using Names = std::vector<std::string_view>;

Names names_in(const std::vector<Slot>& slots) {
  Names names;
  for (const Slot& slot : slots) names.insert(names.end(), slot.variables.begin(), slot.variables.end());
  std::erase(names, kEmptyVariable);
  return names;
}

Names names_read_by(const OpDesc& op) {
  Names names = names_in(op.inputs);
  for (const Attribute& attribute : op.attributes)
    std::ranges::copy(variables_named_by(attribute), std::back_inserter(names));
  return names;
}

TensorDesc without_sizes(TensorDesc tensor) {
  std::ranges::fill(tensor.shape, -1);
  return tensor;
}

// Forgets the sizes of `type` that `other` does not share. True if there were any.
bool widen(TensorDesc& type, const TensorDesc& other) {
  if (type.shape.size() > other.shape.size()) return false;
  if (type.shape.size() < other.shape.size()) {  // It was a dummy.
    type = without_sizes(other);
    return true;
  }
  const Ints before = type.shape;
  for (size_t axis = 0; axis < before.size(); ++axis) {
    if (before[axis] != other.shape[axis]) type.shape[axis] = -1;
  }
  return type.shape != before;
}

// A symbolic value, and what the compiler's types leave out.
struct Symbolic {
  Value value;
  std::vector<Value> lod;

  TensorDesc desc() const {
    TensorDesc tensor{value.dtype(), {}, static_cast<int>(lod.size())};
    for (const Dim& size : value.shape()) tensor.shape.push_back(size.constant().value_or(-1));
    return tensor;
  }
};

using Symbolics = std::map<std::string_view, Symbolic>;

class Tracer {
 public:
  explicit Tracer(const Program& program) : program_(program) {}

  TypeTrace trace() && {
    trace_block(0, 0);
    return std::move(trace_);
  }

  OperatorTypes alone(int block, const OpDesc& op, Reliable reliable) && {
    const OpSchema& schema = OpRegistry::builtin().at(op.type);
    if (is_feed_or_fetch(op) || !blocks_of(op).empty() || touches_array(block, op)) return {};
    takes_hints_ = true;
    Symbolics inputs;
    for (const std::string_view name : names_read_by(op))
      inputs[name] = unknown_of(tensor_of(declaration(block, op, name)));
    for (const std::string_view name : names_in(op.outputs)) declaration(block, op, name);
    try {
      return infer(block, std::nullopt, op, schema, inputs);
    } catch (const Error&) {
      if (auto types = infer_leniently(block, op, schema, inputs, reliable)) return *std::move(types);
      throw;
    }
  }

 private:
  // Values

  const VarDesc& declaration(int block, const OpDesc& op, std::string_view name) const {
    const VarDesc* var = find_var_recursive(program_, block, name);
    if (var == nullptr)
      fail(ErrorKind::kNotFound, "{} (block {}): there is no variable '{}'", op.type, block, name);
    return *var;
  }

  // The elements of an array may differ, so what goes in or comes out keeps its declared type.
  bool touches_array(int block, const OpDesc& op) const {
    const auto is_array = [&](std::string_view name) { return is_tensor_array(program_, block, name); };
    return std::ranges::any_of(names_in(op.inputs), is_array) ||
           std::ranges::any_of(names_in(op.outputs), is_array);
  }

  // A value of which only the type is known.
  Symbolic unknown_of(const TensorDesc& tensor) {
    Type type{tensor.dtype};
    for (const int64_t size : tensor.shape) type.shape.push_back(size < 0 ? graph_.add_symbol(-1) : size);
    return {graph_.add_input(std::move(type)), add_lod_inputs(graph_, tensor.lod_level)};
  }

  std::pair<int, std::string_view> key(int block, std::string_view name) const {
    return {declaring_block(program_, block, name), name};
  }

  // Gives a variable its declared type. Null if it has none.
  const Symbolic* reset(int block, std::string_view name) {
    const VarDesc* var = find_var_recursive(program_, block, name);
    if (var != nullptr && var->tensor && var->kind != VarKind::kTensorArray)
      return &(values_[key(block, name)] = unknown_of(*var->tensor));
    values_.erase(key(block, name));
    return nullptr;
  }

  const Symbolic* current(int block, std::string_view name) {
    const auto found = values_.find(key(block, name));
    return found != values_.end() ? &found->second : reset(block, name);
  }

  // One operator

  Symbolics lower(int block, std::optional<size_t> position, const OpDesc& op, const Symbolics& inputs,
                  Typing& typing) {
    BlockScope scope(program_, block, graph_, typing);
    for (const auto& [name, input] : inputs) {
      scope.write(name, input.value);
      if (!input.lod.empty()) scope.set_lod(name, input.lod);
    }
    scope.lower_operator(op, position);
    Symbolics outputs;
    for (const std::string_view name : names_in(op.outputs)) {
      if (scope.has_value(name)) outputs[name] = {scope.read(name), scope.lod(name)};
    }
    return outputs;
  }

  // With any other guess at an axis, the ranks would be the same. The sizes of `data` are hidden, so that
  // none contradicts the guess, and no size of a computed result is believed.
  Symbolics lower_for_ranks(int block, std::optional<size_t> position, const OpDesc& op, Symbolics inputs,
                            std::span<const std::string> data) {
    std::map<Dim, Dim> hidden;
    for (auto& [name, input] : inputs) {
      if (std::ranges::count(data, name) == 0) continue;
      const Value real = std::exchange(input, unknown_of(without_sizes(input.desc()))).value;
      for (int axis = 0; axis < real.rank(); ++axis) hidden.emplace(input.value.size(axis), real.size(axis));
    }
    Typing typing{.takes_hints = takes_hints_};
    const int first_new = graph_.id_count();
    Symbolics outputs = lower(block, position, op, inputs, typing);
    for (auto& [name, output] : outputs) {
      const bool only_a_type = output.value.as<Input>() != nullptr && output.value.id() >= first_new;
      Type type = output.value.type();
      for (Dim& size : type.shape) {
        if (!only_a_type) {
          size = graph_.add_symbol(-1);
        } else if (const auto found = hidden.find(size); found != hidden.end()) {
          size = found->second;
        }
      }
      output.value = graph_.add_input(std::move(type));
    }
    return outputs;
  }

  OperatorTypes infer(int block, std::optional<size_t> position, const OpDesc& op, const OpSchema& schema,
                      const Symbolics& inputs) {
    const auto data =
        schema.inputs.empty() ? std::span<const std::string>() : op.input(schema.inputs[0].name);
    Typing typing{.takes_hints = takes_hints_};
    Symbolics outputs;
    try {
      outputs = lower(block, position, op, inputs, typing);
    } catch (const Error&) {
      if (!typing.guessed) throw;
    }
    if (typing.guessed) outputs = lower_for_ranks(block, position, op, inputs, data);

    OperatorTypes types{.inferred = true, .scalar_as_vector = typing.scalar_as_vector};
    for (const auto& [name, output] : outputs) {
      types.written.emplace(name, output.desc());
      values_[key(block, name)] = output;
    }
    return types;
  }

  std::optional<OperatorTypes> infer_leniently(int block, const OpDesc& op, const OpSchema& schema,
                                               Symbolics inputs, Reliable reliable) {
    for (const SlotSchema& slot : schema.inputs) {
      for (const std::string& name : op.input(slot.name)) {
        if (name == kEmptyVariable) continue;
        TensorDesc tensor = inputs.at(name).desc();
        if (reliable == Reliable::kShapes) tensor.dtype = slot.usual_dtype;
        inputs[name] = unknown_of(reliable == Reliable::kShapes ? tensor : without_sizes(tensor));
      }
    }
    try {
      return infer(block, std::nullopt, op, schema, inputs);
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  // Blocks

  void trace_block(int block, int depth) {
    if (depth > kMaxNesting) unimplemented("blocks are nested more than {} deep", kMaxNesting);
    const StableList<OpDesc>& ops = program_.blocks[block].ops;
    for (size_t position = 0; position < ops.size(); ++position) {
      const OpDesc& op = ops[position];
      Symbolics inputs;
      OperatorTypes::ByName read;
      bool computable = !touches_array(block, op);
      for (const std::string_view name : names_read_by(op)) {
        const Symbolic* input = current(block, name);
        computable = computable && input != nullptr;
        if (input != nullptr) read.emplace(name, (inputs[name] = *input).desc());
      }
      std::optional<OperatorTypes> types;
      if (const Ints inner = owned_blocks(block, op); op.type == "while" && inner.size() == 1) {
        types = trace_loop(block, op, static_cast<int>(inner[0]), depth);
      } else if (op.type.starts_with("conditional_block") && inner.size() == 1) {
        types = trace_branch(block, static_cast<int>(inner[0]), depth);
      } else if (!inner.empty()) {
        as_declared(block, op);
        for (const int64_t each : inner) trace_block(static_cast<int>(each), depth + 1);
      } else if (computable) {
        types = infer_if_supported(block, position, op, inputs);
      }
      OperatorTypes& entry = trace_[&op] = types ? *std::move(types) : as_declared(block, op);
      entry.read = std::move(read);
    }
  }

  Ints owned_blocks(int block, const OpDesc& op) {
    Ints blocks = blocks_of(op);
    for (const int64_t inner : blocks) {
      if (inner <= block || inner >= std::ssize(program_.blocks))
        invalid("{}: block {} is not a block inside block {}", op.type, inner, block);
      if (owners_.emplace(inner, &op).first->second != &op || std::ranges::count(blocks, inner) > 1)
        invalid("{}: block {} is run from two places", op.type, inner);
    }
    return blocks;
  }

  std::optional<OperatorTypes> infer_if_supported(int block, size_t position, const OpDesc& op,
                                                  const Symbolics& inputs) {
    const OpSchema* schema = OpRegistry::builtin().find(op.type);
    if (schema == nullptr || is_feed_or_fetch(op) || !blocks_of(op).empty() ||
        !unsupported_uses(*schema, op).empty()) {
      return std::nullopt;
    }
    try {
      return infer(block, position, op, *schema, inputs);
    } catch (const Error& error) {
      // A branch need not work at the sizes for which it is not taken.
      const bool may_not_run = branches_ > 0 && error.kind() == ErrorKind::kInvalidArgument;
      if (error.kind() != ErrorKind::kUnimplemented && !may_not_run) throw;
      return std::nullopt;
    }
  }

  OperatorTypes as_declared(int block, const OpDesc& op) {
    OperatorTypes types;
    for (const std::string_view name : names_in(op.outputs)) {
      if (const Symbolic* output = reset(block, name)) types.written.emplace(name, output->desc());
      add_if_array(types.written, block, name);
    }
    return types;
  }

  void add_if_array(OperatorTypes::ByName& types, int block, std::string_view name) const {
    if (is_tensor_array(program_, block, name))
      types.emplace(name, find_var_recursive(program_, block, name)->tensor.value_or(TensorDesc()));
  }

  // Widens `types` to the present types of the outer variables that `body` writes. True if that changes any.
  bool gather_writes(int body, OperatorTypes::ByName& types) {
    bool changed = false;
    for (const OpDesc& op : program_.blocks[body].ops) {
      for (const std::string_view name : names_in(op.outputs)) {
        if (declaring_block(program_, body, name) == body) continue;
        add_if_array(types, body, name);
        if (const auto found = values_.find(key(body, name)); found != values_.end())
          changed =
              widen(types.emplace(name, found->second.desc()).first->second, found->second.desc()) || changed;
      }
    }
    return changed;
  }

  void assume(int block, const OperatorTypes::ByName& types) {
    for (const auto& [name, type] : types) {
      if (const auto found = values_.find(key(block, name)); found != values_.end())
        found->second = unknown_of(type);
    }
  }

  OperatorTypes trace_branch(int block, int body, int depth) {
    OperatorTypes types{.inferred = true};
    gather_writes(body, types.written);
    ++branches_;
    trace_block(body, depth + 1);
    --branches_;
    gather_writes(body, types.written);
    assume(block, types.written);
    return types;
  }

  // Goes through the body until it changes no more sizes of the variables that the loop carries.
  OperatorTypes trace_loop(int block, const OpDesc& loop, int body, int depth) {
    // An inner loop starts from what it has found before, or nesting would multiply the turns.
    OperatorTypes types{.written = trace_[&loop].written, .inferred = true};
    gather_writes(body, types.written);
    do {
      assume(block, types.written);
      trace_block(body, depth + 1);
    } while (gather_writes(body, types.written));
    assume(block, types.written);
    return types;
  }

  const Program& program_;
  Graph graph_;
  bool takes_hints_ = false;
  int branches_ = 0;                                             // Around the present operator.
  std::map<std::pair<int, std::string_view>, Symbolic> values_;  // By declaring block and name.
  std::unordered_map<int64_t, const OpDesc*> owners_;
  TypeTrace trace_;
};

}  // namespace

TypeTrace trace_types(const Program& program) { return Tracer(program).trace(); }

OperatorTypes operator_types(const Program& program, int block, const OpDesc& op, Reliable reliable) {
  return Tracer(program).alone(block, op, reliable);
}

bool is_tensor_array(const Program& program, int block, std::string_view name) {
  const VarDesc* var = find_var_recursive(program, block, name);
  return var != nullptr && var->kind == VarKind::kTensorArray;
}

Ints blocks_of(const OpDesc& op) {
  Ints blocks;
  for (const Attribute& attribute : op.attributes) {
    if (attribute.type != AttrType::kBlock && attribute.type != AttrType::kBlocks) continue;
    std::ranges::copy(as_numbers<int64_t>(attribute.value).value_or(Ints()), std::back_inserter(blocks));
  }
  return blocks;
}

}  // namespace sampan
