// The JSON programs of Paddle 3, translated into the operators and variables of a ProgramDesc.
#pragma once

#include <string_view>

#include "sampan/program/program.h"

namespace sampan {

// Inputs, outputs and parameters keep their names; any other value is named after its number in the file,
// as in "%12". An operation that no schema can express stays in the program under a type that has no
// schema, such as "pd_op.if", so that it is listed with all else that is unsupported.
Program parse_pir(std::string_view bytes);

}  // namespace sampan
