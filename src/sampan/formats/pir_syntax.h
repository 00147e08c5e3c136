// PIR as its JSON spells it: operations on numbered values, in nested blocks. Types and attributes are
// already in Program's terms; the meaning of operations is left to the translation in pir.h.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sampan/program/program.h"

namespace sampan::pir {

// Results count up from 1, and block arguments down from -1.
using ValueId = int64_t;
constexpr ValueId kNoValue = 0;

// A result or a block argument.
struct Definition {
  ValueId id = kNoValue;
  bool is_list = false;
  // One for each element of a list, else just one. Absent for anything but a dense tensor.
  std::vector<std::optional<TensorDesc>> types;
  bool is_array = false;  // A tensor array, whose elements have the type.
};

struct Block;

// A parameter is "builtin.parameter", with the attributes `name` and `persistable`.
struct Operation {
  std::string name;  // With its dialect: "pd_op.conv2d"
  std::vector<ValueId> operands;
  std::vector<Definition> results;
  std::vector<Attribute> attributes;
  // The first attribute that a Program cannot hold, such as a complex number; else empty.
  std::string foreign_attribute;
  std::vector<Block> regions;
};

struct Block {
  std::vector<Definition> arguments;
  std::vector<Operation> operations;
};

// The top block of a program file.
Block parse(std::string_view bytes);
// The file, in Paddle 3.2's version of the format. Every type must be known, and every parameter is
// persistable.
std::string print(const Block& top);

// Whether it starts as an operation's name does.
bool has_dialect(std::string_view name);

}  // namespace sampan::pir
