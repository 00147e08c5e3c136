// Constant folding, by lowering each operator and running it.
#include <algorithm>
#include <limits>

#include "sampan/base/error.h"
#include "sampan/ops/block_scope.h"
#include "sampan/ops/schema.h"
#include "sampan/passes/program/builtin.h"
#include "sampan/passes/program/operators.h"
#include "sampan/program/edit.h"

namespace sampan::core {
namespace {

// A weight, or the result of an operator without inputs. Such an operator is as good as a weight, and
// smaller, so it stays for as long as anything reads it.
bool is_known(const Rewrite& match, const Node& variable) {
  if (match.value_of(variable) != nullptr) return true;
  const Node* writer = variable.inputs().front();
  return writer != nullptr && writer->op() && std::ranges::none_of(writer->op()->inputs, is_filled) &&
         is_pure(*writer->op()) && !match.uses().is_written_within(variable);
}

// Known variables, and operators on them, as a program of their own.
class Computation {
 public:
  explicit Computation(const Rewrite& match) : match_(match) {}

  void add_known(const Node& variable) {
    if (const Tensor* value = match_.value_of(variable)) {
      if (weights_.emplace(variable_name(variable), *value).second) elements_ += value->count();
    } else {
      add_operator(*variable.inputs().front());
    }
  }

  void add_operator(const Node& op) {
    BlockDesc& block = program_.blocks[0];
    block.ops.push_back(desc_of(op));
    for (const Node* output : op.outputs()) {
      if (output->var() && !block.vars.contains(output->var()->name)) block.vars.push_back(*output->var());
    }
  }

  // Throws, also when the results would be much larger than the weights that they come from.
  std::vector<Tensor> run(std::span<Node* const> results, const Evaluator& evaluate) const {
    constexpr int64_t kSmall = 4096;
    sampan::Graph lowered;
    BlockScope scope(program_, weights_, lowered);
    scope.lower_operators();
    for (const Node* result : results) {
      const Value value = scope.read(variable_name(*result));
      const std::optional<int64_t> elements = product(value.shape()).constant();
      if (!elements || *elements > std::max(kSmall, 2 * elements_))
        invalid("'{}' is much larger than what it is made from", variable_name(*result));
      lowered.add_output(value);
    }
    lowered.erase_unused();
    return evaluate(lowered);
  }

