// Runs a segment, one run at a time, and keeps what it has worked out for the last shapes.
#pragma once

#include "sampan/base/memory.h"
#include "sampan/runtime/memory_plan.h"
#include "sampan/runtime/profile.h"
#include "sampan/runtime/schedule.h"

namespace sampan {

// What all the segments of a run share, those of loops and branches included. No two run at once, and only
// their results outlive them, so one arena serves all.
struct RunContext {
  Ints symbols;
  Buffer arena;  // The temporaries, and then each worker's memory.
  int64_t arena_need = 0;
  Profiler* profiler = nullptr;
};

class SegmentRun {
 public:
  // Both must outlive this.
  SegmentRun(const Segment& segment, RunContext& context);

  // Prepares for the context's symbols, and is free when those that matter are as last time. Throws, naming
  // the operator, if the graph cannot take them.
  void bind();
  std::span<const int64_t> input_shape(int index) const { return shapes_.view(segment_.inputs[index]).shape; }

  // `inputs` have the segment's dtypes. A result may share its elements with an input or a constant.
  std::vector<Tensor> run(std::span<const Tensor> inputs);

  // Frees the memory that recent runs show to be excessive.
  void shrink() const;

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
  void run_timed(const Schedule::Stage& stage, Profiler& profiler);

  const Segment& segment_;
  RunContext& context_;
  BoundShapes shapes_;
  Schedule schedule_;
  bool bound_ = false;
  bool checks_results_ = false;  // FLAGS_check_nan_inf, as it was at bind.

  MemoryPlanner memory_planner_;
  std::vector<MemoryPlanner::Block> blocks_;  // One for each storage, and empty if that is not in the arena.
  int64_t temporary_bytes_ = 0;

  std::vector<Recycler> recyclers_;  // One for each result.

  std::vector<std::byte*> addresses_;  // Of each storage.
  std::vector<Worker> workers_;
};

}  // namespace sampan
