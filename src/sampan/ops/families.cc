// The files that define operators. Each is called by name: a static library drops static initialisers.
#include "sampan/ops/schema.h"

namespace sampan {

namespace detection {
void define_anchor_operators(OpRegistry& ops);
void define_box_operators(OpRegistry& ops);
void define_region_operators(OpRegistry& ops);
void define_suppression_operators(OpRegistry& ops);
}  // namespace detection

void define_activations(OpRegistry& ops);
void define_arithmetic(OpRegistry& ops);
void define_control_flow(OpRegistry& ops);
void define_creation(OpRegistry& ops);
void define_images(OpRegistry& ops);
void define_manipulation(OpRegistry& ops);
void define_matrices(OpRegistry& ops);
void define_normalization(OpRegistry& ops);
void define_reductions(OpRegistry& ops);
void define_tensor_arrays(OpRegistry& ops);

void OpRegistry::define_families() {
  detection::define_anchor_operators(*this);
  detection::define_box_operators(*this);
  detection::define_region_operators(*this);
  detection::define_suppression_operators(*this);
  define_activations(*this);
  define_arithmetic(*this);
  define_control_flow(*this);
  define_creation(*this);
  define_images(*this);
  define_manipulation(*this);
  define_matrices(*this);
  define_normalization(*this);
  define_reductions(*this);
  define_tensor_arrays(*this);
}

}  // namespace sampan
