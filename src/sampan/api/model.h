// A Paddle model, compiled once for all input shapes.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "sampan/api/variable.h"
#include "sampan/base/exception.h"
#include "sampan/base/tensor.h"
#include "sampan/runtime/profile.h"

namespace sampan {
struct LoweredProgram;
struct Program;
}  // namespace sampan

#pragma GCC visibility push(default)
namespace sampan {

struct TensorSpec {
  std::string name;
  DType dtype = DType::kFloat32;
  Ints shape;  // -1 is unknown. For an input, as declared: any sizes that the graph can compute are taken.
  int lod_level = 0;

  bool operator==(const TensorSpec&) const = default;
};

// For errors: "'image', 'scale'".
std::string quoted_names(const std::vector<TensorSpec>& specs);

struct LoadOptions {
  std::string device = "cpu";
  // 0 means the CPUs that affinity and cgroup quota allow, which is also the most that are used.
  int threads = 0;
  std::string precision = "fp32";
  // False runs the program as lowered, without passes, on the plain reference kernels.
  bool optimize = true;
  // Feeds to differentiate by. When there are any, operators keep their training behaviour, each
  // floating-point output `y` gains an input `y@GRAD`, and each named feed `x` gains an output `x@GRAD`.
  std::vector<std::string> gradients;
  // Cuts each step as for this many threads, whatever the real number. 0 follows `threads`.
  int partitions = 0;
};

// Copies share one compiled plan. Every member may be called from many threads at once.
class Model {
 public:
  // `path` is a folder, a program file or a prefix, of any Paddle generation.
  static Model load(const std::filesystem::path& path,
                    const std::optional<std::filesystem::path>& weights = std::nullopt,
                    const LoadOptions& options = {});
  static Model from_bytes(std::string_view program, std::string_view weights,
                          const LoadOptions& options = {});

  // These two serve Sampan itself: the installed headers define neither kind of program.
  Model(const Program& program, std::unordered_map<std::string, Tensor> weights,
        const LoadOptions& options = {});
  Model(LoweredProgram lowered, const LoadOptions& options);

  // In feed and fetch order.
  const std::vector<TensorSpec>& inputs() const;
  const std::vector<TensorSpec>& outputs() const;
  int threads() const;
  // "avx512", "avx2", "sse4", "baseline", or "reference" without `optimize`. The environment variable
  // SAMPAN_MAX_ISA, read at each load, caps it at one of the first four.
  std::string_view instruction_set() const;

  // The feeds are only read, and only during the call. The results belong to the caller.
  std::vector<Tensor> run(const NamedTensors& feeds) const;
  // A feed has the levels that its input declares, or none, which is an error only if an operator needs them.
  std::vector<LodTensor> run_with_lod(const NamedLodTensors& feeds) const;
  // Runs once, and times each step.
  std::vector<StepProfile> profile(const NamedLodTensors& feeds) const;

  // Gives back the working memory that recent runs did not need. Nearly free when there is none.
  void shrink_memory() const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace sampan
#pragma GCC visibility pop
