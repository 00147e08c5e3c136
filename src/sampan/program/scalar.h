// The values of attributes of the types kScalar and kScalars, which keep their own kind.
#pragma once

#include <complex>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "sampan/program/program.h"

namespace sampan {

// In the order of ScalarKind.
using TypedScalar = std::variant<bool, int64_t, double, std::complex<double>>;

Attribute scalar_attribute(std::string name, TypedScalar scalar);
Attribute scalars_attribute(std::string name, std::span<const TypedScalar> scalars);
// Throws when the attribute's value and kinds disagree.
std::vector<TypedScalar> scalars_of(const Attribute& attribute);

}  // namespace sampan
