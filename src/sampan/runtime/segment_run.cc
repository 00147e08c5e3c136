#include "sampan/runtime/segment_run.h"

#include <algorithm>
#include <cstring>

#include "sampan/base/cpu.h"
#include "sampan/base/error.h"
#include "sampan/base/flags.h"
#include "sampan/base/thread_pool.h"
#include "sampan/runtime/diagnostics.h"

namespace sampan {
namespace {

using Kind = Segment::Storage::Kind;

}  // namespace

SegmentRun::SegmentRun(const Segment& segment, RunContext& context)
    : segment_(segment),
      context_(context),
      shapes_(segment),
      schedule_(segment, shapes_),
      recyclers_(segment.outputs.size()),
      addresses_(segment.storages.size()),
      workers_(segment.threads) {}

void SegmentRun::bind() {
  const bool checks = flags().check_nan_inf.enabled();
  const auto unchanged = [&](int symbol) { return context_.symbols[symbol] == shapes_.symbols()[symbol]; };
  if (bound_ && checks == checks_results_ && std::ranges::all_of(segment_.tape.symbols(), unchanged)) return;
  checks_results_ = checks;
  bound_ = false;
  shapes_.bind(context_.symbols);
  schedule_.make(!checks);  // Only a whole result can be checked.
  place_temporaries();
  bound_ = true;
}

void SegmentRun::place_temporaries() {
  blocks_.clear();
  for (const Segment::Storage& storage : segment_.storages) {
    if (storage.kind == Kind::kTemporary && schedule_.ring(storage.first_step).rows == 0) {
      blocks_.push_back({shapes_.bytes(storage.slot), schedule_.stage_of(storage.first_step),
                         schedule_.stage_of(storage.last_step)});
    } else {
      blocks_.push_back({});
    }
  }
  temporary_bytes_ = memory_planner_.place(blocks_);
}

// Allocates, and returns the results.
std::vector<Tensor> SegmentRun::locate_storages(std::span<const Tensor> inputs) {
  const int64_t need = temporary_bytes_ + schedule_.worker_bytes() * segment_.threads;
  context_.arena.reserve(need);
  context_.arena.poison();
  context_.arena_need = std::max(context_.arena_need, need);

  std::vector<Tensor> results;
  results.reserve(segment_.outputs.size());
  for (const int slot : segment_.outputs) {
    const View& view = shapes_.view(slot);
    const Segment::Storage& storage = segment_.storage_of(slot);
    Ints shape(view.shape.begin(), view.shape.end());
    if (storage.kind == Kind::kOutput && storage.index == std::ssize(results)) {
      results.emplace_back(view.dtype, std::move(shape),
                           recyclers_[storage.index].allocate(shapes_.bytes(slot)));
    } else {
      const Tensor& source = storage.kind == Kind::kInput      ? inputs[storage.index]
                             : storage.kind == Kind::kConstant ? segment_.constants[storage.index]
                                                               : results[storage.index];
      results.push_back(source.reshaped(std::move(shape)));
    }
  }
  for (size_t i = 0; i < segment_.storages.size(); ++i) {
    const Segment::Storage& storage = segment_.storages[i];
    switch (storage.kind) {
      case Kind::kInput: addresses_[i] = inputs[storage.index].data(); break;
      case Kind::kConstant: addresses_[i] = segment_.constants[storage.index].data(); break;
      case Kind::kOutput: addresses_[i] = results[storage.index].data(); break;
      case Kind::kTemporary: addresses_[i] = context_.arena.data() + blocks_[i].offset; break;
    }
  }
  return results;
}

std::vector<Tensor> SegmentRun::run(std::span<const Tensor> inputs) {
  bind();
  for (int i = 0; i < std::ssize(segment_.inputs); ++i) {
    if (!std::ranges::equal(inputs[i].shape(), input_shape(i)))
      invalid("a tensor of shape {} came where {} is needed", to_string(inputs[i].shape()),
              to_string(input_shape(i)));
  }
  std::vector<Tensor> results = locate_storages(inputs);
  for (const Schedule::Stage& stage : schedule_.stages()) {
    if (context_.profiler != nullptr) {
      run_timed(stage, *context_.profiler);
    } else {
      run_stage(stage, false);
    }
  }
  return results;
}

void SegmentRun::run_stage(const Schedule::Stage& stage, bool timed) {
  const auto task = [&](int64_t index, int worker) { run_task(stage.tasks.begin + index, worker, timed); };
  parallel_for(stage.tasks.size(), segment_.threads, std::ref(task));
  if (checks_results_) check_results(static_cast<int>(stage.steps.begin));
}

void SegmentRun::check_results(int step) const {
  for (const int slot : segment_.steps[step].outputs) {
    View result = shapes_.view(slot);
    result.data = addresses_[segment_.slots[slot].storage];
    try {
      require_finite(result);
    } catch (const Error& error) {
      throw shapes_.blame(error, segment_.steps[step].origin.get());
    }
  }
}

void SegmentRun::run_task(int64_t task, int worker, bool timed) {
  const FlushDenormals flush;
  std::byte* const memory = context_.arena.data() + temporary_bytes_ + worker * schedule_.worker_bytes();
  std::vector<View>& operands = workers_[worker].operands;
  const auto add_operand = [&](int slot) {
    View& view = operands.emplace_back(shapes_.view(slot));
    const int source = segment_.storage_of(slot).first_step;
    view.ring = source < 0 ? 0 : schedule_.ring(source).rows;
    view.data =
        view.ring > 0 ? memory + schedule_.ring(source).offset : addresses_[segment_.slots[slot].storage];
  };

  for (const Schedule::Call& call : schedule_.calls(task)) {
    const Segment::Step& step = segment_.steps[call.step];
    operands.clear();
    std::ranges::for_each(step.inputs, add_operand);
    std::ranges::for_each(step.outputs, add_operand);
    Args args = shapes_.args(call.step);
    args.inputs = std::span(operands).first(step.inputs.size());
    args.outputs = std::span(operands).last(step.outputs.size());
    args.scratch = memory;

    const double start = timed ? Profiler::now() : 0;
    try {
      step.kernel->run(args, call.tile);
    } catch (const Error& error) {
      throw shapes_.blame(error, step.origin.get());
    }
    if (timed) workers_[worker].seconds[call.step] += Profiler::now() - start;
  }
}

void SegmentRun::run_timed(const Schedule::Stage& stage, Profiler& profiler) {
  for (Worker& worker : workers_) worker.seconds.resize(segment_.steps.size());
  const double start = Profiler::now();
  run_stage(stage, true);
  const double elapsed = Profiler::now() - start;

  std::vector<StepProfile> rows;
  double busy = 0;
  for (auto index = static_cast<int>(stage.steps.begin); index < stage.steps.end; ++index) {
    const Segment::Step& step = segment_.steps[index];
    const std::span<const int64_t> shape = shapes_.view(step.outputs[0]).shape;
    StepProfile& row = rows.emplace_back(
        StepProfile{step.name, std::string(step.library), step.origin ? step.origin->label : "",
                    Ints(shape.begin(), shape.end()),
                    static_cast<double>(evaluate(step.flops, shapes_.symbols()).value_or(0)),
                    shapes_.work(index).weight_bytes});
    row.streamed = schedule_.ring(index).rows > 0;
    for (const int slot : step.inputs) row.bytes += shapes_.bytes(slot);
    for (const int slot : step.outputs) row.bytes += shapes_.bytes(slot);
    for (Worker& worker : workers_) row.duration += std::exchange(worker.seconds[index], 0);
    busy += row.duration;
  }
  for (int64_t index = stage.steps.begin; StepProfile & row : rows) {
    row.duration *= busy > 0 ? elapsed / busy : 0;
    profiler.add(&segment_.steps[index++], std::move(row));
  }
}

void SegmentRun::shrink() const { std::ranges::for_each(recyclers_, &Recycler::shrink); }

}  // namespace sampan
