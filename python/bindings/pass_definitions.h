// What the bindings of passes and of the rewriter share.
#pragma once

#include <functional>
#include <string>

#include "bindings.h"
#include "graph_handles.h"
#include "sampan/graph/pass.h"

namespace sampan::python {

// A view of something that lasts only for one call into Python, which may keep the view for longer.
template <class T>
class Lent {
 public:
  explicit Lent(T& target) : target_(std::make_shared<T*>(&target)) {}

  T& get() const {
    if (*target_ == nullptr)
      fail(ErrorKind::kPreconditionNotMet, "this object was only valid while its pass used it");
    return **target_;
  }

  // Calls `function(handle)`, where `handle` holds a copy of this view, and ends the loan.
  template <class Handle>
  nb::object lend_to(const nb::callable& function, Handle handle) const {
    const std::unique_ptr<T*, void (*)(T**)> loan(target_.get(), [](T** target) { *target = nullptr; });
    return function(std::move(handle));
  }

 private:
  std::shared_ptr<T*> target_;
};

nb::dict to_python(const core::PassAttributes& attributes);

// A copy of the elements, which nothing else can write.
Tensor owned_tensor(nb::handle array, std::string_view name);
nb::object copy_as_numpy(const Tensor& tensor);

// Makes `definition.run` call `run`, and names the pass in any exception that Python raises meanwhile.
void run_in_python(core::PassDefinition& definition,
                   std::function<void(core::PassContext&, const GraphHandle&)> run);

}  // namespace sampan::python
