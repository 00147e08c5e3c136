// Runs programs that may be edited between runs, on weights that may be too.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sampan/api/model.h"
#include "sampan/api/place.h"
#include "sampan/api/scope.h"

namespace sampan {

struct RunOptions {
  // Skips the operators that no fetch needs even if they write persistable variables.
  bool only_fetches = false;
  // Callers that share an executor, a program or a scope between threads hold a lock around `run`. This is
  // given the part that needs none, and must call it. A run that both reads and writes a variable of the
  // scope has no such part, so that no update is lost.
  std::function<void(const std::function<void()>&)> unlocked;
};

class Executor {
 public:
  static constexpr size_t kMaxPlans = 8;

  explicit Executor(Place place = {}) { require_available(place); }

  // Computes `fetches` from `feeds` and the scope's persistable variables. Both may be any variables of
  // block 0, whatever `feed` and `fetch` operators it has. The persistable variables that the program writes
  // are stored last, so a run that throws leaves the scope as it was.
  std::vector<Tensor> run(const Program& program, Scope& scope, const NamedTensors& feeds,
                          std::span<const std::string> fetches, const RunOptions& options = {});
  // A feed may have any number of levels, whatever its variable declares.
  std::vector<LodTensor> run_with_lod(const Program& program, Scope& scope, const NamedLodTensors& feeds,
                                      std::span<const std::string> fetches, const RunOptions& options = {});

  // Frees the compiled plans, and the weights that they hold.
  void clear() { plans_.clear(); }
  size_t plan_count() const { return plans_.size(); }
  int64_t compilations() const { return compilations_; }

 private:
  struct Request;
  struct Compiled;

  std::shared_ptr<const Compiled> plan_for(const Program& program, const Scope& scope, Request request);

  std::vector<std::shared_ptr<const Compiled>> plans_;  // The one used last comes first.
  int64_t compilations_ = 0;
};

}  // namespace sampan
