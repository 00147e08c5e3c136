#include "sampan/api/signature.h"

namespace sampan {

Signature signature_of(const Program& program) {
  const NamedList<VarDesc>& vars = program.blocks[0].vars;
  const auto specs = [&](const std::vector<std::string>& names) {
    std::vector<TensorSpec> result;
    for (const std::string& name : names) {
      const VarDesc* var = vars.find(name);
      const TensorDesc tensor = var == nullptr ? TensorDesc() : var->tensor.value_or(TensorDesc());
      result.push_back({name, tensor.dtype, tensor.shape});
    }
    return result;
  };
  return {specs(feed_names(program)), specs(fetch_names(program))};
}

Signature signature_of(const LoweredProgram& lowered) {
  const Graph& graph = *lowered.graph;
  const auto specs = [&](const std::vector<std::string>& names, Operands values) {
    std::vector<TensorSpec> result;
    for (size_t i = 0; i < names.size(); ++i) {
      TensorSpec& spec = result.emplace_back(TensorSpec{names[i], values[i].dtype()});
      for (const Dim& size : values[i].shape()) spec.shape.push_back(graph.declared_value(size).value_or(-1));
    }
    return result;
  };
  return {specs(lowered.input_names, graph.inputs()), specs(lowered.output_names, graph.outputs())};
}

}  // namespace sampan
