// How passes reach the values of weights.
#pragma once

#include <memory>
#include <string>

#include "sampan/program/program.h"

namespace sampan::core {

class WeightStore {
 public:
  WeightStore() = default;
  WeightStore(const WeightStore&) = delete;
  WeightStore& operator=(const WeightStore&) = delete;
  virtual ~WeightStore() = default;

  // Null when absent. The elements must not be written.
  virtual const Tensor* find(const std::string& name) const = 0;
  virtual void put(const std::string& name, Tensor value) = 0;
};

// A store whose changes are held back until `commit`.
class StagedWeights {
 public:
  // Without a store, nothing is found and nothing can be put.
  explicit StagedWeights(std::shared_ptr<WeightStore> store) : store_(std::move(store)) {}

  bool has_store() const { return store_ != nullptr; }
  // Null when absent. The elements must not be written.
  const Tensor* find(const std::string& name) const;
  void put(const std::string& name, Tensor value);
  // Takes back a `put`, if there was one. What the store had is never removed: other programs may use it.
  void discard(const std::string& name) { staged_.erase(name); }
  void commit();

 private:
  std::shared_ptr<WeightStore> store_;
  Weights staged_;
};

}  // namespace sampan::core
