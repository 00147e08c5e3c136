// Fixes the shapes of inputs. This is the one pass that believes declared sizes, and only those that follow
// from the shapes that it is given.
#include <algorithm>
#include <charconv>
#include <unordered_set>

#include "sampan/base/error.h"
#include "sampan/graph/algorithms.h"
#include "sampan/ops/infer.h"
#include "sampan/passes/program/builtin.h"
#include "sampan/passes/program/operators.h"
#include "sampan/program/edit.h"

namespace sampan::core {
namespace {

using Names = std::unordered_set<std::string>;

std::pair<std::string, Ints> parse_shape(const std::string& given) {
  const size_t equals = given.rfind('=');
  Ints shape;
  bool is_valid = equals != std::string::npos && !given.ends_with(',');
  const char* const end = given.data() + given.size();
  for (const char* next = given.data() + equals + 1; is_valid && next < end;) {
    const auto [stop, problem] = std::from_chars(next, end, shape.emplace_back());
    is_valid = problem == std::errc() && shape.back() >= -1 && (stop == end || *stop == ',');
    next = stop + 1;
  }
  if (!is_valid) invalid("a shape must be written as in 'x=-1,3,48,320', but one is '{}'", given);
  return {given.substr(0, equals), std::move(shape)};
}

// Gives the names of the inputs.
Names declare_shapes(Program& program, std::span<const std::string> shapes) {
  const std::vector<std::string> feeds = feed_names(program);
  Names fixed;
  for (const std::string& given : shapes) {
    auto [name, shape] = parse_shape(given);
    VarDesc* var = program.blocks[0].vars.find(name);
    if (var == nullptr || std::ranges::count(feeds, name) == 0)
      invalid("'{}' is not one of the inputs: {}", name, join(feeds));
    TensorDesc& tensor = mutable_tensor_of(*var);
    if (tensor.shape.size() != shape.size())
      invalid("the input '{}' is declared as {}, so it cannot be {}", name, to_string(tensor.shape),
              to_string(shape));
    tensor.shape = std::move(shape);
    fixed.insert(std::move(name));
  }
  return fixed;
}

// The variables whose shapes depend on another input, or on an operator whose rule is unknown.
Names unsettled_variables(const Program& program, const Names& fixed) {
  Names unsettled;
  for (const OpDesc& op : program.blocks[0].ops) {
    const auto is_unsettled = [&](std::string_view name) { return unsettled.contains(std::string(name)); };
    const bool is_feed = op.type == "feed";
    if (!is_feed && is_supported(op) && blocks_of(op).empty() &&
        std::ranges::none_of(names_read(op), is_unsettled))
      continue;
    for (const std::string_view name : names_written(op)) {
      if (name != kEmptyVariable && !passes_through(op, name) &&
          !(is_feed && fixed.contains(std::string(name))))
        unsettled.emplace(name);
    }
  }
  return unsettled;
}

void copy_types(const Program& program, const Graph& graph) {
  for (size_t block = 0; block < graph.sub_graph_size(); ++block) {
    for (const Node* node : graph.sub_graph(block).nodes()) {
      if (node->var())
        node->var()->tensor = program.blocks[node->declaring_block()].vars.find(node->var()->name)->tensor;
    }
  }
}

void fix_input_shapes(PassContext& context) {
  Program program = to_program(*context.graph);
  const Names fixed = declare_shapes(program, context.attribute<std::vector<std::string>>("shapes"));
  infer_types(program);
  copy_types(program, *context.graph);
  context.report.changes["fixed_input"] = std::ssize(fixed);

  const Names unsettled = unsettled_variables(program, fixed);
  const auto is_settled = [&](const Node& variable) {
    const VarDesc* var = variable.var().get();
    return variable.graph().is_main() && var != nullptr && var->tensor && !unsettled.contains(var->name) &&
           std::ranges::count(var->tensor->shape, -1) == 0;
  };
  const auto fold = [](Rewrite& match) -> Outcome {
    const Node& x = match["x"];
    if (match.uses().write_count(x) > 1)
      return Declined{text("'{}' is written more than once", variable_name(x))};
    const Ints& shape = x.var()->tensor->shape;
    const DType dtype = desc_of(match.root()).type == "shape" ? DType::kInt32 : DType::kInt64;
    return &match.add_weight(variable_name(x) + ".shape", Tensor::of(dtype, {std::ssize(shape)}, shape));
  };
  const Pattern shape =
      op(std::vector<std::string>{"shape", "shape64"}).in("Input", var("x").where(is_settled));
  apply_rules(context, std::vector<Rule>{{"known_shape", shape, fold}}, rewrite_options(context));
}

}  // namespace

void define_shape_fixing(PassRegistry& passes) {
  passes.add({.name = "fix_input_shapes_pass",
              .description = "Sets the shapes of inputs, infers the others, and makes known shapes constants",
              .run = fix_input_shapes,
              .needs_weights = true,
              .attributes = {{"shapes", PassAttributeType::kStrings}, keep_attribute()}});
}

}  // namespace sampan::core
