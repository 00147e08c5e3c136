// From a program to the graph of primitives that computes its fetches from its feeds.
#pragma once

#include "sampan/ir/graph.h"
#include "sampan/program/program.h"

namespace sampan {

struct LoweredProgram {
  // A feed or a fetch. Among the graph's inputs or outputs it is a value, and then the offsets of each level.
  struct End {
    std::string name;
    int lod_level = 0;
  };

  // Every size of every input is a symbol of its own, numbered in order: declared sizes are only hints.
  std::shared_ptr<Graph> graph;
  std::vector<End> inputs;
  std::vector<End> outputs;
};

// Of a graph's inputs or outputs, those that are the `ends` themselves.
std::vector<Value> without_offsets(std::span<const LoweredProgram::End> ends, Operands values);

// The graph shares the tensors of `weights`, and needs neither argument afterwards.
LoweredProgram lower_program(const Program& program, const Weights& weights);

// Some of block 0, with ends of its own in place of the `feed` and `fetch` operators.
struct ProgramPart {
  std::vector<std::pair<std::string, TensorDesc>> inputs;
  std::vector<size_t> operators;    // Their positions, ascending.
  Ints blocks;                      // Those that they run, at any depth.
  std::vector<std::string> pinned;  // The inputs that keep their value when an operator writes them.
  std::vector<std::string> outputs;
  // Further outputs. Those that get no value are left out.
  std::vector<std::string> optional_outputs;
};
LoweredProgram lower_part(const Program& program, const Weights& weights, const ProgramPart& part);

// Adds the inputs and outputs that LoadOptions::gradients describes.
void append_gradients(LoweredProgram& lowered, std::span<const std::string> input_names);

// A line for each operator, input or attribute of the program that Sampan does not implement.
std::vector<std::string> find_unsupported(const Program& program);
// Throws kUnimplemented, with all of them.
void require_supported(const Program& program);

}  // namespace sampan
