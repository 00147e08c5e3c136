// Passes over programs and model files, with the parts that need the runtime.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sampan/api/scope.h"
#include "sampan/formats/model_files.h"
#include "sampan/graph/pass.h"

namespace sampan {

// The process's registry, which starts with Sampan's own passes.
core::PassRegistry& pass_registry();

// Lets passes read and write the tensors of `scope`.
std::shared_ptr<core::WeightStore> weights_in(std::shared_ptr<Scope> scope);

// What `optimize_program` runs unless it is told otherwise.
std::vector<std::string> default_passes();

struct OptimizeOptions {
  std::vector<std::string> passes = default_passes();
  // Either prunes the program before the passes. The default is its fetches, and the feeds that they need.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  // Of inputs, by name, with -1 for a size that stays open. An empty name means the only input.
  std::vector<std::pair<std::string, Ints>> shapes;
};

// Changes neither argument unless all passes succeed. Afterwards `weights` has only what the program stores.
std::vector<core::PassReport> optimize_program(Program& program, Weights& weights,
                                               const OptimizeOptions& options = {});

struct OptimizedModel {
  ModelFiles files;
  std::vector<core::PassReport> reports;
};

// From a model as `locate_model` finds it, to a path as `save_model` takes it.
OptimizedModel optimize_model(const ModelFiles& source, const std::filesystem::path& target,
                              const OptimizeOptions& options = {});

}  // namespace sampan
