// Runs a plan. An execution has the state of one run at a time, and keeps its memory for the next.
#pragma once

#include "sampan/base/memory.h"
#include "sampan/runtime/memory_plan.h"
#include "sampan/runtime/profile.h"
#include "sampan/runtime/schedule.h"

namespace sampan {

class Execution {
 public:
  // `plan` must outlive this.
  explicit Execution(const Plan& plan);

  // Prepares for the input sizes `symbols`, and is free when they are the last ones. Throws, naming the
  // operator, if the graph cannot take them.
  void bind(std::span<const int64_t> symbols);
  std::span<const int64_t> input_shape(int index) const { return shapes_.view(plan_.inputs[index]).shape; }

  // `inputs` have the plan's dtypes and the bound shapes. Fills `profile`, if there is one.
  std::vector<Tensor> run(std::span<const Tensor> inputs, std::vector<StepProfile>* profile = nullptr);

  // Frees the memory that recent runs show to be excessive.
  void shrink();

 private:
  struct alignas(kAlignment) Worker {
    std::vector<View> operands;
    std::vector<double> seconds;  // For each step, while profiling.
  };

  void place_temporaries();
  std::vector<Tensor> locate_storages(std::span<const Tensor> inputs);
  void run_task(int64_t task, int worker, bool timed);
  void run_stage(const Schedule::Stage& stage, bool timed);
  void check_results(int step) const;
  std::vector<StepProfile> run_timed();
  void report(const Schedule::Stage& stage, double start, double end,
              std::vector<StepProfile>& profile) const;

  const Plan& plan_;
  BoundShapes shapes_;
  Schedule schedule_;
  bool bound_ = false;
  bool checks_results_ = false;  // FLAGS_check_nan_inf, as it was at bind.

  MemoryPlanner memory_planner_;
  std::vector<MemoryPlanner::Block> blocks_;  // One for each storage, and empty if that is not in the arena.
  int64_t temporary_bytes_ = 0;
  Buffer arena_;  // The temporaries, and then each worker's memory.
  RecentNeeds arena_needs_;
  std::vector<Recycler> recyclers_;  // One for each result.

  std::vector<std::byte*> addresses_;  // Of each storage.
  std::vector<Worker> workers_;
};

// The outputs of a graph without inputs or symbols.
std::vector<Tensor> evaluate(const Graph& graph, const KernelRegistry& kernels);

}  // namespace sampan
