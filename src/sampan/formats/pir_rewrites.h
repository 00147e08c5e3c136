// Legacy operators and attributes that PIR lacks, in terms of those that it has.
#pragma once

#include <set>
#include <string>

#include "sampan/program/program.h"

namespace sampan::pir {

// Why a program cannot be written, one line for each cause.
using Causes = std::set<std::string>;

// The same computation, with each known operator in a form that one of its spellings covers, and with all
// of its attributes and results. New variables are not declared. What cannot be rewritten stays as it is.
Program in_pir_terms(const Program& program, Causes& causes);

}  // namespace sampan::pir
