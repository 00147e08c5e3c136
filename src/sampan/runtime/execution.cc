#include "sampan/runtime/execution.h"

#include <algorithm>
#include <chrono>
#include <cstring>

#include "sampan/base/cpu.h"
#include "sampan/base/error.h"
#include "sampan/base/flags.h"
#include "sampan/base/thread_pool.h"
#include "sampan/runtime/diagnostics.h"

namespace sampan {
namespace {

using Kind = Plan::Storage::Kind;

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

Execution::Execution(const Plan& plan)
    : plan_(plan),
      shapes_(plan),
      schedule_(plan, shapes_),
      recyclers_(plan.outputs.size()),
      addresses_(plan.storages.size()),
      workers_(plan.threads) {}

void Execution::bind(std::span<const int64_t> symbols) {
  const bool checks = flags().check_nan_inf.enabled();
  if (bound_ && checks == checks_results_ && std::ranges::equal(symbols, shapes_.symbols())) return;
  checks_results_ = checks;
  bound_ = false;
  shapes_.bind(symbols);
  schedule_.make(!checks);  // Only a whole result can be checked.
  place_temporaries();
  bound_ = true;
}

void Execution::place_temporaries() {
  blocks_.clear();
  for (const Plan::Storage& storage : plan_.storages) {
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
std::vector<Tensor> Execution::locate_storages(std::span<const Tensor> inputs) {
  const int64_t need = temporary_bytes_ + schedule_.worker_bytes() * plan_.threads;
  arena_.reserve(need);
  arena_.poison();
  arena_needs_.record(need);

  std::vector<Tensor> results;
  results.reserve(plan_.outputs.size());
  for (const int slot : plan_.outputs) {
    const View& view = shapes_.view(slot);
    results.emplace_back(view.dtype, Ints(view.shape.begin(), view.shape.end()),
                         recyclers_[results.size()].allocate(shapes_.bytes(slot)));
  }
  for (size_t i = 0; i < plan_.storages.size(); ++i) {
    const Plan::Storage& storage = plan_.storages[i];
    switch (storage.kind) {
      case Kind::kInput: addresses_[i] = inputs[storage.index].data(); break;
      case Kind::kConstant: addresses_[i] = plan_.constants[storage.index].data(); break;
      case Kind::kOutput: addresses_[i] = results[storage.index].data(); break;
      case Kind::kTemporary: addresses_[i] = arena_.data() + blocks_[i].offset; break;
    }
  }
  return results;
}

std::vector<Tensor> Execution::run(std::span<const Tensor> inputs, std::vector<StepProfile>* profile) {
  SAMPAN_ASSERT(bound_ && inputs.size() == plan_.inputs.size());
  std::vector<Tensor> results = locate_storages(inputs);

  const bool prints =
      flags().benchmark.enabled() && !plan_.inputs.empty();  // Not while constants are folded.
  if (profile != nullptr || prints) {
    std::vector<StepProfile> steps = run_timed();
    if (prints) print_times(steps);
    if (profile != nullptr) *profile = std::move(steps);
  } else {
    for (const Schedule::Stage& stage : schedule_.stages()) run_stage(stage, false);
  }

  for (size_t i = 0; i < results.size(); ++i) {
    const std::byte* source = addresses_[plan_.slots[plan_.outputs[i]].storage];
    if (source != results[i].data()) std::copy_n(source, results[i].bytes(), results[i].data());
  }
  if (flags().use_system_allocator.enabled()) arena_ = Buffer();
  return results;
}

std::vector<StepProfile> Execution::run_timed() {
  for (Worker& worker : workers_) worker.seconds.assign(plan_.steps.size(), 0);
  std::vector<double> times{now()};
  for (const Schedule::Stage& stage : schedule_.stages()) {
    run_stage(stage, true);
    times.push_back(now());
  }
  std::vector<StepProfile> profile;
  for (size_t i = 0; i + 1 < times.size(); ++i)
    report(schedule_.stages()[i], times[i] - times[0], times[i + 1] - times[0], profile);
  return profile;
}

void Execution::run_stage(const Schedule::Stage& stage, bool timed) {
  const auto task = [&](int64_t index, int worker) { run_task(stage.tasks.begin + index, worker, timed); };
  parallel_for(stage.tasks.size(), plan_.threads, std::ref(task));
  if (checks_results_) check_results(static_cast<int>(stage.steps.begin));
}

void Execution::check_results(int step) const {
  for (const int slot : plan_.steps[step].outputs) {
    View result = shapes_.view(slot);
    result.data = addresses_[plan_.slots[slot].storage];
    try {
      require_finite(result);
    } catch (const Error& error) {
      throw shapes_.blame(error, plan_.steps[step].origin.get());
    }
  }
}

void Execution::run_task(int64_t task, int worker, bool timed) {
  const FlushDenormals flush;
  std::byte* const memory = arena_.data() + temporary_bytes_ + worker * schedule_.worker_bytes();
  std::vector<View>& operands = workers_[worker].operands;
  const auto add_operand = [&](int slot) {
    View& view = operands.emplace_back(shapes_.view(slot));
    const int source = plan_.storage_of(slot).first_step;
    view.ring = source < 0 ? 0 : schedule_.ring(source).rows;
    view.data =
        view.ring > 0 ? memory + schedule_.ring(source).offset : addresses_[plan_.slots[slot].storage];
  };

  for (const Schedule::Call& call : schedule_.calls(task)) {
    const Plan::Step& step = plan_.steps[call.step];
    operands.clear();
    std::ranges::for_each(step.inputs, add_operand);
    std::ranges::for_each(step.outputs, add_operand);
    Args args = shapes_.args(call.step);
    args.inputs = std::span(operands).first(step.inputs.size());
    args.outputs = std::span(operands).last(step.outputs.size());
    args.scratch = memory;

    const double start = timed ? now() : 0;
    try {
      step.kernel->run(args, call.tile);
    } catch (const Error& error) {
      throw shapes_.blame(error, step.origin.get());
    }
    if (timed) workers_[worker].seconds[call.step] += now() - start;
  }
}

void Execution::report(const Schedule::Stage& stage, double start, double end,
                       std::vector<StepProfile>& profile) const {
  double busy = 0;
  for (auto index = static_cast<int>(stage.steps.begin); index < stage.steps.end; ++index) {
    const Plan::Step& step = plan_.steps[index];
    const std::span<const int64_t> shape = shapes_.view(step.outputs[0]).shape;
    StepProfile& row = profile.emplace_back(
        StepProfile{step.name, std::string(step.library), step.origin ? step.origin->label : "",
                    Ints(shape.begin(), shape.end()),
                    static_cast<double>(evaluate(step.flops, shapes_.symbols()).value_or(0)),
                    shapes_.work(index).weight_bytes});
    row.streamed = schedule_.ring(index).rows > 0;
    for (const int slot : step.inputs) row.bytes += shapes_.bytes(slot);
    for (const int slot : step.outputs) row.bytes += shapes_.bytes(slot);
    for (const Worker& worker : workers_) row.duration += worker.seconds[index];
    busy += row.duration;
  }
  const double scale = busy > 0 ? (end - start) / busy : 0;
  for (StepProfile& row : std::span(profile).last(stage.steps.size())) {
    row.start = start;
    row.duration *= scale;
    start += row.duration;
  }
}

void Execution::shrink() {
  if (arena_needs_.is_excessive(arena_)) arena_ = Buffer();
  std::ranges::for_each(recyclers_, &Recycler::shrink);
}

std::vector<Tensor> evaluate(const Graph& graph, const KernelRegistry& kernels) {
  const Plan plan(graph, {kernels});
  Execution execution(plan);
  execution.bind({});
  return execution.run({});
}

}  // namespace sampan
