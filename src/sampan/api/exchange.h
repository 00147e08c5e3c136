// Where a Predictor's inputs wait for a run, and its results wait to be read.
//
// Paddle keeps one value for each, so threads that share a predictor overwrite one another's. Here a thread
// runs on what it put in and reads what its run produced. A thread with nothing of its own takes the newest
// values, as in Paddle, which lets one thread copy in and another run. Where a call could mean either, it
// throws rather than hand out another thread's data.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "sampan/api/model.h"

namespace sampan {

// Every member may be called from many threads at once, and in the child of a fork.
class Exchange {
 public:
  explicit Exchange(Model model);
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange();

  const Model& model() const { return model_; }

  // An undefined tensor announces a shape, and cannot be run on.
  void put_input(size_t index, Tensor tensor);
  // An input keeps its LoD when it gets another tensor, and the reverse.
  void put_lod(size_t index, Lod lod);
  // What a run on this thread would take. Empty when nothing has been put in.
  std::optional<Tensor> peek_input(size_t index);
  Lod input_lod(size_t index);

  void run();

  // Empty when there is no result: before the first run, or after one that failed.
  std::optional<Tensor> peek_output(size_t index);
  // The same, and notes that this thread has had it.
  std::optional<Tensor> take_output(size_t index);
  Lod output_lod(size_t index);

 private:
  struct Input;
  struct Result;
  struct Caller;
  class Visit;

  const std::shared_ptr<Input>& input_for(const Caller& caller, size_t index) const;
  const LodTensor* output_for(const Caller& caller, size_t index) const;
  // Puts in `input`, once `complete` has given it the rest from the value that it follows.
  void put(size_t index, Input input, const std::function<void(Input&, const Input& before)>& complete);
  NamedLodTensors begin_run(const std::shared_ptr<Result>& result);

  Model model_;
  std::vector<std::shared_ptr<Caller>> callers_;
  std::vector<std::shared_ptr<Input>> newest_inputs_;
  std::shared_ptr<Result> newest_result_;
};

}  // namespace sampan
