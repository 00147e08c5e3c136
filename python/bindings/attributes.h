// Attributes to and from Python values, by the rules of `OpDesc._set_attr` and `OpDesc.attr`.
#pragma once

#include <optional>
#include <string>

#include "bindings.h"
#include "handles.h"
#include "sampan/program/scalar.h"

namespace sampan::python {

// core.Scalar
struct ScalarBox {
  TypedScalar value;
};

// The type follows from the value. Where a value could be of several, as an empty list can, `declared`
// decides: it is the type that the operator's schema or an earlier value gives. Raises TypeError for a value
// that no attribute can hold. May run Python code.
Attribute to_attribute(std::string name, nb::handle value, std::optional<AttrType> declared = std::nullopt);

// Blocks and variables come as handles, looked up from `block`; without one, as indices and names.
nb::object to_python(const Attribute& attribute, const std::optional<BlockHandle>& block = std::nullopt);

}  // namespace sampan::python
