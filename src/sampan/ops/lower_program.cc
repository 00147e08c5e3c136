#include "sampan/ops/lower_program.h"

#include <algorithm>
#include <map>

#include "sampan/base/error.h"
#include "sampan/ops/block_scope.h"
#include "sampan/ops/lod.h"
#include "sampan/ops/lowering.h"
#include "sampan/primitives/differentiate.h"

namespace sampan {
namespace {

using End = LoweredProgram::End;

// A run keeps nothing for the next, so a program that counts on that would silently go wrong.
void require_stateless(const BlockScope& scope) {
  ValueMap<char> needed(scope.graph());
  for (const Value value : scope.graph().sorted()) needed[value] = 1;
  for (const auto& [name, first_value] : scope.overwritten_weights()) {
    if (needed[first_value] != 0) {
      unimplemented("the program updates the weight '{}', and state kept between runs is not supported",
                    name);
    }
  }
}

std::vector<std::string> unsupported_among(std::span<const OpDesc* const> ops) {
  std::map<std::string, int> counts;
  for (const OpDesc* op : ops) {
    if (is_feed_or_fetch(*op)) continue;
    const OpSchema* schema = OpRegistry::builtin().find(op->type);
    for (const std::string& use : schema != nullptr ? unsupported_uses(*schema, *op) : std::vector{op->type})
      ++counts[use];
  }
  std::vector<std::string> lines;
  lines.reserve(counts.size());
  for (const auto& [use, count] : counts)
    lines.push_back(count > 1 ? text("{} ({} times)", use, count) : use);
  return lines;
}

void require_none(const std::vector<std::string>& unsupported) {
  if (!unsupported.empty()) unimplemented("these operators are not supported: {}", join(unsupported));
}

End add_input(BlockScope& scope, std::string_view name, const TensorDesc& tensor) {
  Type type{tensor.dtype};
  for (const int64_t declared : tensor.shape) type.shape.push_back(scope.graph().add_symbol(declared));
  scope.write(name, scope.graph().add_input(std::move(type)));
  if (tensor.lod_level <= 0) return {std::string(name)};
  scope.set_lod(name, add_lod_inputs(scope.graph(), tensor.lod_level));
  return {std::string(name), tensor.lod_level};
}

End add_output(BlockScope& scope, std::string_view name) {
  scope.graph().add_output(scope.read_tensor(name));
  const std::vector<Value> levels = scope.lod(name);
  for (const Value offsets : levels) scope.graph().add_output(offsets);
  return {std::string(name), static_cast<int>(levels.size())};
}

}  // namespace

std::vector<Value> without_offsets(std::span<const End> ends, Operands values) {
  std::vector<Value> tensors;
  for (size_t position = 0; const End& end : ends) {
    tensors.push_back(values[position]);
    position += 1 + end.lod_level;
  }
  return tensors;
}

LoweredProgram lower_program(const Program& program, const Weights& weights) {
  require_supported(program);
  const std::vector<std::string> feeds = feed_names(program);
  const std::vector<std::string> fetches = fetch_names(program);
  if (fetches.empty()) invalid("the program has no fetch operator, so it was not saved for inference");
  LoweredProgram lowered{std::make_shared<Graph>()};
  BlockScope scope(program, weights, *lowered.graph);

  for (const std::string& name : feeds) {
    const VarDesc* var = scope.find_desc(name);
    if (var == nullptr || !var->tensor) invalid("the feed '{}' is not declared as a tensor", name);
    lowered.inputs.push_back(add_input(scope, name, *var->tensor));
  }
  scope.lower_operators();
  for (const std::string& name : fetches) lowered.outputs.push_back(add_output(scope, name));
  require_stateless(scope);
  return lowered;
}

LoweredProgram lower_part(const Program& program, const Weights& weights, const ProgramPart& part) {
  std::vector<const OpDesc*> ops;
  ops.reserve(part.operators.size());
  for (const size_t position : part.operators) ops.push_back(&program.blocks[0].ops[position]);
  for (const int64_t block : part.blocks) {
    for (const OpDesc& op : program.blocks[block].ops) ops.push_back(&op);
  }
  require_none(unsupported_among(ops));

  LoweredProgram lowered{std::make_shared<Graph>()};
  BlockScope scope(program, weights, *lowered.graph);
  for (const auto& [name, tensor] : part.inputs) lowered.inputs.push_back(add_input(scope, name, tensor));
  std::vector<std::tuple<std::string_view, Value, std::vector<Value>>> pinned;
  pinned.reserve(part.pinned.size());
  for (const std::string& name : part.pinned) pinned.emplace_back(name, scope.read(name), scope.lod(name));
  for (const size_t position : part.operators) {
    scope.lower_operator(program.blocks[0].ops[position], position);
    for (const auto& [name, value, lod] : pinned) {
      scope.write(name, value);
      scope.set_lod(name, lod);
    }
  }
  for (const std::string& name : part.outputs) lowered.outputs.push_back(add_output(scope, name));
  for (const std::string& name : part.optional_outputs) {
    if (scope.has_value(name)) lowered.outputs.push_back(add_output(scope, name));
  }
  return lowered;
}

void append_gradients(LoweredProgram& lowered, std::span<const std::string> input_names) {
  Graph& graph = *lowered.graph;
  const std::vector<Value> feeds = without_offsets(lowered.inputs, graph.inputs());
  const std::vector<Value> fetches = without_offsets(lowered.outputs, graph.outputs());
  std::vector<Value> inputs;
  for (const std::string& name : input_names) {
    const auto found = std::ranges::find(lowered.inputs, name, &End::name);
    if (found == lowered.inputs.end())
      invalid("'{}' is not one of the feeds: {}", name, join(lowered.inputs, ", ", std::mem_fn(&End::name)));
    inputs.push_back(feeds[found - lowered.inputs.begin()]);
    if (!is_floating(inputs.back().dtype()))
      invalid("the feed '{}' is not floating-point, so it has no gradient", name);
  }

  std::vector<Value> outputs;
  std::vector<Value> seeds;
  for (size_t i = 0; i < fetches.size(); ++i) {
    const Value output = fetches[i];
    if (!is_floating(output.dtype())) continue;
    outputs.push_back(output);
    seeds.push_back(graph.add_input(output.type()));
    lowered.inputs.push_back({lowered.outputs[i].name + "@GRAD"});
  }
  for (const Value gradient : differentiate(outputs, seeds, inputs)) graph.add_output(gradient);
  for (const std::string& name : input_names) lowered.outputs.push_back({name + "@GRAD"});
}

std::vector<std::string> find_unsupported(const Program& program) {
  std::vector<const OpDesc*> ops;
  for (const BlockDesc& block : program.blocks) {
    for (const OpDesc& op : block.ops) ops.push_back(&op);
  }
  return unsupported_among(ops);
}

void require_supported(const Program& program) { require_none(find_unsupported(program)); }

}  // namespace sampan
