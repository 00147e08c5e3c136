#include "sampan/api/exchange.h"

#include <pthread.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "sampan/base/error.h"

namespace sampan {
namespace {

// One lock serves every exchange, so that a fork can hold it. It guards only the moving of pointers.
std::mutex& the_lock() {
  static std::mutex lock;
  [[maybe_unused]] static const int registered =
      pthread_atfork([] { lock.lock(); }, [] { lock.unlock(); }, [] { lock.unlock(); });
  return lock;
}

// Unlike a thread id, it is never reused, and its weak pointers expire when the thread ends.
const std::shared_ptr<char>& thread_token() {
  thread_local const auto token = std::make_shared<char>();
  return token;
}

}  // namespace

struct Exchange::Input {
  std::optional<Tensor> tensor;
  Lod lod;
  std::weak_ptr<Caller> writer;
  bool used = false;  // By any run.
};

struct Exchange::Result {
  std::vector<LodTensor> outputs;  // Empty until its run succeeds.
};

struct Exchange::Caller {
  std::weak_ptr<char> thread;
  std::vector<std::shared_ptr<Input>> inputs;  // The last that it put in, or null.
  std::shared_ptr<Result> result;              // Of the last run that it made, or fed.
  std::vector<bool> taken;                     // Of that result's outputs.

  bool has_fresh_input(size_t index) const { return inputs[index] && !inputs[index]->used; }
};

// Holds the lock on behalf of the calling thread. What it keeps or replaces is destroyed only after the
// lock is released, since a tensor's owner may want other locks, such as Python's.
class Exchange::Visit {
 public:
  explicit Visit(Exchange& exchange) : lock_(the_lock()) {
    for (std::shared_ptr<Caller>& caller : exchange.callers_) {
      const std::shared_ptr<char> thread = caller->thread.lock();
      if (thread == thread_token()) caller_ = caller;
      if (!thread) replace(caller, {});
    }
    std::erase(exchange.callers_, nullptr);
    if (caller_) return;
    caller_ = exchange.callers_.emplace_back(std::make_shared<Caller>(
        Caller{thread_token(), std::vector<std::shared_ptr<Input>>(exchange.newest_inputs_.size())}));
  }

  const std::shared_ptr<Caller>& caller() const { return caller_; }

  void keep(std::shared_ptr<void> object) { kept_.push_back(std::move(object)); }

  template <class T>
  void replace(std::shared_ptr<T>& slot, std::shared_ptr<T> value) {
    keep(slot);
    slot = std::move(value);
  }

