// An operator node's neighbours by slot. Edges have no slots: the desc's names say which is which.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sampan/graph/graph.h"

namespace sampan::core {

// A slot, and the variable nodes in it.
struct Argument {
  std::string slot;
  std::vector<Node*> variables;
};
using Arguments = std::vector<Argument>;

// Throws for a node that has none.
OpDesc& desc_of(const Node& op);
// Whether a variable node stands for a value, unlike a control variable or `@EMPTY@`.
inline bool holds_value(const Node& variable) {
  return !variable.is_ctrl_var() && variable_name(variable) != kEmptyVariable;
}

// Whether a slot names any variable.
bool is_filled(const Slot& slot);

// Whether an attribute names a variable, which makes that an input outside any slot.
bool has_variable_attribute(const OpDesc& op);

// These give null, or leave the slot out, where it names no variable.
Node* input_of(const Node& op, std::string_view slot, size_t index = 0);
Node* output_of(const Node& op, std::string_view slot, size_t index = 0);
Arguments inputs_of(const Node& op);
Arguments outputs_of(const Node& op);
// The variable that an operator is there for: that of `Out`, `Output` or `Y`, or of its only output slot.
// Null where there is none, or the slot has several.
Node* result_of(const Node& op);

// Whether a batch norm normalises by its running statistics, as it does outside training.
bool uses_running_statistics(const OpDesc& op);
// Whether the operator leaves a variable among its outputs as it is, as such a batch norm does those.
bool passes_through(const OpDesc& op, std::string_view output);

}  // namespace sampan::core
