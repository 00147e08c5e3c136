// What operators' definitions say about the descs of a program: the types of its variables, and the
// attributes that an operator must have. Types come from running the lowerings on symbolic values, so no
// operator has a shape rule of its own.
#pragma once

#include "sampan/program/program.h"

namespace sampan {

// Sets the shapes and LoD levels of `op`'s outputs from the declared types of its inputs, with -1 for each
// size that is not a constant. Names are looked up from `block` outwards; `op` need not be in it. Throws, and
// changes nothing, when the operator is unknown, a variable is missing or the inputs do not fit.
void infer_shape(Program& program, int block, const OpDesc& op);

// Likewise sets the kinds and element types of the outputs.
void infer_var_type(Program& program, int block, const OpDesc& op);

// Gives absent attributes their defaults, and the others the types that the operator declares. Attributes
// that it does not declare stay. Throws, and changes nothing, when the operator is unknown, or an attribute
// is missing or cannot be converted.
void check_attrs(OpDesc& op);

// Infers the types of all variables that operators write, from those of the inputs and parameters. Unlike
// `infer_shape`, it follows computed shapes through any number of operators. The outputs of an operator
// that is unknown or unsupported keep their declared types. Throws, and changes nothing, when an operator's
// inputs do not fit.
void infer_types(Program& program);

}  // namespace sampan
