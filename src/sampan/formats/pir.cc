#include "sampan/formats/pir.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "sampan/base/error.h"
#include "sampan/formats/checks.h"
#include "sampan/formats/pir_operators.h"
#include "sampan/formats/pir_syntax.h"

namespace sampan {
namespace {

using pir::Definition;
using pir::kNoValue;
using pir::Operation;
using pir::Value;
using pir::ValueId;

constexpr std::string_view kNamingOperations[] = {"builtin.parameter", "pd_op.data", "pd_op.feed",
                                                  "pd_op.fetch"};

void expect_count(std::string_view what, size_t count, size_t wanted) {
  if (count != wanted) invalid("expected {} {}, but found {}", wanted, what, count);
}

template <class T>
const T& attribute_of(const Operation& operation, std::string_view name) {
  const auto found = std::ranges::find(operation.attributes, name, &Attribute::name);
  const T* value = found == operation.attributes.end() ? nullptr : std::get_if<T>(&found->value);
  if (!value) invalid("the attribute '{}' is missing or has the wrong type", name);
  return *value;
}

std::string name_attribute(const Operation& operation) {
  return checked_name(attribute_of<std::string>(operation, "name"));
}

const std::optional<TensorDesc>& type_of(const Definition& definition) {
  if (definition.is_list || definition.id == kNoValue) invalid("%{} must be a single value", definition.id);
  return definition.types[0];
}

const Definition& only_result(const Operation& operation) {
  expect_count("result", operation.results.size(), 1);
  return operation.results[0];
}

ValueId only_operand(const Operation& operation) {
  expect_count("operand", operation.operands.size(), 1);
  return operation.operands[0];
}

// An error from `action` says which operation it is about.
template <class Action>
void for_each_operation(const pir::Block& block, Action action) {
  for (size_t index = 0; index < block.operations.size(); ++index) {
    try {
      action(block.operations[index]);
    } catch (const Error& error) {
      throw error.within(text("op {} ({})", index, block.operations[index].name));
    }
  }
}

// The variables on one side of a block's operators that belong to the blocks around it.
std::vector<std::string> outer_variables(const BlockDesc& block, std::vector<Slot> OpDesc::* side) {
  std::set<std::string> names;
  for (const OpDesc& op : block.ops) {
    for (const Slot& slot : op.*side) names.insert(slot.variables.begin(), slot.variables.end());
  }
  for (const VarDesc& var : block.vars) names.erase(var.name);
  return {names.begin(), names.end()};
}

class Translator {
 public:
  Program translate(const pir::Block& top) && {
    program_.blocks.push_back({});
    block().vars = {{"feed", VarKind::kFeedMinibatch, {}, true}, {"fetch", VarKind::kFetchList, {}, true}};
    for_each_operation(top, [&](const Operation& operation) {
      if (std::ranges::count(kNamingOperations, operation.name) > 0)
        given_names_.insert(name_attribute(operation));
      if (operation.name == "pd_op.fetch")
        fetched_as_.emplace(only_operand(operation), name_attribute(operation));
    });
    translate_operations(top);
    drop_unread_constants();
    return std::move(program_);
  }

 private:
  BlockDesc& block() { return program_.blocks[block_]; }

  // Values

  const Value& value(ValueId id) const {
    static const Value kAbsent;
    if (id == kNoValue) return kAbsent;
    const auto found = values_.find(id);
    if (found == values_.end()) invalid("%{} is used where it is not defined", id);
    return found->second;
  }

  const std::string& variable(ValueId id) const {
    const Value& found = value(id);
    if (found.is_list || found.variables.empty()) invalid("%{} must be a single value", id);
    return found.variables[0];
  }

  std::vector<std::string> variables(const std::vector<ValueId>& ids) const {
    std::vector<std::string> names(ids.size());
    std::ranges::transform(ids, names.begin(), [&](ValueId id) { return variable(id); });
    return names;
  }

  const Value& bind(ValueId id, Value bound) {
    if (id == kNoValue) return value(id);
    const auto [entry, fresh] = values_.emplace(id, std::move(bound));
    if (!fresh) invalid("%{} is defined twice", id);
    in_scope_.push_back(id);
    return entry->second;
  }

  std::string declare(std::string name, const std::optional<TensorDesc>& type, bool persistable = false) {
    if (!declared_.insert(name).second) invalid("two different values are named '{}'", name);
    block().vars.push_back({name, type ? VarKind::kDenseTensor : VarKind::kRaw, type, persistable});
    return name;
  }

  // A program that was pruned at "%12" has an input or an output of that name, whatever its number is now.
  std::string made_name(std::string name) const {
    while (given_names_.contains(name)) name += '_';
    return name;
  }

  // Gives a result or a block argument variables of its own.
  const Value& define(const Definition& definition) {
    Value defined{.is_list = definition.is_list};
    const auto fetched = fetched_as_.find(definition.id);
    for (const auto& type : definition.types) {
      std::string name = definition.is_list
                             ? made_name(text("%{}.{}", definition.id, defined.variables.size()))
                         : fetched != fetched_as_.end() ? fetched->second
                                                        : made_name(text("%{}", definition.id));
      defined.variables.push_back(declare(std::move(name), type));
      if (definition.is_array) block().vars.find(defined.variables[0])->kind = VarKind::kTensorArray;
    }
    return bind(definition.id, std::move(defined));
  }

