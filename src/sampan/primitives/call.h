// Work on whole tensors, and sizes that depend on data. Each of these ends a segment of the plan, and what
// follows is bound once it has run.
//
//   const Dim kept = op.graph().add_symbol();
//   const std::vector<Value> results = call({"nonzero", {{DType::kInt64, {kept}}}, {kept}, nonzero}, {x});
#pragma once

#include <functional>

#include "sampan/ir/graph.h"

namespace sampan {

struct CallArgs {
  std::span<const Tensor> inputs;  // Of the operands' types, and not to be written.
  int threads;                     // For parallel_for.
};

// A plain function, for what no kernel of fixed shapes can do: suppression, decoding, unique elements. It
// allocates its results, may run on many threads at once, and throws Error for bad data. One that finds
// nothing, on constants, is run while compiling.
struct Call {
  static constexpr std::string_view kName = "call";
  static constexpr bool kOnHost = true;
  std::string_view name;  // A literal, for profiles.
  std::vector<Type> results;
  Shape finds;  // New symbols, each of which is by itself a size of some result.
  std::function<std::vector<Tensor>(const CallArgs&)> function;

  Type type(Graph& /*graph*/, Operands /*operands*/) const { return {.elements = results}; }
  std::string describe() const { return std::string(name); }
};

// Gives the elements of its operand, an integer tensor, to the symbols in `finds`. Its result is the operand.
struct Measure {
  static constexpr std::string_view kName = "measure";
  static constexpr bool kOnHost = true;
  Shape finds;

  Type type(Graph& graph, Operands operands) const;
};

// There is at least one operand.
std::vector<Value> call(Call function, std::vector<Value> operands);
// The elements of an integer tensor of a constant shape, as Dims of either sign. Free if they are known.
Shape measure(Value integers);

}  // namespace sampan
