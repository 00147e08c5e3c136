#include "sampan/api/transform.h"

#include "sampan/backends/reference/reference.h"
#include "sampan/base/error.h"
#include "sampan/passes/program/builtin.h"
#include "sampan/passes/program/prune.h"
#include "sampan/runtime/execution.h"

namespace sampan {
namespace {

class ScopeWeights final : public core::WeightStore {
 public:
  explicit ScopeWeights(std::shared_ptr<Scope> scope) : scope_(std::move(scope)) {}

  const Tensor* find(const std::string& name) const override { return scope_->find_tensor(name); }
  void put(const std::string& name, Tensor value) override { scope_->set_tensor(name, std::move(value)); }

 private:
  std::shared_ptr<Scope> scope_;
};

// On the reference kernels, so that a saved model does not depend on the CPU that made it.
Evaluator reference_evaluator() {
  const auto kernels = std::make_shared<KernelRegistry>();
  add_reference_kernels(*kernels);
  return [kernels](const Graph& constants) { return evaluate(constants, *kernels); };
}

std::vector<std::string> inputs_after_pruning(const Program& program, const OptimizeOptions& options) {
  if (!options.inputs.empty()) return options.inputs;
  return options.outputs.empty() ? feed_names(program) : core::needed_feeds(program, options.outputs);
}

std::vector<std::string> shapes_as_text(const Program& program, const OptimizeOptions& options) {
  const std::vector<std::string> inputs = inputs_after_pruning(program, options);
  std::vector<std::string> shapes;
  for (const auto& [name, shape] : options.shapes) {
    if (name.empty() && inputs.size() != 1) invalid("a shape must name one of the inputs: {}", join(inputs));
    shapes.push_back(text("{}={}", name.empty() ? inputs[0] : name, join(shape, ",")));
  }
  return shapes;
}

}  // namespace

core::PassRegistry& pass_registry() {
  // Never destroyed: it may hold functions of an interpreter that has ended by then.
  static core::PassRegistry* const registry = [] {
    auto* passes = new core::PassRegistry;
    core::define_batch_norm_folding(*passes);
    core::define_constant_folding(*passes, reference_evaluator());
    core::define_cleaning(*passes);
    core::define_pruning(*passes);
    core::define_shape_fixing(*passes);
    return passes;
  }();
  return *registry;
}

std::shared_ptr<core::WeightStore> weights_in(std::shared_ptr<Scope> scope) {
  return std::make_shared<ScopeWeights>(std::move(scope));
}

// Constants come before batch norm, because newer exports reshape each convolution's bias.
std::vector<std::string> default_passes() {
  return {"strip_callstack_pass",
          "dead_code_elimination_pass",
          "delete_dropout_op_pass",
          "identity_op_clean_pass",
          "constant_folding_pass",
          "conv_bn_fuse_pass",
          "conv_eltwiseadd_bn_fuse_pass",
          "depthwise_conv_bn_fuse_pass",
          "depthwise_conv_eltwiseadd_bn_fuse_pass",
          "conv_transpose_bn_fuse_pass",
          "conv_transpose_eltwiseadd_bn_fuse_pass",
          "common_subexpression_elimination_pass"};
}

std::vector<core::PassReport> optimize_program(Program& program, Weights& weights,
                                               const OptimizeOptions& options) {
  const auto scope = std::make_shared<Scope>();
  scope->set_weights(weights);
  core::PassAttributes attributes;
  std::vector<std::string> passes;
  if (!options.inputs.empty() || !options.outputs.empty()) {
    passes.emplace_back("prune_pass");
    attributes.insert({{"feeds", options.inputs}, {"fetches", options.outputs}});
  }
  if (!options.shapes.empty()) {
    passes.emplace_back("fix_input_shapes_pass");
    attributes.emplace("shapes", shapes_as_text(program, options));
  }
  passes.insert(passes.end(), options.passes.begin(), options.passes.end());

  std::vector<core::PassReport> reports =
      core::run_passes(pass_registry(), passes, attributes, program, nullptr, weights_in(scope));
  weights = scope->weights_of(program);
  return reports;
}

OptimizedModel optimize_model(const ModelFiles& source, const std::filesystem::path& target,
                              const OptimizeOptions& options) {
  Program program = read_program(source.program);
  Weights weights = read_weights(program, source.weights);
  std::vector<core::PassReport> reports = optimize_program(program, weights, options);
  return {save_model(program, weights, target), std::move(reports)};
}

}  // namespace sampan