  void assign(const std::string& target, const std::string& source) {
    if (target != source) block().ops.push_back({"assign", {{"X", {source}}}, {{"Out", {target}}}});
  }

  // Blocks

  // Returns the variables that the block yields.
  std::vector<std::string> translate_operations(const pir::Block& source) {
    std::vector<std::string> yielded;
    for_each_operation(source, [&](const Operation& operation) {
      if (operation.name != "cf.yield") return translate_operation(operation);
      for (const ValueId id : operation.operands) yielded.push_back(id == kNoValue ? "" : variable(id));
    });
    return yielded;
  }

  // Runs `fill` inside a new child of the current block, and returns the child's index.
  template <class Fill>
  int64_t sub_block(Fill fill) {
    const int parent = std::exchange(block_, static_cast<int>(program_.blocks.size()));
    const size_t outer_values = in_scope_.size();
    program_.blocks.push_back({.parent = parent});
    fill();
    for (; in_scope_.size() > outer_values; in_scope_.pop_back()) values_.erase(in_scope_.back());
    return std::exchange(block_, parent);
  }

  // Most constants have become attributes by now.
  void drop_unread_constants() {
    for (const BlockDesc& each : program_.blocks) {
      for (const OpDesc& op : each.ops) {
        for (const Slot& slot : op.inputs) {
          for (const std::string& name : slot.variables) constants_.erase(name);
        }
      }
    }
    for (BlockDesc& each : program_.blocks) {
      each.vars.erase_if([&](const VarDesc& var) { return constants_.contains(var.name); });
      each.ops.erase_if([&](const OpDesc& op) {
        return op.outputs.size() == 1 && op.outputs[0].variables.size() == 1 &&
               constants_.contains(op.outputs[0].variables[0]);
      });
    }
  }

  // Operations

  void translate_operation(const Operation& operation) {
    const std::string& name = operation.name;
    if (name == "builtin.parameter") return parameter(operation);
    if (name == "builtin.combine") return combine(operation);
    if (name == "builtin.split") return split(operation);
    if (name == "builtin.slice") return slice(operation);
    if (name == "builtin.shadow_output") return;  // It only names a value, for eager mode.
    if (name == "pd_op.data" || name == "pd_op.feed") return feed(operation);
    if (name == "pd_op.fetch") return fetch(operation);
    if (name == "pd_op.while") return loop(operation);
    if (name == "pd_op.if") return branch(operation);
    compute(operation);
  }

  void parameter(const Operation& operation) {
    const std::string name = name_attribute(operation);
    const Definition& result = only_result(operation);
    const bool stored = block_ == 0 && attribute_of<int64_t>(operation, "persistable") != 0;
    if (parameters_.insert(name).second) declare(name, type_of(result), stored);
    bind(result.id, {{name}});
  }

  // Paddle's predictor numbers inputs in the order of these operations, whatever else they say.
  void feed(const Operation& operation) {
    if (block_ != 0) invalid("an input must be in the top block");
    const Definition& result = only_result(operation);
    const std::string name = declare(name_attribute(operation), type_of(result));
    bind(result.id, {{name}});
    block().ops.push_back(
        {"feed", {{"X", {"feed"}}}, {{"Out", {name}}}, {{"col", AttrType::kInt, feeds_++}}});
  }

  void fetch(const Operation& operation) {
    if (block_ != 0) invalid("an output must be in the top block");
    const std::string name = name_attribute(operation);
    const std::string& source = variable(only_operand(operation));
    const Definition& result = only_result(operation);
    if (source != name) assign(declare(name, type_of(result)), source);
    bind(result.id, {{name}});
    const int64_t column = attribute_of<int64_t>(operation, "col");
    block().ops.push_back(
        {"fetch", {{"X", {name}}}, {{"Out", {"fetch"}}}, {{"col", AttrType::kInt, column}}});
  }

  void combine(const Operation& operation) {
    bind(only_result(operation).id, {variables(operation.operands), true});
  }

  void split(const Operation& operation) {
    const Value& list = value(only_operand(operation));
    expect_count("results", operation.results.size(), list.variables.size());
    for (size_t i = 0; i < list.variables.size(); ++i) bind(operation.results[i].id, {{list.variables[i]}});
  }

  void slice(const Operation& operation) {
    const Value& list = value(only_operand(operation));
    const int64_t index = attribute_of<int64_t>(operation, "index");
    if (index < 0 || index >= std::ssize(list.variables)) {
      invalid("index {} is outside a list of {}", index, list.variables.size());
    }
    bind(only_result(operation).id, {{list.variables[index]}});
  }

