// Who computes what, and in which order, for one set of shapes.
//
// A stage is a run of steps between two barriers, and has one task for each part of its last step's work.
// Most stages have one step. In a longer one each task pulls its stripe of rows through all the steps, a
// band at a time, and the values between them live in small rings that stay in cache.
#pragma once

#include "sampan/runtime/shapes.h"

namespace sampan {

class Schedule {
 public:
  struct Call {
    int step;
    Tile tile;
  };
  struct Stage {
    Range steps;
    Range tasks;
  };
  // Where a step's result lives in each worker's memory. No rows if it is whole, in the arena.
  struct Ring {
    int64_t rows = 0;
    int64_t offset = 0;
  };

  Schedule(const Segment& segment, const BoundShapes& shapes) : segment_(segment), shapes_(shapes) {}

  // Follows the shapes as they are bound now. Without `streaming`, every stage has one step.
  void make(bool streaming);

  const std::vector<Stage>& stages() const { return stages_; }
  int stage_of(int step) const { return steps_[step].stage; }
  std::span<const Call> calls(int64_t task) const {
    return std::span(calls_).subspan(tasks_[task].begin, tasks_[task].size());
  }
  const Ring& ring(int step) const { return steps_[step].ring; }
  // A worker's memory holds the kernels' scratch, and then the rings.
  int64_t worker_bytes() const { return worker_bytes_; }

 private:
  struct StepState {
    int stage = 0;
    Ring ring;
    int64_t band = 0;      // The rows of one call.
    int64_t window = 0;    // The most rows that one call of a reader needs, roughly.
    int64_t computed = 0;  // While a task is laid out: the rows below this are.
  };

  int parts_for(double cycles) const;
  Range& needed(int step, int part) {
    return needed_[static_cast<size_t>(step) * segment_.partitions + part];
  }
  int producer(int step, int input) const;
  void require_inputs(int step, int parts);
  int stream_start(int last, int parts);
  void add_tiles(int step);
  void add_stripes(int first, int last, int parts);
  void pull(int first, int step, int part, int64_t end);

  const Segment& segment_;
  const BoundShapes& shapes_;
  std::vector<Call> calls_;
  std::vector<Range> tasks_;
  std::vector<Stage> stages_;
  std::vector<StepState> steps_;
  std::vector<Range> needed_;  // The rows of each step that each stripe of its stage needs.
  int64_t worker_bytes_ = 0;
};

}  // namespace sampan
