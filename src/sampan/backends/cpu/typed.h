// What the kernels for every dtype share. Their loops are plain C++, laid out so that the compiler vectorises
// them for the baseline instruction set: masks and indices are bound by memory, not by arithmetic.
#pragma once

#include <cmath>
#include <type_traits>

#include "sampan/base/dtype.h"

namespace sampan::cpu {

// A bool is held as a byte, in which a feed may have any value.
template <class T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;

inline bool has_typed_loops(DType dtype) { return !is_half(dtype) && !is_complex(dtype); }

// As visit_dtype, but it tells bool from uint8.
template <class Action>
auto visit_typed(DType dtype, Action action) {
  return dtype == DType::kBool ? action(false) : visit_dtype(dtype, action);
}

// At -O2, GCC vectorises only loops of a known length, over arrays that are known to be apart.
constexpr int64_t kBlock = 16;

// output[i] = function(inputs[i]...)
template <class Out, class Function, class... In>
[[gnu::noinline]] void transform(Function function, int64_t count, Out* __restrict output,
                                 const In* __restrict... inputs) {
  int64_t i = 0;
  for (; i + kBlock <= count; i += kBlock) {
    for (int64_t j = 0; j < kBlock; ++j) output[i + j] = function(inputs[i + j]...);
  }
  for (; i < count; ++i) output[i] = function(inputs[i]...);
}

// The type in which sums and products of `T` wrap, as they do in Paddle.
template <class T>
using Wrapping = std::conditional_t<std::is_floating_point_v<T>, T,
                                    std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>>;

// Of bools, this is whether either is true.
struct Sum {
  template <class T>
  T operator()(T a, T b) const {
    if constexpr (std::is_same_v<T, bool>) return a | b;
    return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
  }
};

// Of bools, this is whether both are true.
struct Product {
  template <class T>
  T operator()(T a, T b) const {
    if constexpr (std::is_same_v<T, bool>) {
      return a & b;
    } else {
      return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
    }
  }
};

// Each keeps a NaN on either side.
struct Larger {
  template <class T>
  T operator()(T a, T b) const {
    return a < b || std::isnan(b) ? b : a;
  }
};

struct Smaller {
  template <class T>
  T operator()(T a, T b) const {
    return b < a || std::isnan(b) ? b : a;
  }
};

}  // namespace sampan::cpu
