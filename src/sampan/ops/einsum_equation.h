// The subscripts of an Einstein summation, such as "...ij,jk->...ik".
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "sampan/base/tensor.h"

namespace sampan::numerics {

// For each axis a letter, or under an ellipsis its negative place from the right.
using Labels = std::vector<int>;

struct Equation {
  std::vector<Labels> inputs;
  Labels result;
};

// Throws unless it fits inputs of these ranks.
Equation parse_equation(std::string subscripts, const Ints& ranks);
// With an arrow, and with small letters alone.
std::string spelled_out(const Equation& equation);

inline bool has(const Labels& labels, int label) { return std::ranges::count(labels, label) > 0; }

inline Labels joined(Labels first, const Labels& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

template <class Test>
Labels those(Labels labels, Test test) {
  std::erase_if(labels, [&](int label) { return !test(label); });
  return labels;
}

}  // namespace sampan::numerics
