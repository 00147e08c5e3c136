// Cuts a program down to the part between chosen variables.
#pragma once

#include <set>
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

// The same cut, described in place of being made.
struct Needs {
  std::vector<size_t> operators;  // Positions in block 0, ascending.
  std::set<int64_t> blocks;       // Those that they run.
  std::set<std::string> sources;  // What they may read before any of them has written it.
  std::set<std::string> updated;  // The persistable variables that they write.
  std::vector<std::string> cuts;  // The feeds that stand in for what an operator computes.
};
// `with_updates` also keeps what the program's writes to persistable variables need.
Needs needs_of(const Program& program, std::span<const std::string> feeds,
               std::span<const std::string> fetches, bool with_updates);

}  // namespace sampan::core
