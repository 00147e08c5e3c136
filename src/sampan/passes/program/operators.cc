#include "sampan/passes/program/operators.h"

#include <algorithm>

#include "sampan/base/error.h"
#include "sampan/ops/attributes.h"
#include "sampan/ops/block_scope.h"
#include "sampan/ops/infer.h"
#include "sampan/ops/lowering.h"
#include "sampan/program/edit.h"

namespace sampan::core {
namespace {

// Absent for text.

bool holds(const Attribute& attribute, const AttrValue& value) {
  const auto has = as_numbers<double>(attribute.value);
  const auto wanted = as_numbers<double>(value);
  if (!has || !wanted) return attribute.value == value;
  if (attribute.type != AttrType::kFloat && attribute.type != AttrType::kFloats) return has == wanted;
  return std::ranges::equal(
      *has, *wanted, [](double a, double b) { return static_cast<float>(a) == static_cast<float>(b); });
}

}  // namespace

bool is_supported(const OpDesc& op) {
  const OpSchema* schema = OpRegistry::builtin().find(op.type);
  return schema != nullptr && schema->lowering && unsupported_uses(*schema, op).empty();
}

bool is_pure(const OpDesc& op) {
  if (is_feed_or_fetch(op)) return false;
  if (!is_supported(op) || !blocks_of(op).empty() || has_variable_attribute(op)) return false;
  const OpSchema& schema = OpRegistry::builtin().at(op.type);
  return !(schema.is_impure || schema.find_attribute("seed") != nullptr) ||
         number_attribute(op, "is_test") == 1;
}

bool is_pure_node(const Node& op) { return is_pure(desc_of(op)); }

std::optional<Attribute> attribute_or_default(const OpDesc& op, std::string_view name) {
  if (const Attribute* own = op.find_attribute(name)) return *own;
  const OpSchema* schema = OpRegistry::builtin().find(op.type);
  const AttrSchema* declared = schema != nullptr ? schema->find_attribute(name) : nullptr;
  if (declared == nullptr || !declared->fallback) return std::nullopt;
  return Attribute{std::string(name), declared->type, *declared->fallback};
}

std::optional<double> number_attribute(const OpDesc& op, std::string_view name) {
  const std::optional<Attribute> attribute = attribute_or_default(op, name);
  const auto numbers = attribute ? as_numbers<double>(attribute->value) : std::nullopt;
  return numbers && numbers->size() == 1 ? std::optional(numbers->front()) : std::nullopt;
}

NodeTest attribute_is(std::string name, AttrValue value) {
  return [name = std::move(name), value = std::move(value)](const Node& op) {
    const std::optional<Attribute> attribute = attribute_or_default(desc_of(op), name);
    return attribute && holds(*attribute, value);
  };
}

bool is_wanted(const Rewrite& match, const Node& output) {
  if (passes_through(desc_of(match.root()), variable_name(output))) return false;
  return !output.outputs().empty() || !match.uses().why_needed(output).empty() ||
         &output == result_of(match.root());
}

void infer_output_types(const Node& op) {
  if (!is_supported(desc_of(op))) return;
  Program program = empty_program();
  NamedList<VarDesc>& vars = program.blocks[0].vars;
  for (const Edges* side : {&op.inputs(), &op.outputs()}) {
    for (const Node* variable : *side) {
      if (variable->var() && !vars.contains(variable->var()->name)) vars.push_back(*variable->var());
    }
  }
  try {
    infer_var_type(program, 0, desc_of(op));
    infer_shape(program, 0, desc_of(op));
  } catch (const Error&) {
    return;  // Files declare wrong types, and none at all, for variables that compute well enough.
  }
  for (const Node* output : op.outputs()) {
    if (output->var()) output->var()->tensor = vars.find(output->var()->name)->tensor;
  }
}

PassAttributeSchema keep_attribute() {
  return {"keep", PassAttributeType::kStrings, std::vector<std::string>()};
}

RewriteOptions rewrite_options(const PassContext& context) {
  return {context.attribute<std::vector<std::string>>("keep"), is_pure_node};
}

PassDefinition rewrite_pass(std::string name, std::string description, std::vector<Rule> rules) {
  for (const Rule& rule : rules) rule.pattern.compile({});  // A pattern that makes no sense fails here.
  return {.name = std::move(name),
          .description = std::move(description),
          .run = [rules = std::move(rules)](
                     PassContext& context) { apply_rules(context, rules, rewrite_options(context)); },
          .attributes = {keep_attribute()},
          .saves_descs = true};
}

}  // namespace sampan::core
