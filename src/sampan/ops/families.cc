// The files that define operators. Each is called by name: a static library drops static initialisers.
#include "sampan/ops/schema.h"

namespace sampan {
namespace numerics {

void define_activations(OpRegistry& ops);
void define_arithmetic(OpRegistry& ops);
void define_einsum(OpRegistry& ops);
void define_functions(OpRegistry& ops);
void define_linear_algebra(OpRegistry& ops);
void define_logic(OpRegistry& ops);
void define_losses(OpRegistry& ops);
void define_matrices(OpRegistry& ops);
void define_norms(OpRegistry& ops);
void define_random(OpRegistry& ops);
void define_reductions(OpRegistry& ops);

}  // namespace numerics

namespace detection {
void define_anchor_operators(OpRegistry& ops);
void define_box_operators(OpRegistry& ops);
void define_region_operators(OpRegistry& ops);
void define_suppression_operators(OpRegistry& ops);
}  // namespace detection

namespace sequences {
void define_labelling(OpRegistry& ops);
void define_pooling(OpRegistry& ops);
void define_rearranging(OpRegistry& ops);
void define_recurrent(OpRegistry& ops);
}  // namespace sequences

// Under indexing/
void define_counting(OpRegistry& ops);
void define_diagonals(OpRegistry& ops);
void define_gathers(OpRegistry& ops);
void define_ordering(OpRegistry& ops);
void define_pads(OpRegistry& ops);
void define_ranges(OpRegistry& ops);
void define_repetition(OpRegistry& ops);
void define_scatters(OpRegistry& ops);
void define_slices(OpRegistry& ops);

void define_complex(OpRegistry& ops);
void define_control_flow(OpRegistry& ops);
void define_convolution(OpRegistry& ops);
void define_creation(OpRegistry& ops);
void define_feature_norms(OpRegistry& ops);
void define_fused_layers(OpRegistry& ops);
void define_fused_transformers(OpRegistry& ops);
void define_interpolation(OpRegistry& ops);
void define_manipulation(OpRegistry& ops);
void define_normalization(OpRegistry& ops);
void define_pixels(OpRegistry& ops);
void define_pooling(OpRegistry& ops);
void define_printing(OpRegistry& ops);
void define_quantization(OpRegistry& ops);
void define_sampling(OpRegistry& ops);
void define_tensor_arrays(OpRegistry& ops);
void define_signals(OpRegistry& ops);

void OpRegistry::define_families() {
  numerics::define_activations(*this);
  numerics::define_arithmetic(*this);
  numerics::define_einsum(*this);
  numerics::define_functions(*this);
  numerics::define_linear_algebra(*this);
  numerics::define_logic(*this);
  numerics::define_losses(*this);
  numerics::define_matrices(*this);
  numerics::define_norms(*this);
  numerics::define_random(*this);
  numerics::define_reductions(*this);

  detection::define_anchor_operators(*this);
  detection::define_box_operators(*this);
  detection::define_region_operators(*this);
  detection::define_suppression_operators(*this);
  define_complex(*this);
  define_control_flow(*this);
  define_convolution(*this);
  define_creation(*this);
  define_feature_norms(*this);
  define_fused_layers(*this);
  define_fused_transformers(*this);
  define_counting(*this);
  define_diagonals(*this);
  define_gathers(*this);
  define_ordering(*this);
  define_pads(*this);
  define_ranges(*this);
  define_repetition(*this);
  define_scatters(*this);
  define_slices(*this);
  define_interpolation(*this);
  define_manipulation(*this);
  define_normalization(*this);
  define_pixels(*this);
  define_pooling(*this);
  define_printing(*this);
  define_quantization(*this);
  define_sampling(*this);
  sequences::define_labelling(*this);
  sequences::define_pooling(*this);
  sequences::define_rearranging(*this);
  sequences::define_recurrent(*this);
  define_signals(*this);
  define_tensor_arrays(*this);
}

}  // namespace sampan