  // PIR passes the condition and the loop's values round as operands, block arguments and yields. A legacy
  // `while` has variables for them, which are set before it and again at the end of its body.
  void loop(const Operation& operation) {
    expect_count("region", operation.regions.size(), 1);
    const pir::Block& body = operation.regions[0];
    expect_count("operands", operation.operands.size(), operation.results.size() + 1);
    expect_count("block arguments", body.arguments.size(), operation.results.size());

    const std::vector<std::string> initial = variables(operation.operands);
    std::vector<std::string> state = {
        declare(made_name(text("%condition.{}", program_.blocks.size())), TensorDesc{DType::kBool, {}})};
    for (const Definition& result : operation.results) {
      define(result);
      state.push_back(variable(result.id));
    }
    for (size_t i = 0; i < state.size(); ++i) assign(state[i], initial[i]);

    const int64_t index = sub_block([&] {
      for (size_t i = 0; i < body.arguments.size(); ++i) bind(body.arguments[i].id, {{state[i + 1]}});
      assign_at_once(state, translate_operations(body));
    });
    run_block({"while", {{"Condition", {state[0]}}}}, "X", index);
  }

  // Each region becomes a conditional block that writes the results.
  void branch(const Operation& operation) {
    expect_count("regions", operation.regions.size(), 2);
    const std::string holds = variable(only_operand(operation));
    const std::string fails =
        declare(made_name(text("%otherwise.{}", program_.blocks.size())), TensorDesc{DType::kBool, {}});
    block().ops.push_back({"logical_not", {{"X", {holds}}}, {{"Out", {fails}}}});
    std::vector<std::string> results;
    for (const Definition& result : operation.results) {
      define(result);
      results.push_back(variable(result.id));
    }
    for (const std::string* condition : {&holds, &fails}) {
      const pir::Block& region = operation.regions[condition == &holds ? 0 : 1];
      run_block({"conditional_block",
                 {{"Cond", {*condition}}},
                 {},
                 {{"is_scalar_condition", AttrType::kBool, int64_t{1}}}},
                "Input", sub_block([&] { assign_at_once(results, translate_operations(region)); }));
    }
  }

  // Appends `op`, which runs a block and lists what that reads and writes outside it.
  void run_block(OpDesc op, std::string reads, int64_t index) {
    op.inputs.push_back({std::move(reads), outer_variables(program_.blocks[index], &OpDesc::inputs)});
    op.outputs.push_back({"Out", outer_variables(program_.blocks[index], &OpDesc::outputs)});
    op.attributes.edit().push_back({"sub_block", AttrType::kBlock, index});
    block().ops.push_back(std::move(op));
  }

  // A source that is also a target, as in `a, b = b, a`, is put aside first.
  void assign_at_once(const std::vector<std::string>& targets, std::vector<std::string> sources) {
    expect_count("yielded values", sources.size(), targets.size());
    const std::unordered_set<std::string_view> overwritten(targets.begin(), targets.end());
    for (size_t i = 0; i < targets.size(); ++i) {
      if (sources[i].empty()) invalid("yielded value {} is missing", i);
      if (sources[i] == targets[i] || !overwritten.contains(sources[i])) continue;
      const std::string spare = declare(targets[i] + ".next", std::nullopt);
      assign(spare, std::exchange(sources[i], spare));
    }
    for (size_t i = 0; i < targets.size(); ++i) assign(targets[i], sources[i]);
  }

  void compute(const Operation& operation) {
    std::vector<const Value*> operands(operation.operands.size());
    std::ranges::transform(operation.operands, operands.begin(), [&](ValueId id) { return &value(id); });
    Ints regions;
    for (const pir::Block& region : operation.regions) {
      regions.push_back(sub_block([&] {
        for (const Definition& argument : region.arguments) define(argument);
        for_each_operation(region, [&](const Operation& inner) { translate_operation(inner); });
      }));
    }

    std::vector<const Value*> results;
    results.reserve(operation.results.size());
    const Value* overwritten = pir::overwritten_operand(operation, operands);
    for (const Definition& result : operation.results) {
      results.push_back(overwritten && results.empty() ? &bind(result.id, *overwritten) : &define(result));
    }
    OpDesc op = pir::to_operator(operation, operands, results, constants_);
    if (!regions.empty()) op.attributes.edit().push_back({"regions", AttrType::kBlocks, std::move(regions)});
    block().ops.push_back(std::move(op));

    if (overwritten) constants_.erase(overwritten->variables[0]);
    if (auto numbers = pir::constant_of(operation)) {
      constants_.emplace(variable(operation.results[0].id), std::move(*numbers));
    }
  }

  Program program_{ProgramFormat::kPir};
  int block_ = 0;
  int64_t feeds_ = 0;

  std::unordered_map<ValueId, Value> values_;
  std::vector<ValueId> in_scope_;  // The keys of `values_`, the innermost block's last.
  std::unordered_map<ValueId, std::string> fetched_as_;
  std::unordered_set<std::string> given_names_;
  std::unordered_set<std::string> declared_;
  std::unordered_set<std::string> parameters_;
  pir::Constants constants_;
};

}  // namespace

Program parse_pir(std::string_view bytes) { return Translator().translate(pir::parse(bytes)); }

}  // namespace sampan
