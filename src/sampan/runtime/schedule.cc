#include "sampan/runtime/schedule.h"

#include <algorithm>

#include "sampan/base/cpu.h"
#include "sampan/base/memory.h"

namespace sampan {
namespace {

// The cost model, in cycles.
constexpr double kBarrierCycles = 3000;
constexpr double kLeastTaskCycles = 2 * kBarrierCycles;
// Writing a byte past L2 and reading it back.
constexpr double kSpillCyclesPerByte = 0.12;
// A band is at least this much output, to hide a call's set-up, and at least a quarter of the kernel's
// weights, to pay for reading them.
constexpr int64_t kBandBytes = int64_t{16} << 10;
// What a stage may touch, in L2 caches. Rings that overflow into L3 still beat whole tensors there.
constexpr int64_t kMostFootprint = 4;
// Bounds the depth of `pull`.
constexpr int kMaxStageSteps = 64;

// The share of the work that the largest part gets.
double largest_share(int64_t total, int64_t grain, int64_t parts) {
  return static_cast<double>(std::min(total, ceil_div(ceil_div(total, grain), parts) * grain)) /
         static_cast<double>(total);
}

Range hull(Range a, Range b) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

struct Grid {
  int64_t row_parts;
  int64_t column_parts;
  double share;
};

// The cut into at most `parts` tiles whose largest is smallest. Between equals, it divides whichever is
// larger: the weights, which go by column, or the data, which go by row.
Grid best_grid(const Work& work, int64_t data_bytes, int64_t parts) {
  const double bias = work.weight_bytes > data_bytes ? 1.05 : 0.95;
  Grid best{1, 1, 2};
  for (int64_t row_parts = parts; row_parts >= 1; --row_parts) {
    const int64_t column_parts = parts / row_parts;
    const double share = largest_share(work.rows, work.row_grain, row_parts) *
                         largest_share(work.columns, work.column_grain, column_parts);
    if (share < best.share * bias) best = {row_parts, column_parts, share};
  }
  return best;
}

}  // namespace

void Schedule::make(bool streaming) {
  calls_.clear();
  tasks_.clear();
  stages_.clear();
  steps_.assign(segment_.steps.size(), {});
  needed_.resize(segment_.steps.size() * segment_.partitions);
  worker_bytes_ = 0;

  // Streams are found from their ends, so the stages are too.
  for (int last = static_cast<int>(segment_.steps.size()) - 1; last >= 0;) {
    const int64_t first_task = std::ssize(tasks_);
    const int first = streaming ? stream_start(last, segment_.partitions) : last;
    if (first < last) {
      add_stripes(first, last, segment_.partitions);
    } else {
      add_tiles(last);
    }
    stages_.push_back({{first, last + 1}, {first_task, std::ssize(tasks_)}});
    last = first - 1;
  }
  std::ranges::reverse(stages_);

  for (int index = 0; index < std::ssize(stages_); ++index) {
    const auto [first, end] = stages_[index].steps;
    int64_t bytes = 0;
    for (auto step = static_cast<int>(first); step < end; ++step)
      bytes = std::max(bytes, shapes_.work(step).scratch);
    for (auto step = static_cast<int>(first); step < end; ++step) {
      const View& result = shapes_.args(step).output();
      steps_[step].stage = index;
      steps_[step].ring.offset = round_up(bytes, kAlignment);
      bytes = steps_[step].ring.offset + steps_[step].ring.rows * result.row_size * size_of(result.dtype);
    }
    worker_bytes_ = std::max(worker_bytes_, round_up(bytes, kAlignment));
  }
}

int Schedule::parts_for(double cycles) const {
  return static_cast<int>(
      std::clamp(cycles / kLeastTaskCycles, 1.0, static_cast<double>(segment_.partitions)));
}

// The step whose result is that input, if it may be streamed; else -1.
int Schedule::producer(int step, int input) const {
  const int source = segment_.storage_of(segment_.steps[step].inputs[input]).first_step;
  return source >= 0 && segment_.steps[source].streamed ? source : -1;
}

// Sets the band of `step`, and adds what its stripes read to the needs of its producers.
void Schedule::require_inputs(int step, int parts) {
  const Args& args = shapes_.args(step);
  const Work& work = shapes_.work(step);
  const Kernel& kernel = *segment_.steps[step].kernel;
  const int64_t row_bytes = args.output().row_size * size_of(args.output().dtype);
  steps_[step].band = std::min(
      round_up(std::max<int64_t>(std::max(kBandBytes, work.weight_bytes / 4) / row_bytes, 1), work.row_grain),
      work.rows);

  // From the middle of the first image, where no edge shortens the window.
  const int64_t height = args.output().rank() > 1 ? args.output().size(1) : 1;
  const int64_t middle = std::max<int64_t>(height - steps_[step].band, 0) / 2;
  const Range typical = Range{middle, middle + steps_[step].band}.clipped(0, work.rows);
  for (int input = 0; input < std::ssize(args.inputs); ++input) {
    const int source = producer(step, input);
    if (source < 0) continue;
    steps_[source].window = std::max(steps_[source].window, kernel.input_rows(args, input, typical).size());
    for (int part = 0; part < parts; ++part) {
      if (needed(step, part).empty()) continue;
      needed(source, part) = hull(needed(source, part), kernel.input_rows(args, input, needed(step, part)));
    }
  }
}

// The first step of the stage that ends at `last`. Streaming a value saves its trip past L2 and a barrier;
// it costs the rows that two stripes both compute, and whatever imbalance the stripes have.
int Schedule::stream_start(int last, int parts) {
  const auto stripe_loss = [&](int step) {
    const Work& work = shapes_.work(step);
    int64_t most = 0;
    for (int part = 0; part < parts; ++part) most = std::max(most, needed(step, part).size());
    const double alone = best_grid(work, 0, parts_for(work.cycles)).share;
    return work.cycles * (static_cast<double>(most) / static_cast<double>(work.rows) - alone);
  };
  const auto can_stream = [&](int step) {
    return segment_.steps[step].streamed &&
           segment_.storage_of(segment_.steps[step].outputs[0]).last_step <= last &&
           shapes_.work(step).rows > 0;
  };
  if (last == 0 || !can_stream(last - 1) || shapes_.work(last).rows == 0) return last;

  const int earliest = std::max(last - kMaxStageSteps, 0);
  std::fill(&needed(earliest, 0), &needed(last, 0), Range());
  for (int step = earliest; step < last; ++step) steps_[step].window = 0;
  const Work& sink = shapes_.work(last);
  for (int part = 0; part < parts; ++part)
    needed(last, part) = share_of(sink.rows, parts, part, sink.row_grain);
  require_inputs(last, parts);

  const int64_t cache = l2_cache_size();
  int64_t footprint = sink.weight_bytes;
  double gain = -stripe_loss(last);
  double best_gain = 0;
  int best = last;
  for (int step = last - 1; step >= earliest && can_stream(step); --step) {
    require_inputs(step, parts);
    const int64_t bytes = shapes_.bytes(segment_.steps[step].outputs[0]);
    const int64_t rows = shapes_.work(step).rows;
    footprint += std::min(steps_[step].window + steps_[step].band - 1, rows) * (bytes / rows) +
                 shapes_.work(step).weight_bytes;
    if (footprint > kMostFootprint * cache) break;

    const int64_t spilled = bytes / parts > cache / 4 ? bytes / parts : 0;
    const double step_gain =
        kBarrierCycles + kSpillCyclesPerByte * static_cast<double>(spilled) - stripe_loss(step);
    if (step_gain < 0) break;
    gain += step_gain;
    if (gain > best_gain) {
      best_gain = gain;
      best = step;
    }
  }
  return best;
}

void Schedule::add_tiles(int step) {
  const Work& work = shapes_.work(step);
  if (work.rows == 0) return;
  const std::vector<int>& inputs = segment_.steps[step].inputs;
  const Grid grid = best_grid(work, inputs.empty() ? 0 : shapes_.bytes(inputs[0]), parts_for(work.cycles));
  for (int64_t row = 0; row < grid.row_parts; ++row) {
    for (int64_t column = 0; column < grid.column_parts; ++column) {
      const Tile tile{share_of(work.rows, grid.row_parts, row, work.row_grain),
                      share_of(work.columns, grid.column_parts, column, work.column_grain)};
      if (tile.rows.empty() || tile.columns.empty()) continue;
      tasks_.push_back({std::ssize(calls_), std::ssize(calls_) + 1});
      calls_.push_back({step, tile});
    }
  }
}

void Schedule::add_stripes(int first, int last, int parts) {
  for (int part = 0; part < parts; ++part) {
    if (needed(last, part).empty()) continue;
    for (int step = first; step <= last; ++step) steps_[step].computed = needed(step, part).begin;
    const int64_t first_call = std::ssize(calls_);
    pull(first, last, part, needed(last, part).end);
    tasks_.push_back({first_call, std::ssize(calls_)});
  }
}

// Appends the calls that compute `step` up to row `end`, each after those that it needs. A ring is as long
// as the furthest that any reader is then seen to lag behind its writer.
void Schedule::pull(int first, int step, int part, int64_t end) {
  const Args& args = shapes_.args(step);
  const Kernel& kernel = *segment_.steps[step].kernel;
  StepState& state = steps_[step];
  while (state.computed < end) {
    const Range rows{state.computed, std::min(state.computed + state.band, needed(step, part).end)};
    for (const bool measuring : {false, true}) {
      for (int input = 0; input < std::ssize(args.inputs); ++input) {
        const int source = producer(step, input);
        if (source < first) continue;
        const Range read = kernel.input_rows(args, input, rows);
        if (!measuring && !read.empty()) pull(first, source, part, read.end);
        Ring& ring = steps_[source].ring;
        if (measuring)
          ring.rows = std::max(
              {ring.rows, steps_[source].band, read.empty() ? 0 : steps_[source].computed - read.begin});
      }
    }
    calls_.push_back({step, {rows, {0, shapes_.work(step).columns}}});
    state.computed = rows.end;
  }
}

}  // namespace sampan
