#include "sampan/api/model.h"

#include <algorithm>

#include "sampan/api/feeds.h"
#include "sampan/api/final_squeezes.h"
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
  FinalSqueezes squeezes;
  FeedOrder order{signature.inputs};
  mutable Shelf<Execution, 64> idle;

  [[gnu::visibility("hidden")]] static std::shared_ptr<const Compiled> make(LoweredProgram lowered,
                                                                            FinalSqueezes squeezes,
                                                                            const LoadOptions& options);

  void bind(Execution& execution, std::span<const Tensor> feeds) const {
    try {
      execution.bind(feeds);
    } catch (const Error& error) {
      throw error.within("the model cannot take " + order.describe(feeds));
    }
    for (int i = 0; i < std::ssize(feeds); ++i) {
      if (std::ranges::equal(feeds[i].shape(), execution.input_shape(i))) continue;
      invalid("the input '{}' must be {}, but it is {}", order.input_at(i).name,
              to_string(execution.input_shape(i)), to_string(feeds[i].shape()));
    }
  }

  std::vector<LodTensor> run(const NamedLodTensors& named_feeds, std::vector<StepProfile>* profile) const {
    const std::vector<Tensor> feeds = order.arrange(named_feeds);
    std::unique_ptr<Execution> execution = idle.take();
    if (!execution) execution = std::make_unique<Execution>(plan);
    bind(*execution, feeds);
    std::vector<Tensor> results = execution->run(feeds, profile);
    idle.put(std::move(execution));
    std::vector<LodTensor> gathered = gather_results(signature.outputs, std::move(results));
    squeezes.apply(gathered);
    return gathered;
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

Model::Model(const Program& program, Weights weights, const LoadOptions& options) {
  FinalSqueezes squeezes;
  const std::optional<Program> edited =
      options.gradients.empty() ? squeezes.take_from(program) : std::nullopt;
  compiled_ =
      Compiled::make(lower_and_release(edited ? *edited : program, weights), std::move(squeezes), options);
}

Model::Model(LoweredProgram lowered, const LoadOptions& options)
    : compiled_(Compiled::make(std::move(lowered), {}, options)) {}

std::shared_ptr<const Model::Compiled> Model::Compiled::make(LoweredProgram lowered, FinalSqueezes squeezes,
                                                             const LoadOptions& options) {
  check_options(options);
  if (!options.gradients.empty()) append_gradients(lowered, options.gradients);
  Graph& graph = *lowered.graph;
  Signature signature = signature_of(lowered);
  squeezes.apply(signature.outputs);

  KernelRegistry kernels;
  const std::string_view instruction_set = options.optimize ? add_cpu_kernels(kernels) : "reference";
  add_reference_kernels(kernels);
  if (options.optimize) optimize(graph, [&](const Graph& constants) { return evaluate(constants, kernels); });

  const int threads = threads_for(options.threads);
  return std::make_shared<Compiled>(
      std::move(signature), instruction_set,
      Plan(graph, {kernels, threads, options.partitions > 0 ? options.partitions : threads}),
      std::move(squeezes));
}

const std::vector<TensorSpec>& Model::inputs() const { return compiled_->signature.inputs; }
const std::vector<TensorSpec>& Model::outputs() const { return compiled_->signature.outputs; }
int Model::threads() const { return compiled_->plan.threads; }
std::string_view Model::instruction_set() const { return compiled_->instruction_set; }

std::vector<Tensor> Model::run(const NamedTensors& feeds) const {
  return as_tensors(run_with_lod(as_lod_tensors(feeds)));
}

std::vector<LodTensor> Model::run_with_lod(const NamedLodTensors& feeds) const {
  return compiled_->run(feeds, nullptr);
}

std::vector<StepProfile> Model::profile(const NamedLodTensors& feeds) const {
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
