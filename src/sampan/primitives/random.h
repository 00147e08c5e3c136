#pragma once

#include "sampan/ir/graph.h"

namespace sampan {

// Float32 or float64 numbers, uniform in [0, 1) or standard normal, drawn as Paddle's CPU generator draws
// them. Seed 0 is new on every run.
struct Random {
  static constexpr std::string_view kName = "random";
  static constexpr bool kVaries = true;
  enum class Distribution : uint8_t { kUniform, kNormal };
  Shape shape;
  int64_t seed;
  DType dtype = DType::kFloat32;
  Distribution distribution = Distribution::kUniform;

  Type type(Graph& graph, Operands /*operands*/) const {
    for (const Dim& size : shape)
      graph.require(Relation::kAtLeast, size, 0, "a size of the result would be {0}");
    return {dtype, shape};
  }
};

}  // namespace sampan
