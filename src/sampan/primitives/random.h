#pragma once

#include "sampan/ir/graph.h"

namespace sampan {

// Uniform float32 in [0, 1), drawn as Paddle's CPU generator draws them. Seed 0 is new on every run.
struct Random {
  static constexpr std::string_view kName = "random";
  static constexpr bool kVaries = true;
  Shape shape;
  int64_t seed;

  Type type(Graph& /*graph*/, Operands /*operands*/) const { return {DType::kFloat32, shape}; }
};

}  // namespace sampan
