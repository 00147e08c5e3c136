// Edits to descs, and the look-ups that go with them. Each either succeeds or throws having changed nothing.
// The simple ones need no function: `block.ops.insert(...)`, `block.vars.find(name)`, `var.persistable =
// true`.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sampan/program/program.h"

namespace sampan {

// Names

// As `sampan.core` spells them: "INTS", "LOD_TENSOR". Empty for a code that is no kind.
std::string_view paddle_name(AttrType type);
std::string_view paddle_name(VarKind kind);

// "x" gives "x@GRAD".
std::string grad_var_name(std::string_view name);
// What stands before the last "@GRAD", or the whole name if it has none.
std::string grad_original_var_name(std::string_view name);

// Programs

// That of the Paddle whose programs Sampan follows.
constexpr int64_t kNewProgramVersion = 2'006'002;

// With an empty block 0.
Program empty_program();
// Throws kOutOfRange unless there is such a block.
void check_block_index(const Program& program, int64_t index);
// Returns the new block's index.
int append_block(Program& program, int parent);
// It can be set only once.
void set_forward_block(Program& program, int block, int64_t forward);

// The first block that declares `name`, or -1. The search is breadth first from `block`, through each block's
// parent and then its forward block.
int declaring_block(const Program& program, int block, std::string_view name);
// Null when no such block declares it.
const VarDesc* find_var_recursive(const Program& program, int block, std::string_view name);
VarDesc* find_var_recursive(Program& program, int block, std::string_view name);

// Blocks

// The variable of that name, which is a new dense tensor if the block had none.
VarDesc& declare_var(BlockDesc& block, std::string_view name);
// Renames a variable, and each use of it by the block's operators. It replaces any that had the new name.
// Does nothing if the block does not declare `from`.
void rename_var(BlockDesc& block, std::string from, std::string to);
// Replaces the operators of `to` with those of `from`, adds or overwrites its variables, and leaves `from`
// empty. Attributes that name blocks keep their indices.
void move_contents(BlockDesc& from, BlockDesc& to);
// Appends the operators of block `from` to block `to` of another program, with the variables that `to` lacks,
// and leaves `from` empty. The blocks beneath `from` come along.
void move_block(Program& source, int from, Program& target, int to);

// Operators

// Sets the variables in one of `op.inputs` or `op.outputs`, adding the slot if it is absent.
void set_slot(std::vector<Slot>& slots, std::string_view name, std::vector<std::string> variables);
void remove_slot(std::vector<Slot>& slots, std::string_view name);
// The variables of all the slots, which are taken in order of name.
std::vector<std::string> argument_names(const std::vector<Slot>& slots);
// The input slots, and one more for each attribute that names variables.
std::vector<Slot> inputs_with_attributes(const OpDesc& op);
// These also rename it in the attribute `op_role_var`, and `rename_input` in attributes that name variables.
void rename_input(OpDesc& op, const std::string& from, const std::string& to);
void rename_output(OpDesc& op, const std::string& from, const std::string& to);

// Attributes, of an operator or a variable

inline bool names_variables(const Attribute& attribute) {
  return attribute.type == AttrType::kVar || attribute.type == AttrType::kVars;
}

// Replaces the attribute of that name, or adds it. Throws unless the value is one that its type can hold.
void set_attribute(std::vector<Attribute>& attributes, Attribute attribute);
// As above, but a variable's attribute must be an int, a string or a list of ints.
void set_attribute(VarDesc& var, Attribute attribute);
void remove_attribute(std::vector<Attribute>& attributes, std::string_view name);

// Variables

// The shape, element type and LoD level. Throws for a kind of variable that has none, or several. The second
// form gives a default description to a variable that has none yet.
const TensorDesc& tensor_of(const VarDesc& var);
TensorDesc& mutable_tensor_of(VarDesc& var);
// Only dense tensors, and arrays of them, have one.
int lod_level_of(const VarDesc& var);
void set_lod_level(VarDesc& var, int level);
// Those of a reader; throws for any other kind. The second form starts afresh unless there are `count`.
std::span<const TensorDesc> reader_tensors_of(const VarDesc& var);
std::span<TensorDesc> mutable_reader_tensors_of(VarDesc& var, size_t count);
// Each kind has a description of its own: the new kind starts without one, unless the variable was of it
// before.
void set_kind(VarDesc& var, VarKind kind);

}  // namespace sampan
