// The JSON programs of Paddle 3, translated into the operators and variables of a ProgramDesc.
#pragma once

#include <string>
#include <string_view>

#include "sampan/program/program.h"

namespace sampan {

// Inputs, outputs and parameters keep their names; any other value is named after its number in the file,
// as in "%12". An operation that no schema can express stays in the program under a type that has no
// schema, such as "pd_op.if", so that it is listed with all else that is unsupported.
Program parse_pir(std::string_view bytes);

// The program as Paddle 3.2 reads it, whichever format it came from. Parameters keep their names, so its
// weights file stays as it is. Throws an error that lists every cause when PIR cannot express the program.
std::string serialize_pir(const Program& program);

}  // namespace sampan
