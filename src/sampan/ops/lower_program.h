// From a program to the graph of primitives that computes its fetches from its feeds.
#pragma once

#include "sampan/ir/graph.h"
#include "sampan/program/program.h"

namespace sampan {

struct LoweredProgram {
  // Every size of every input is a symbol of its own, numbered in order: declared sizes are only hints.
  std::shared_ptr<Graph> graph;
  std::vector<std::string> input_names;
  std::vector<std::string> output_names;
};

// The graph shares the tensors of `weights`, and needs neither argument afterwards.
LoweredProgram lower_program(const Program& program, const Weights& weights);

// Adds the inputs and outputs that LoadOptions::gradients describes.
void append_gradients(LoweredProgram& lowered, std::span<const std::string> input_names);

// A line for each operator, input or attribute of the program that Sampan does not implement.
std::vector<std::string> find_unsupported(const Program& program);
// Throws kUnimplemented, with all of them.
void require_supported(const Program& program);

}  // namespace sampan
