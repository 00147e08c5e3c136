// The files that define operators. Each is called by name: a static library drops static initialisers.
#pragma once

#include "sampan/ops/schema.h"

namespace sampan {

void define_activations(OpRegistry& ops);
void define_arithmetic(OpRegistry& ops);
void define_control_flow(OpRegistry& ops);
void define_creation(OpRegistry& ops);
void define_images(OpRegistry& ops);
void define_manipulation(OpRegistry& ops);
void define_matrices(OpRegistry& ops);
void define_normalization(OpRegistry& ops);
void define_reductions(OpRegistry& ops);

inline void define_all_families(OpRegistry& ops) {
  for (const auto define :
       {define_activations, define_arithmetic, define_control_flow, define_creation, define_images,
        define_manipulation, define_matrices, define_normalization, define_reductions}) {
    define(ops);
  }
}

}  // namespace sampan
