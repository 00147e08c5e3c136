// What a drawing says about operators and variables, as plain text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sampan/program/program.h"

namespace sampan::core {

// Operators that look alike in a drawing.
struct OpFamily {
  std::string_view colour;
  // Its members adjust one tensor without changing its shape, so they are drawn under the operator that made
  // it.
  bool stacks = false;
};

OpFamily family_of(std::string_view op_type);

// Whether the operator's only job may be to make a constant, or to put a weight into shape.
bool may_prepare_constant(std::string_view op_type);

// The attributes that tell a reader most, such as "strides 2,2". Those at their usual values are left out.
std::vector<std::string> key_attributes(const OpDesc& op);

// "[?,16,48,96]", after the element type unless that is float32. Empty when the variable holds no tensor.
std::string type_caption(const VarDesc& var);
// "96" for a single number, else as in "[1,16,1,1] (reshape2)".
std::string constant_caption(const OpDesc& maker, const VarDesc& result);

}  // namespace sampan::core
