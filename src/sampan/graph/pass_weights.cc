#include "sampan/graph/pass_weights.h"

#include <utility>

#include "sampan/base/error.h"
#include "sampan/graph/pass.h"

namespace sampan::core {

const Tensor* StagedWeights::find(const std::string& name) const {
  if (const auto found = staged_.find(name); found != staged_.end()) return &found->second;
  return store_ ? store_->find(name) : nullptr;
}

void StagedWeights::put(const std::string& name, Tensor value) {
  if (!store_)
    invalid("the weight '{}' has nowhere to go: give a scope as the attribute '{}'", name, kParamScope);
  staged_.insert_or_assign(name, std::move(value));
}

void StagedWeights::commit() {
  for (auto& [name, value] : std::exchange(staged_, {})) store_->put(name, std::move(value));
}

}  // namespace sampan::core
