// Cuts a program down to the part between chosen variables.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "sampan/program/program.h"

namespace sampan::core {

// The program that computes `fetches` from `feeds` and the weights, with `feed` and `fetch` operators for
// them in the order given, in place of any that `program` had. All are variables of block 0. A feed may be
// an intermediate, and whatever computed it is dropped; a feed that nothing needs stays one. The operators,
// variables and blocks that no fetch needs are gone.
//
// Throws when a name is unknown, or when a fetch needs a variable that is neither fed, computed nor a weight.
Program prune(const Program& program, std::span<const std::string> feeds,
              std::span<const std::string> fetches);

// The program's own feeds that `fetches` need, in their order. Where it has none, the tensors that nothing
// writes.
std::vector<std::string> needed_feeds(const Program& program, std::span<const std::string> fetches);

}  // namespace sampan::core
