#include "sampan/api/model.h"

#include <algorithm>

#include "sampan/api/signature.h"
#include "sampan/backends/cpu/cpu.h"
#include "sampan/backends/reference/reference.h"
#include "sampan/base/cpu.h"
#include "sampan/base/error.h"
#include "sampan/base/shelf.h"
#include "sampan/formats/model_files.h"
#include "sampan/passes/optimize.h"
#include "sampan/runtime/execution.h"

namespace sampan {
namespace {

void check_options(const LoadOptions& options) {
  constexpr int kMostPartitions = 1024;
  if (options.device != "cpu")
    fail(ErrorKind::kUnavailable, "the device '{}' is not available: Sampan runs on 'cpu'", options.device);
  if (options.precision != "fp32")
    unimplemented("the precision '{}' is not supported: it must be 'fp32'", options.precision);
  if (options.threads < 0) invalid("threads must not be negative, but it is {}", options.threads);
  if (options.partitions < 0 || options.partitions > kMostPartitions) {
    invalid("partitions must be from 0 to {}, but it is {}", kMostPartitions, options.partitions);
  }
}

std::string describe(const std::vector<TensorSpec>& inputs, std::span<const Tensor> feeds) {
  std::vector<std::string> parts(feeds.size());
  for (size_t i = 0; i < feeds.size(); ++i)
    parts[i] = text("'{}' {}", inputs[i].name, to_string(feeds[i].shape()));
  return join(parts);
}

// The feeds in the order of `inputs`, each of the right dtype and rank.
std::vector<Tensor> in_order(const std::vector<TensorSpec>& inputs, const NamedTensors& feeds) {
  std::vector<std::optional<Tensor>> found(inputs.size());
  for (const auto& [name, tensor] : feeds) {
    const auto input = std::ranges::find(inputs, name, &TensorSpec::name);
    if (input == inputs.end())
      invalid("the model has no input '{}'; its inputs are {}", name, quoted_names(inputs));
    if (tensor.dtype() != input->dtype || tensor.shape().size() != input->shape.size()) {
      invalid("the input '{}' must be {} {}, but it is {} {}", name, name_of(input->dtype),
              to_string(input->shape), name_of(tensor.dtype()), to_string(tensor.shape()));
    }
    found[input - inputs.begin()] = tensor;
  }
  std::vector<Tensor> ordered;
  for (size_t i = 0; const std::optional<Tensor>& tensor : found) {
    if (!tensor)
      invalid("the input '{}' was not fed; the model's inputs are {}", inputs[i].name, quoted_names(inputs));
    ordered.push_back(*tensor);
    ++i;
  }
  return ordered;
}

// Leaves the graph as the weights' only owner, so that each is freed once a pass has replaced it.
LoweredProgram lower_and_release(const Program& program, Weights& weights) {
  return lower_program(program, std::exchange(weights, {}));
}

}  // namespace

std::string quoted_names(const std::vector<TensorSpec>& specs) {
  return join(specs, ", ", [](const TensorSpec& spec) { return text("'{}'", spec.name); });
}

struct Model::Compiled {
  Signature signature;

  std::string_view instruction_set;
  Plan plan;
  mutable Shelf<Execution, 64> idle;

  void bind(Execution& execution, std::span<const Tensor> feeds) const {
    try {
      execution.bind(feeds);
    } catch (const Error& error) {
      throw error.within("the model cannot take " + describe(signature.inputs, feeds));
    }
    for (int i = 0; i < std::ssize(feeds); ++i) {
      if (std::ranges::equal(feeds[i].shape(), execution.input_shape(i))) continue;
      invalid("the input '{}' must be {}, but it is {}", signature.inputs[i].name,
              to_string(execution.input_shape(i)), to_string(feeds[i].shape()));
    }
  }

  std::vector<Tensor> run(const NamedTensors& named_feeds, std::vector<StepProfile>* profile) const {
    const std::vector<Tensor> feeds = in_order(signature.inputs, named_feeds);
    std::unique_ptr<Execution> execution = idle.take();
    if (!execution) execution = std::make_unique<Execution>(plan);
    bind(*execution, feeds);
    std::vector<Tensor> results = execution->run(feeds, profile);
    idle.put(std::move(execution));
    return results;
  }
};

Model Model::load(const std::filesystem::path& path, const std::optional<std::filesystem::path>& weights,
                  const LoadOptions& options) {
  check_options(options);
  const ModelFiles files = locate_model(path, weights);
  const Program program = read_program(files.program, Purpose::kRunning);
  const auto in_file = [&](auto action) {
    try {
      return action();
    } catch (const Error& error) {
      throw error.within(files.program.string());
    }
  };
  in_file([&] { require_supported(program); });  // Before the weights, which may be large.
  Weights values = read_weights(program, files.weights);
  return in_file([&] { return Model(program, std::move(values), options); });
}

Model Model::from_bytes(std::string_view program, std::string_view weights, const LoadOptions& options) {
  const Program parsed = parse_program(program, Purpose::kRunning);
  return {parsed, parse_weights(parsed, weights), options};
}

Model::Model(const Program& program, Weights weights, const LoadOptions& options)
    : Model(lower_and_release(program, weights), options) {}

Model::Model(LoweredProgram lowered, const LoadOptions& options) {
  check_options(options);
  if (!options.gradients.empty()) append_gradients(lowered, options.gradients);
  Graph& graph = *lowered.graph;
  Signature signature = signature_of(lowered);

  KernelRegistry kernels;
  const std::string_view instruction_set = options.optimize ? add_cpu_kernels(kernels) : "reference";
  add_reference_kernels(kernels);
  if (options.optimize) optimize(graph, [&](const Graph& constants) { return evaluate(constants, kernels); });

  const int threads = threads_for(options.threads);
  compiled_ = std::make_shared<Compiled>(
      std::move(signature), instruction_set,
      Plan(graph, {kernels, threads, options.partitions > 0 ? options.partitions : threads}));
}

const std::vector<TensorSpec>& Model::inputs() const { return compiled_->signature.inputs; }
const std::vector<TensorSpec>& Model::outputs() const { return compiled_->signature.outputs; }
int Model::threads() const { return compiled_->plan.threads; }
std::string_view Model::instruction_set() const { return compiled_->instruction_set; }

std::vector<Tensor> Model::run(const NamedTensors& feeds) const { return compiled_->run(feeds, nullptr); }

std::vector<StepProfile> Model::profile(const NamedTensors& feeds) const {
  std::vector<StepProfile> steps;
  compiled_->run(feeds, &steps);
  return steps;
}

void Model::shrink_memory() const {
  compiled_->idle.sift([](Execution& execution) {
    execution.shrink();
    return true;
  });
}

}  // namespace sampan
