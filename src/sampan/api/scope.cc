#include "sampan/api/scope.h"

#include <utility>

#include "sampan/base/error.h"
#include "sampan/program/sparse_table.h"

namespace sampan {

Scope::~Scope() { drop_kids(); }

std::shared_ptr<Scope> Scope::new_scope() {
  constexpr int kMaxDepth = 1000;  // Destruction recurses.
  if (depth_ == kMaxDepth) unimplemented("scopes are nested more than {} deep", kMaxDepth);
  const std::shared_ptr<Scope>& kid = kids_.emplace_back(std::make_shared<Scope>());
  kid->parent_ = this;
  kid->depth_ = depth_ + 1;
  return kid;
}

void Scope::drop_kids() {
  for (const std::shared_ptr<Scope>& kid : std::exchange(kids_, {})) kid->parent_ = nullptr;
}

std::shared_ptr<Variable> Scope::var(std::string_view name) {
  std::shared_ptr<Variable>& variable = variables_[std::string(name)];
  if (!variable) variable = std::make_shared<Variable>();
  return variable;
}

std::shared_ptr<Variable> Scope::find_var(std::string_view name) const {
  for (const Scope* scope = this; scope != nullptr; scope = scope->parent_) {
    if (const auto found = scope->variables_.find(name); found != scope->variables_.end())
      return found->second;
  }
  return nullptr;
}

std::vector<std::string> Scope::local_names() const {
  std::vector<std::string> names;
  names.reserve(variables_.size());
  for (const auto& [name, variable] : variables_) names.push_back(name);
  return names;
}

void Scope::erase(std::string_view name) { variables_.erase(std::string(name)); }

const Tensor* Scope::find_tensor(std::string_view name) const {
  const LodTensor* value = find_lod_tensor(name);
  return value != nullptr ? &value->tensor : nullptr;
}

const LodTensor* Scope::find_lod_tensor(std::string_view name) const {
  const std::shared_ptr<Variable> variable = find_var(name);
  const LodTensor* value = variable ? variable->get_if<LodTensor>() : nullptr;
  return value != nullptr && value->tensor.defined() ? value : nullptr;
}

const SelectedRows* Scope::find_selected_rows(std::string_view name) const {
  const std::shared_ptr<Variable> variable = find_var(name);
  const SelectedRows* table = variable ? variable->get_if<SelectedRows>() : nullptr;
  return table != nullptr && table->value.tensor.defined() ? table : nullptr;
}

void Scope::set_tensor(std::string_view name, Tensor tensor) {
  set_weights({{std::string(name), std::move(tensor)}});
}

Weights Scope::weights_of(const Program& program) const {
  Weights weights;
  for (const VarDesc* var : stored_variables(program)) {
    if (const Tensor* tensor = find_tensor(var->name)) weights.emplace(var->name, *tensor);
    if (const SelectedRows* table = find_selected_rows(var->name))
      put_table(weights, var->name, {table->rows, table->height, table->value.tensor});
  }
  return weights;
}

void Scope::set_weights(const Weights& weights) {
  NamedLodTensors dense;
  std::map<std::string_view, SparseTable> tables;
  for (const auto& [name, tensor] : weights) {
    if (std::optional<SparseTable> table = find_table(weights, name)) {
      require_room_for<SelectedRows>(name, "a SelectedRows");
      tables.emplace(name, *std::move(table));
    } else if (!is_part_of_table(weights, name)) {
      dense.emplace_back(name, LodTensor{tensor});
    }
  }
  set_lod_tensors(dense);
  for (auto& [name, table] : tables)
    found_or_new(name)->selected_rows() = {std::move(table.ids), table.height, {table.values}};
}

void Scope::set_lod_tensors(const NamedLodTensors& values) {
  for (const auto& [name, value] : values) require_room_for<LodTensor>(name, "a LoDTensor");
  for (const auto& [name, value] : values) found_or_new(name)->tensor() = value;
}

template <class Kind>
void Scope::require_room_for(std::string_view name, std::string_view kind) const {
  const std::shared_ptr<Variable> found = find_var(name);
  if (found && found->is_initialized() && found->get_if<Kind>() == nullptr)
    invalid("'{}' must be {}, but the scope has {} there", name, kind, found->kind_name());
}

std::shared_ptr<Variable> Scope::found_or_new(std::string_view name) {
  const std::shared_ptr<Variable> found = find_var(name);
  return found ? found : var(name);
}

}  // namespace sampan