 private:
  std::vector<std::shared_ptr<void>> kept_;
  std::scoped_lock<std::mutex> lock_;
  std::shared_ptr<Caller> caller_;
};

Exchange::Exchange(Model model) : model_(std::move(model)), newest_inputs_(model_.inputs().size()) {}
Exchange::~Exchange() = default;

void Exchange::put_input(size_t index, Tensor tensor) {
  put(index, {.tensor = std::move(tensor)},
      [](Input& input, const Input& before) { input.lod = before.lod; });
}

void Exchange::put_lod(size_t index, Lod lod) {
  put(index, {.lod = std::move(lod)},
      [](Input& input, const Input& before) { input.tensor = before.tensor; });
}

void Exchange::put(size_t index, Input input, const std::function<void(Input&, const Input&)>& complete) {
  const auto shared = std::make_shared<Input>(std::move(input));
  Visit visit(*this);
  std::shared_ptr<Input>& own = visit.caller()->inputs[index];
  if (const std::shared_ptr<Input>& before = own ? own : newest_inputs_[index]) complete(*shared, *before);
  shared->writer = visit.caller();
  visit.replace(own, shared);
  visit.replace(newest_inputs_[index], shared);
}

std::optional<Tensor> Exchange::peek_input(size_t index) {
  const Visit visit(*this);
  const std::shared_ptr<Input>& input = input_for(*visit.caller(), index);
  return input ? input->tensor : std::nullopt;
}

Lod Exchange::input_lod(size_t index) {
  const Visit visit(*this);
  const std::shared_ptr<Input>& input = input_for(*visit.caller(), index);
  return input ? input->lod : Lod();
}

void Exchange::run() {
  const auto result = std::make_shared<Result>();
  std::vector<LodTensor> outputs = model_.run_with_lod(begin_run(result));
  Visit visit(*this);
  result->outputs = std::move(outputs);
  visit.replace(newest_result_, result);
}

std::optional<Tensor> Exchange::peek_output(size_t index) {
  const Visit visit(*this);
  const LodTensor* output = output_for(*visit.caller(), index);
  return output != nullptr ? std::optional(output->tensor) : std::nullopt;
}

Lod Exchange::output_lod(size_t index) {
  const Visit visit(*this);
  const LodTensor* output = output_for(*visit.caller(), index);
  return output != nullptr ? output->lod : Lod();
}

std::optional<Tensor> Exchange::take_output(size_t index) {
  const Visit visit(*this);
  Caller& caller = *visit.caller();
  const LodTensor* output = output_for(caller, index);
  if (output == nullptr) return std::nullopt;
  if (!caller.result) return output->tensor;
  if (caller.taken[index] && caller.result != newest_result_) {
    fail(ErrorKind::kPreconditionNotMet,
         "this thread has already read its output '{}', and another thread has run the predictor since: read "
         "each result on the thread that fed or ran it, or give each thread a clone()",
         model_.outputs()[index].name);
  }
  caller.taken[index] = true;
  return output->tensor;
}

const std::shared_ptr<Exchange::Input>& Exchange::input_for(const Caller& caller, size_t index) const {
  return caller.has_fresh_input(index) ? caller.inputs[index] : newest_inputs_[index];
}

const LodTensor* Exchange::output_for(const Caller& caller, size_t index) const {
  const std::shared_ptr<Result>& result = caller.result ? caller.result : newest_result_;
  return result && !result->outputs.empty() ? &result->outputs[index] : nullptr;
}

NamedLodTensors Exchange::begin_run(const std::shared_ptr<Result>& result) {
  Visit visit(*this);
  const auto promise_result = [&](Caller& reader) {
    visit.replace(reader.result, result);
    reader.taken.assign(model_.outputs().size(), false);
  };
  Caller& caller = *visit.caller();
  promise_result(caller);  // First, so that a run that fails leaves no older result to be read.

  const bool feeds_itself =
      std::ranges::any_of(caller.inputs, [](const auto& own) { return own && !own->used; });
  NamedLodTensors feeds;
  for (size_t index = 0; index < newest_inputs_.size(); ++index) {
    const std::string& name = model_.inputs()[index].name;
    const Input* input = input_for(caller, index).get();
    if (input == nullptr || !input->tensor || !input->tensor->defined()) {
      fail(ErrorKind::kPreconditionNotMet, "input '{}' has no data: call copy_from_cpu on its handle first",
           name);
    }
    // Another thread's value in place of the caller's own is a handover only if it is a whole, new request.
    const bool overwritten = caller.inputs[index] && caller.inputs[index].get() != input;
    if (overwritten && (input->used || feeds_itself)) {
      fail(ErrorKind::kPreconditionNotMet,
           "another thread has replaced this thread's input '{}': copy every input in before each run, or "
           "give "
           "each thread a clone()",
           name);
    }
    feeds.emplace_back(name, LodTensor{*input->tensor, input->lod});
  }

  for (size_t index = 0; index < newest_inputs_.size(); ++index) {
    const std::shared_ptr<Input> input = input_for(caller, index);
    if (std::exchange(input->used, true) || feeds_itself) continue;
    // A handover: the caller's own older input is superseded, and the writer may read the result too.
    visit.replace(caller.inputs[index], {});
    if (const std::shared_ptr<Caller> writer = input->writer.lock()) {
      visit.keep(writer);
      promise_result(*writer);
    }
  }
  return feeds;
}

}  // namespace sampan
