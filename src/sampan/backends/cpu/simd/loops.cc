// Compiles the leaf loops once for each instruction set. Highway marks each function with its target, so
// nothing that other files share is ever built for a processor that the user may not have.
#include "sampan/backends/cpu/loops.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>

// SVE's vectors cannot form arrays, and the other two would only repeat their neighbours.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#define HWY_COMPILE_ALL_ATTAINABLE
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sampan/backends/cpu/simd/loops.cc"
#include <hwy/foreach_target.h>
// Highway's other headers must follow that one.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sampan::cpu::HWY_NAMESPACE {
namespace {

#include "sampan/backends/cpu/simd/vectors-inl.h"
// Each of the rest builds on that one alone.
#include "sampan/backends/cpu/simd/depthwise-inl.h"
#include "sampan/backends/cpu/simd/halves-inl.h"
#include "sampan/backends/cpu/simd/images-inl.h"
#include "sampan/backends/cpu/simd/maps-inl.h"
#include "sampan/backends/cpu/simd/movement-inl.h"
#include "sampan/backends/cpu/simd/product-inl.h"
#include "sampan/backends/cpu/simd/reductions-inl.h"
#include "sampan/backends/cpu/simd/winograd-inl.h"
// This builds on the maps too.
#include "sampan/backends/cpu/simd/activations-inl.h"

constexpr Loops kLoops{
    .name = HWY_TARGET == HWY_AVX3   ? "avx512"
            : HWY_TARGET == HWY_AVX2 ? "avx2"
            : HWY_TARGET == HWY_SSE4 ? "sse4"
                                     : "baseline",
    .lanes = kLanes,
    .panel_width = kPanelVectors * kLanes,
    .tile_rows = kTileRows,
    .multiply_panel = multiply_panel,
    .depthwise = depthwise_loop,
    .winograd_input = winograd_input,
    .winograd_output = winograd_output,
    .reduce_box = reduce_box,
    .reduce_run = reduce_run,
    .softmax = softmax,
    .normalize = normalize,
    .copy_runs = copy_runs,
    .resize_nearest = resize_nearest,
    .resize_linear = resize_linear,
    .weighted_sum = weighted_sum,
    .find_maxima = find_maxima,
    .transpose = transpose_plane,
    .widen = widen,
    .narrow = narrow,
    .map = map_loop,
};

}  // namespace
}  // namespace sampan::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sampan::cpu {

std::vector<const Loops*> supported_loops() {
  std::vector<const Loops*> supported;
#if HWY_ARCH_X86
  const bool sse4 = __builtin_cpu_supports("sse4.2");
  const bool avx2 =
      __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512bw");
  if (avx512) supported.push_back(&N_AVX3::kLoops);
  if (avx2) supported.push_back(&N_AVX2::kLoops);
  if (sse4) supported.push_back(&N_SSE4::kLoops);
#endif
  supported.push_back(&HWY_STATIC_DISPATCH(kLoops));
  return supported;
}

}  // namespace sampan::cpu
#endif
