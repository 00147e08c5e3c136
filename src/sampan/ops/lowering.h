// What a lowering sees of its operator: arguments by their names in the schema, already checked and
// coerced. Whatever it throws is reported with the operator's name, place and input shapes.
#pragma once

#include <initializer_list>

#include "sampan/ir/graph.h"
#include "sampan/ops/schema.h"

namespace sampan {

class BlockScope;

class Lowering {
 public:
  // Checks the slots of `desc` against `schema`.
  Lowering(BlockScope& scope, const OpSchema& schema, const OpDesc& desc);

  Graph& graph() const;
  // For the operators that own a block, or take a tensor array, which `in` refuses.
  BlockScope& scope() const { return scope_; }
  std::string_view variable(std::string_view slot) const;  // Of an input slot, or else an output slot.
  std::span<const std::string> variables(std::string_view slot) const { return desc_.input(slot); }
  std::string_view output(std::string_view slot) const { return desc_.output(slot).front(); }

  bool has(std::string_view slot) const;
  Value in(std::string_view slot) const;
  std::vector<Value> ins(std::string_view slot) const;

  // Does nothing where the program has no variable in the slot.
  void out(std::string_view slot, Value value) const;
  void outs(std::string_view slot, Operands values) const;
  // As `out`, but a 0-D value becomes [1] where the program declares so, as those before Paddle 2.5 do.
  void out_scalar_as_declared(std::string_view slot, Value value) const;
  // For an output that gets no data here, and so only has a type. A size may be -1.
  void out_type(std::string_view slot, Type type) const;
  int64_t out_count(std::string_view slot) const;
  // Whether the program has a variable in the output slot.
  bool wants(std::string_view slot) const;

  // The LoD of an input, or of the first in a list: for each level, outermost first, an int64 vector of
  // offsets. Empty when it has none.
  std::vector<Value> lod(std::string_view slot) const;
  // Call it after `out`. Without it, a result gets the LoD of the first input that has one and as many rows.
  void out_lod(std::string_view slot, std::vector<Value> levels) const;  // A list shares them out equally.

  // Attributes. Where a tensor stands in for one, these need its value while compiling.
  // When only types are wanted, there may be none: integers are then guessed, and `reals` must not be called.
  bool knows(std::string_view name) const;
  bool flag(std::string_view name) const { return integer(name) != 0; }
  int64_t integer(std::string_view name) const;
  // An integer that must be at least 1.
  int64_t positive(std::string_view name) const;
  Ints integers(std::string_view name) const;
  double real(std::string_view name) const;
  std::vector<double> reals(std::string_view name) const;
  std::string string(std::string_view name) const;
  // An attribute as it is stored, for the types that have no accessor.
  const AttrValue& attribute(std::string_view name) const;
  // The position of the attribute's value among `choices`.
  int choice(std::string_view name, std::initializer_list<std::string_view> choices) const;
  DType dtype(std::string_view name) const;
  int axis(std::string_view name, int rank) const;

  // Integers that may follow the input sizes or the data, whether they came as attribute, tensor or tensor
  // list.
  Shape sizes(std::string_view name) const;
  // `hints` is what the operator's attributes say of the same integers, or -1: see Typing::takes_hints.
  Shape sizes_in(std::string_view slot, const Shape& hints) const;
  // A 0-D value, whether it came as attribute or as any tensor of one element.
  Value scalar(std::string_view name, DType dtype) const;

  // A size that the lowering cannot do without. One that follows declared input sizes is fixed at the
  // value that those give it, under a guard. When only types are wanted, `guess` stands in for it.
  int64_t pinned(const Dim& size, std::string_view what, int64_t guess = 1) const;

 private:
  // The tensors that stand in for an attribute, from a slot or from the variables that it names; or none.
  std::vector<Value> tensors_for(std::string_view name) const;
  Shape sizes_of(Operands tensors, std::string_view name, const Shape& hints) const;

  BlockScope& scope_;
  const OpSchema& schema_;
  const OpDesc& desc_;
};

// Throws when a slot is empty that must not be, or has several variables where it takes one.
void check_slots(const OpSchema& schema, const OpDesc& desc);

// A line for each thing about `desc` that is known to be unsupported without lowering it.
std::vector<std::string> unsupported_uses(const OpSchema& schema, const OpDesc& desc);

}  // namespace sampan
