// Primitives that combine the elements along some axes.
#pragma once

#include "sampan/primitives/movement.h"

namespace sampan {

enum class Reduction : uint8_t { kSum, kMean, kMax, kMin, kProduct };

// The reverse of Broadcast: combines along every axis where `shape`, of the operand's rank, has size 1.
// Saying so by shape lets a gradient undo a broadcast that is decided only at run time.
struct Reduce {
  static constexpr std::string_view kName = "reduce";
  Reduction reduction;
  Shape shape;
  bool splits_ties = false;  // Equal extremes share the gradient, and do not each get all of it.

  Type type(Graph& graph, Operands operands) const;
  Value gradient(const Backward& backward, int operand) const;
  std::string describe() const;
  bool operator==(const Reduce&) const = default;
};

// Along the last axis.
struct Softmax {
  static constexpr std::string_view kName = "softmax";
  bool logarithm = false;

  Type type(Graph& graph, Operands operands) const;
  Value gradient(const Backward& backward, int operand) const;
  bool operator==(const Softmax&) const = default;
};

// (x - mean) / sqrt(variance + epsilon) * scale + shift along the last axis, of operands (x, scale, shift).
// Those two are vectors.
struct Normalize {
  static constexpr std::string_view kName = "normalize";
  double epsilon;

  Type type(Graph& graph, Operands operands) const;
  Value gradient(const Backward& backward, int operand) const;
  bool operator==(const Normalize&) const = default;
};

// Keeps the reduced axes, with size 1.
Value reduce(Reduction reduction, Value x, const Axes& axes);
Value sum_to(Value x, Shape shape);

// The mean along `axes`, x less that mean, and the biased variance.
struct Moments {
  Moments(Value x, const Axes& axes);

  Value mean;
  Value centred;
  Value variance;
};

}  // namespace sampan
