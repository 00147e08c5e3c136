// Values by name, kept between runs. Like a program, a scope is not for several threads to change at once.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sampan/api/variable.h"
#include "sampan/program/program.h"

namespace sampan {

// Variables and kids are shared, so one that is held stays usable after `erase` or `drop_kids`.
class Scope {
 public:
  Scope() = default;
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope();

  // A kid, which sees this scope's variables until it is dropped or this scope ends.
  std::shared_ptr<Scope> new_scope();
  const std::vector<std::shared_ptr<Scope>>& kids() const { return kids_; }
  void drop_kids();

  // This scope's own variable, which is created if need be.
  std::shared_ptr<Variable> var(std::string_view name);
  // Looks here and then in the ancestors. Null when absent.
  std::shared_ptr<Variable> find_var(std::string_view name) const;
  // Of this scope's own variables. The names are sorted, and an absent one is not an error.
  std::vector<std::string> local_names() const;
  void erase(std::string_view name);

  // Null unless `find_var` gives a dense tensor that has been set. Its elements must not be written.
  const Tensor* find_tensor(std::string_view name) const;
  const LodTensor* find_lod_tensor(std::string_view name) const;
  // Gives the variable that `find_var` finds, or else a new one here, these elements and no LoD.
  void set_tensor(std::string_view name, Tensor tensor);

  // Null unless `find_var` gives a SelectedRows whose values have been set.
  const SelectedRows* find_selected_rows(std::string_view name) const;

  // The values that it has for the program's persistable variables.
  Weights weights_of(const Program& program) const;
  // Sets all of them or, if one is a variable of another kind, throws and sets none.
  void set_weights(const Weights& weights);
  void set_lod_tensors(const NamedLodTensors& values);

 private:
  template <class Kind>
  void require_room_for(std::string_view name, std::string_view kind) const;
  std::shared_ptr<Variable> found_or_new(std::string_view name);

  Scope* parent_ = nullptr;
  int depth_ = 0;
  std::vector<std::shared_ptr<Scope>> kids_;
  std::map<std::string, std::shared_ptr<Variable>, std::less<>> variables_;
};

}  // namespace sampan
