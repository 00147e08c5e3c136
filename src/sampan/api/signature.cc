#include "sampan/api/signature.h"

#include <algorithm>

namespace sampan {

Signature signature_of(const Program& program) {
  const NamedList<VarDesc>& vars = program.blocks[0].vars;
  const auto specs = [&](const std::vector<std::string>& names) {
    std::vector<TensorSpec> result;
    for (const std::string& name : names) {
      const VarDesc* var = vars.find(name);
      const TensorDesc tensor = var == nullptr ? TensorDesc() : var->tensor.value_or(TensorDesc());
      result.push_back({name, tensor.dtype, tensor.shape, std::max(tensor.lod_level, 0)});
    }
    return result;
  };
  return {specs(feed_names(program)), specs(fetch_names(program))};
}

Signature signature_of(const LoweredProgram& lowered) {
  const Graph& graph = *lowered.graph;
  const auto specs = [&](const std::vector<LoweredProgram::End>& ends, Operands with_offsets) {
    const std::vector<Value> values = without_offsets(ends, with_offsets);
    std::vector<TensorSpec> result;
    for (size_t i = 0; i < ends.size(); ++i) {
      TensorSpec& spec =
          result.emplace_back(TensorSpec{ends[i].name, values[i].dtype(), {}, ends[i].lod_level});
      for (const Dim& size : values[i].shape()) spec.shape.push_back(graph.declared_value(size).value_or(-1));
    }
    return result;
  };
  return {specs(lowered.inputs, graph.inputs()), specs(lowered.outputs, graph.outputs())};
}

}  // namespace sampan
