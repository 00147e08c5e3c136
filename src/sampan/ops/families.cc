// The files that define operators. Each is called by name: a static library drops static initialisers.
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
void define_tensor_arrays(OpRegistry& ops);

void OpRegistry::define_families() {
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
