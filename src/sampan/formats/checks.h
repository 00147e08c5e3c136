// What every reader demands of a program, so that later layers can rely on it.
#pragma once

#include <string>
#include <string_view>

#include "sampan/program/program.h"

namespace sampan {

// Blocks are lowered by recursion.
constexpr int kMaxBlockDepth = 64;

// A name ends up in messages, paths and Python strings, so it must be UTF-8 without NUL.
std::string checked_name(std::string_view name);

// At most kMaxRank sizes. Every negative one becomes -1: Paddle's shape rules compute with unknown sizes, so
// real files have -2 after an upscale.
Ints checked_shape(Ints shape);

// The blocks form a tree of bounded depth, operators name only blocks beneath their own, no block declares
// a variable twice, and the feed and fetch operators are well formed.
void check_structure(const Program& program);

}  // namespace sampan
