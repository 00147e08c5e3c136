// Finds where a model's optimised results depart from those of the reference kernels.
#pragma once

#include "sampan/api/model.h"
#include "sampan/program/program.h"

namespace sampan {

struct Difference {
  std::string source;  // "conv2d (block 0, op 14)", or empty for an output of the model.
  std::string variable;
  // ‖optimised − reference‖ / ‖reference‖. Infinite where only one is finite, or the shapes differ.
  double distance = 0;
};

struct Comparison {
  std::vector<Difference> outputs;    // Of the model as it really runs.
  std::vector<Difference> operators;  // Of block 0, in order, with each kept from fusing with the next.
  // The first operator that is past the tolerance by itself or else, if an output is, once fused.
  std::optional<Difference> first_departure;
  bool fused = false;  // Which of the two that was.
};

// Holds every operator's result in memory at once, twice over.
Comparison compare_with_reference(const Program& program, const Weights& weights,
                                  const NamedLodTensors& feeds, double tolerance, LoadOptions options = {});

}  // namespace sampan
