// The passes over programs that come with Sampan. They write standard operators only, and leave alone those
// that Sampan does not know.
#pragma once

#include "sampan/graph/pass.h"
#include "sampan/passes/optimize.h"

namespace sampan::core {

void define_batch_norm_folding(PassRegistry& passes);
// `evaluate` runs the operators whose inputs are constants.
void define_constant_folding(PassRegistry& passes, Evaluator evaluate);
// Dropout, identities, common subexpressions, dead code and call stacks.
void define_cleaning(PassRegistry& passes);
void define_pruning(PassRegistry& passes);
void define_shape_fixing(PassRegistry& passes);

}  // namespace sampan::core
