// The formats disagree on a slice that runs backward and ends at -1. In a ProgramDesc, and so in a lowering,
// it has no bound. In PIR it ends at the last element, as in Python, and so is empty.
#pragma once

#include <algorithm>
#include <limits>

#include "sampan/program/program.h"

namespace sampan {

// With either sign, how exporters write a bound that lies past any axis.
constexpr int64_t kNoBound = std::numeric_limits<int32_t>::max();

// Changes the ends that are `from`, of the slices whose step is a negative constant.
inline void respell_backward_ends(OpDesc& op, int64_t from, int64_t to) {
  if (op.type != "strided_slice" && op.type != "set_value") return;
  const auto list = [&](std::string_view name) {
    const auto found = std::ranges::find(op.attributes.edit(), name, &Attribute::name);
    return found == op.attributes.edit().end() ? nullptr : std::get_if<Ints>(&found->value);
  };
  Ints* const ends = list("ends");
  const Ints* const steps = list(op.type == "set_value" ? "steps" : "strides");
  if (ends == nullptr || steps == nullptr) return;
  for (size_t i = 0; i < std::min(ends->size(), steps->size()); ++i) {
    if ((*steps)[i] < 0 && (*ends)[i] == from) (*ends)[i] = to;
  }
}

}  // namespace sampan
