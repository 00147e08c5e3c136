// Conditions on sizes that could not be proved while compiling, and whom to blame when one fails.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "sampan/base/error.h"
#include "sampan/ir/dim.h"

namespace sampan {

// The Paddle operator that a node came from.
struct Origin {
  struct Argument {
    std::string label;  // "Filter 'conv3.w'"
    Shape shape;
  };

  std::string label;  // "conv2d (block 0, op 14)"
  std::vector<Argument> arguments;

  std::vector<std::string> python_stack;  // Where the operator was made, if the program says.

  // `error`, told as this operator's, with each size written by `show` and with the stacks that
  // FLAGS_call_stack_level asks for.
  Error blame(const Error& error, const std::function<std::string(const Dim&)>& show) const;
};

enum class Relation : uint8_t {
  kEqual,
  kAtLeast,
  kBroadcasts,  // Equal, or either is 1.
  kMultipleOf,
};

bool holds(Relation relation, int64_t left, int64_t right);

struct Guard {
  Relation relation;
  Dim left;
  Dim right;
  std::string complaint;  // A format string that takes `left` and `right`.
  std::shared_ptr<const Origin> origin;

  std::string explain(int64_t left_value, int64_t right_value) const;
};

}  // namespace sampan
