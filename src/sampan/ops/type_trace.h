// The types that each operator of a program reads and writes. A variable's desc has room for one type, but
// a program may write the variable many times, with a different type each time.
#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "sampan/program/program.h"

namespace sampan {

struct OperatorTypes {
  using ByName = std::map<std::string, TensorDesc, std::less<>>;

  ByName read;
  // For a loop or a branch, the outer variables that it writes, with sizes that hold on every path.
  ByName written;
  // False when the operator is unknown or unsupported, and `written` is only what the program declares.
  bool inferred = false;
  // Whether the result is [1] where Paddle now gives a 0-D tensor, because the program declares it so.
  bool scalar_as_vector = false;
};

// Has each operator of block 0, and of the blocks that those run. Throws when an operator's inputs do not
// fit. Valid until the program changes.
using TypeTrace = std::unordered_map<const OpDesc*, OperatorTypes>;
TypeTrace trace_types(const Program& program);

// Which half of the inputs' declared types a caller relies on. The other half may be stale, as it is while a
// program is being built, and is not held against the operator.
enum class Reliable : uint8_t { kShapes, kElementTypes };

// Of one operator alone, from the declared types of its inputs. Throws for one that is unsupported, too.
OperatorTypes operator_types(const Program& program, int block, const OpDesc& op, Reliable reliable);

bool is_tensor_array(const Program& program, int block, std::string_view name);

// The blocks that an operator runs.
Ints blocks_of(const OpDesc& op);

}  // namespace sampan
