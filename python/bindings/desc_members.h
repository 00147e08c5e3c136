// The members that several of the desc classes have in common.
#pragma once

#include <functional>
#include <string>

#include "bindings.h"
#include "handles.h"

namespace sampan::python {

constexpr const char* kEqualsSignature = "def __eq__(self, other: object, /) -> bool";

inline nb::bytes to_bytes(const std::string& bytes) { return nb::bytes(bytes.data(), bytes.size()); }

// Each look-up makes a new Python object, so `==` and `hash` do what `is` does for Paddle's. `identity` gives
// the address of a handle's target, even of one that has been removed.
template <class Handle, class Identity>
void bind_identity(nb::class_<Handle>& type, Identity identity) {
  type.def(
          "__eq__",
          [=](const Handle& self, const Handle& other) { return identity(self) == identity(other); },
          nb::is_operator(), nb::sig(kEqualsSignature))
      .def("__hash__", [=](const Handle& self) { return std::hash<const void*>()(identity(self)); });
}

template <class Handle>
void bind_ids(nb::class_<Handle>& type) {
  type.def("id", [](const Handle& self) { return self.get().ids.own; })
      .def("original_id", [](const Handle& self) { return self.get().ids.original; })
      .def("set_original_id", [](const Handle& self, uint64_t id) { self.get().ids.original = id; });
}

}  // namespace sampan::python
