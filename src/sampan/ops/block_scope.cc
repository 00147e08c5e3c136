#include "sampan/ops/block_scope.h"

#include <algorithm>
#include <unordered_set>

#include "sampan/base/error.h"
#include "sampan/ops/lod.h"
#include "sampan/ops/lowering.h"
#include "sampan/ops/type_trace.h"
#include "sampan/primitives/array.h"
#include "sampan/program/edit.h"

namespace sampan {
namespace {

const Weights& no_weights() {
  static const Weights* const none = new Weights;
  return *none;
}

[[noreturn]] void has_no_value(std::string_view name, const VarDesc* desc) {
  if (desc != nullptr && desc->persistable) {
    fail(
        ErrorKind::kPreconditionNotMet,
        "the persistable variable '{}' is not initialised: run the startup program or load the weights first",
        name);
  }
  invalid("variable '{}' is not a feed or a weight, and nothing has written it", name);
}

}  // namespace

std::string operator_label(const OpDesc& op, int64_t block, std::optional<size_t> position) {
  return text("{} (block {}{})", op.type, block, position ? text(", op {}", *position) : "");
}

BlockScope::BlockScope(const Program& program, const Weights& weights, Graph& graph)
    : BlockScope(program, weights, graph, nullptr, 0) {}

BlockScope::BlockScope(BlockScope& outer, int64_t block, Graph& graph)
    : BlockScope(outer.program_, outer.weights_, graph, &outer, block) {}

BlockScope::BlockScope(const Program& program, int block, Graph& graph, Typing& typing)
    : BlockScope(program, no_weights(), graph, nullptr, block) {
  typing_ = &typing;
}

BlockScope::BlockScope(const Program& program, const Weights& weights, Graph& graph, BlockScope* outer,
                       int64_t block)
    : program_(program),
      weights_(weights),
      graph_(graph),
      outer_(outer),
      block_(block),
      depth_(outer != nullptr ? outer->depth_ + 1 : 0) {
  if (outer != nullptr) outer->check_child(block);
  if (depth_ > kMaxNesting) unimplemented("blocks are nested more than {} deep", kMaxNesting);
}

void BlockScope::check_child(int64_t child) const {
  if (child <= block_ || child >= std::ssize(program_.blocks))
    invalid("block {} is not a block inside block {}", child, block_);
}

void BlockScope::count_retry() {
  constexpr int kMostRetries = 10000;
  if (outer_ != nullptr) return outer_->count_retry();
  if (++retries_ > kMostRetries) unimplemented("too many nested loops change the sizes of their variables");
}

const VarDesc* BlockScope::find_desc(std::string_view name) const {
  return find_var_recursive(program_, static_cast<int>(block_), name);
}

bool BlockScope::is_array(std::string_view name) const {
  return is_tensor_array(program_, static_cast<int>(block_), name);
}

bool BlockScope::owns_array(std::string_view name) const {
  return is_array(name) && (outer_ == nullptr || program_.blocks[block_].vars.contains(name));
}

Value BlockScope::empty_array(std::string_view name) const {
  const VarDesc* desc = find_desc(name);
  const TensorDesc element = desc != nullptr ? desc->tensor.value_or(TensorDesc()) : TensorDesc();
  return graph_.add(EmptyArray{array_of(element.dtype, static_cast<int>(element.shape.size()))});
}

Value BlockScope::read_tensor(std::string_view name) {
  const Value value = read(name);
  if (value.type().is_array) invalid("'{}' is a tensor array, where a tensor is needed", name);
  return value;
}

bool BlockScope::has_value(std::string_view name) const {
  return values_.contains(name) || owns_array(name) ||
         (outer_ != nullptr ? outer_->has_value(name) : weights_.contains(std::string(name)));
}

Value BlockScope::read(std::string_view name) {
  if (const auto found = values_.find(name); found != values_.end()) return found->second;
  if (owns_array(name)) return values_[name] = empty_array(name);
  if (outer_ == nullptr) {
    const auto weight = weights_.find(std::string(name));
    if (weight == weights_.end()) has_no_value(name, find_desc(name));
    const Value value = weights_read_.emplace_back(name, graph_.add(Constant{weight->second})).second;
    write(name, value);
    return value;
  }
  const Value value = capture(outer_->read(name));
  write(name, value);
  std::vector<Value> levels = outer_->lod(name);
  for (Value& level : levels) level = capture(level);
  if (!levels.empty()) set_lod(name, std::move(levels));
  return value;
}

Value BlockScope::capture(Value outer) {
  if (outer.as<Constant>() != nullptr || outer.as<Sizes>() != nullptr)
    return graph_.add_primitive(outer.primitive(), {});
  captures_.push_back(outer);
  return graph_.add_input(outer.type());
}

std::vector<Value> BlockScope::lod(std::string_view name) {
  read(name);
  const auto found = lods_.find(name);
  return found != lods_.end() ? found->second : std::vector<Value>();
}

void BlockScope::set_lod(std::string_view name, std::vector<Value> levels) {
  lods_[name] = std::move(levels);
}

void BlockScope::write(std::string_view name, Value value) {
  if (value.rank() > kMaxRank)
    invalid("'{}' would have rank {}, and the most is {}", name, value.rank(), kMaxRank);
  values_[name] = value;
  lods_.erase(name);
}

void BlockScope::lower_operators() {
  const StableList<OpDesc>& ops = program_.blocks[block_].ops;
  for (size_t position = 0; position < ops.size(); ++position) {
    if (!is_feed_or_fetch(ops[position])) lower_operator(ops[position], position);
  }
}

void BlockScope::lower_operator(const OpDesc& desc, std::optional<size_t> position) {
  const auto origin = std::make_shared<Origin>(Origin{operator_label(desc, block_, position)});
  if (const Attribute* stack = desc.find_attribute("op_callstack");
      stack != nullptr && stack->type == AttrType::kStrings) {
    origin->python_stack = std::get<std::vector<std::string>>(stack->value);
  }
  graph_.set_origin(origin);
  try {
    for (const Slot& slot : desc.inputs) {
      for (const std::string& name : slot.variables) {
        if (has_value(name))
          origin->arguments.push_back({text("{} '{}'", slot.name, name), read(name).shape()});
      }
    }
    const OpSchema* schema = OpRegistry::builtin().find(desc.type);
    if (schema == nullptr) unimplemented("the operator is not supported");
    Lowering lowering(*this, *schema, desc);
    const InputLods lods(*this, *schema, desc);
    schema->lowering(lowering);
    lods.pass_on();
  } catch (const Error& error) {
    throw origin->blame(
        error, [&](const Dim& size) { return std::to_string(graph_.declared_value(size).value_or(-1)); });
  }
}

std::vector<std::string_view> BlockScope::outer_writes(int64_t child) const {
  check_child(child);
  std::vector<std::string_view> names;
  std::unordered_set<std::string_view> seen;
  // An operator that owns a block lists that block's outer writes among its own outputs.
  for (const OpDesc& op : program_.blocks[child].ops) {
    for (const Slot& slot : op.outputs) {
      for (const std::string& name : slot.variables) {
        if (!program_.blocks[child].vars.contains(name) && seen.insert(name).second) names.emplace_back(name);
      }
    }
  }
  return names;
}

bool BlockScope::overwrites(int64_t child, std::string_view name) const {
  check_child(child);
  const auto names_it = [&](const Slot& slot) { return std::ranges::count(slot.variables, name) > 0; };
  for (const OpDesc& op : program_.blocks[child].ops) {
    if (std::ranges::any_of(op.inputs, names_it)) return false;
    // An inner block may not run.
    if (std::ranges::any_of(op.outputs, names_it)) return op.find_attribute("sub_block") == nullptr;
  }
  return false;
}

std::vector<std::pair<std::string_view, Value>> BlockScope::overwritten_weights() const {
  auto weights = weights_read_;
  std::erase_if(weights, [&](const auto& weight) { return values_.at(weight.first) == weight.second; });
  return weights;
}

}  // namespace sampan