 private:
  const Rewrite& match_;
  Program program_ = empty_program();
  Weights weights_;
  int64_t elements_ = 0;
};

template <class Test>
bool all_values(const Edges& variables, Test test) {
  return std::ranges::all_of(
      variables, [&](const Node* variable) { return !holds_value(*variable) || test(*variable); });
}

Outcome fold_operator(Rewrite& match, const Evaluator& evaluate) {
  const Node& root = match.root();
  Computation computation(match);
  for (const Node* input : root.inputs()) {
    if (holds_value(*input)) computation.add_known(*input);
  }
  computation.add_operator(root);
  std::vector<Node*> outputs;
  std::ranges::copy_if(root.outputs(), std::back_inserter(outputs),
                       [&](const Node* output) { return holds_value(*output) && is_wanted(match, *output); });

  std::vector<Tensor> values;
  try {
    values = computation.run(outputs, evaluate);
  } catch (const Error& error) {
    return Declined{error.what()};
  }
  std::vector<Replacement> replacements;
  replacements.reserve(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i)
    replacements.push_back(
        {outputs[i], &match.add_weight(variable_name(*outputs[i]) + ".folded", values[i])});
  return replacements;
}

// An integer attribute, and the known variables that stand in for it.
struct StandIn {
  const AttrSchema* attribute;
  std::vector<Node*> variables;
};

Outcome inline_attribute(Rewrite& match, const StandIn& stand_in, const Evaluator& evaluate) {
  const AttrSchema& schema = *stand_in.attribute;
  Ints numbers;
  try {
    for (Node* variable : stand_in.variables) {
      Computation computation(match);
      computation.add_known(*variable);
      const Tensor value = computation.run({&variable, 1}, evaluate)[0];
      if (!is_integer(value.dtype())) invalid("'{}' does not hold integers", variable_name(*variable));
      for (int64_t i = 0; i < value.count(); ++i)
        numbers.push_back(load_element<int64_t>(value.dtype(), value.data(), i));
    }
  } catch (const Error& error) {
    return Declined{error.what()};
  }
  const bool fits =
      std::ranges::all_of(numbers, [](int64_t number) { return std::in_range<int32_t>(number); });
  const bool is_list = schema.type != AttrType::kInt;
  if (!fits || numbers.empty() || (!is_list && numbers.size() != 1))
    return Declined{text("'{}' cannot hold the values", schema.name)};

  const Node& root = match.root();
  std::vector<Attribute> attributes = desc_of(root).attributes;
  // Paddle has `fill_constant`'s shape as longs, and those of others as ints.
  const Attribute* old = desc_of(root).find_attribute(schema.name);
  const AttrType type = is_list && old != nullptr && old->type == AttrType::kLongs ? old->type : schema.type;
  set_attribute(attributes,
                {std::string(schema.name), type, is_list ? AttrValue(numbers) : AttrValue(numbers[0])});
  Arguments inputs = inputs_of(root);
  std::erase_if(inputs, [&](const Argument& input) {
    return std::ranges::count(schema.tensors, input.slot, &SlotSchema::name) > 0;
  });

  Arguments outputs = outputs_of(root);
  std::vector<Replacement> replacements;
  for (Argument& output : outputs) {
    for (Node*& variable : output.variables)
      variable = replacements.emplace_back(variable, &match.add_variable(variable)).variable;
  }
  match.add_op(desc_of(root).type, inputs, outputs, std::move(attributes));
  return replacements;
}

std::optional<StandIn> find_stand_in(const Rewrite& match) {
  const OpDesc& desc = desc_of(match.root());
  for (const AttrSchema& attribute : OpRegistry::builtin().find(desc.type)->attributes) {
    const bool holds_sizes = attribute.type == AttrType::kInt || attribute.type == AttrType::kInts ||
                             attribute.type == AttrType::kLongs;
    const auto strongest = std::ranges::find_if(attribute.tensors, [&](const SlotSchema& slot) {
      return input_of(match.root(), slot.name) != nullptr;
    });
    if (!holds_sizes || attribute.name == "seed" || strongest == attribute.tensors.end()) continue;
    const Arguments inputs = inputs_of(match.root());
    std::vector<Node*> variables = std::ranges::find(inputs, strongest->name, &Argument::slot)->variables;
    if (std::ranges::all_of(variables, [&](const Node* variable) { return is_known(match, *variable); }))
      return StandIn{&attribute, std::move(variables)};
  }
  return std::nullopt;
}

}  // namespace

void define_constant_folding(PassRegistry& passes, Evaluator evaluate) {
  const auto fold = [evaluate](Rewrite& match) -> Outcome {
    const Node& root = match.root();
    const bool has_inputs = std::ranges::any_of(desc_of(root).inputs, is_filled);
    if (!has_inputs || !all_values(root.inputs(), [&](const Node& input) { return is_known(match, input); }))
      return NoMatch();
    return fold_operator(match, evaluate);
  };
  const auto make_attribute = [evaluate = std::move(evaluate)](Rewrite& match) -> Outcome {
    const std::optional<StandIn> stand_in = find_stand_in(match);
    return stand_in ? inline_attribute(match, *stand_in, evaluate) : NoMatch();
  };
  const Pattern pure = op().where(is_pure_node);
  PassDefinition pass =
      rewrite_pass("constant_folding_pass",
                   "Turns operators on constants into weights, and constant sizes into attributes",
                   {{"fold_constants", pure, fold}, {"constant_to_attribute", pure, make_attribute}});
  pass.needs_weights = true;
  passes.add(std::move(pass));
}

}  // namespace sampan::core
