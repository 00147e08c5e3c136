// The one definition of an operator: its arguments, its spellings and its lowering to primitives.
// Shapes, gradients and every back end follow from the lowering.
//
//   ops.define("hard_sigmoid").in("X").out("Out").attr("slope", 0.2f).attr("offset", 0.5f)
//       .pir("hardsigmoid")
//       .lower([](Lowering& op) {
//         op.out("Out", clamp(op.in("X") * op.real("slope") + op.real("offset"), 0, 1));
//       });
//
// Slots and attributes go by their ProgramDesc names; the PIR reader translates into those.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "sampan/program/program.h"

namespace sampan {

class Lowering;

enum class Arity : uint8_t { kOne, kOptional, kList };

struct SlotSchema {
  std::string_view name;
  Arity arity = Arity::kOne;
  bool is_pir_only = false;  // It holds an operand of PIR's, and Paddle 2 has no such slot.
};

struct AttrSchema {
  std::string_view name;
  AttrType type = AttrType::kInt;
  std::optional<AttrValue> fallback;  // Absent when the attribute is required.
  // Input slots that replace the attribute when they are filled, strongest first. A kList slot holds one
  // scalar tensor per element.
  std::vector<SlotSchema> tensors;
  bool fixed = false;  // Any value but `fallback` is unsupported.
};

struct PirSpelling {
  // Without dialect or in-place underscore: "batch_norm" for `pd_op.batch_norm_`.
  std::string_view name;
  // For each operand, an input slot or an attribute. An attribute's operand becomes that attribute when
  // it is a constant, and else goes to one of the attribute's `tensors`. Empty: the input slots in order.
  std::vector<std::string_view> operands;
  // For each result, an output slot; further results are dropped. Empty: the output slots in order.
  std::vector<std::string_view> results;
  // (PIR name, our name) of the attributes that PIR calls otherwise.
  std::vector<std::pair<std::string_view, std::string_view>> attributes;
};

// All names are string literals.
struct OpSchema {
  std::string_view type;
  std::vector<SlotSchema> inputs;  // Without those in AttrSchema::tensors.
  std::vector<SlotSchema> outputs;
  std::vector<AttrSchema> attributes;
  std::vector<PirSpelling> spellings;
  std::function<void(Lowering&)> lowering;

  OpSchema& in(std::string_view slot, Arity arity = Arity::kOne);
  OpSchema& out(std::string_view slot, Arity arity = Arity::kOne);

  // The C++ type of the default gives the attribute's type.
  OpSchema& attr(std::string_view name, bool fallback);
  OpSchema& attr(std::string_view name, int fallback);
  OpSchema& attr(std::string_view name, float fallback);
  OpSchema& attr(std::string_view name, const char* fallback);
  OpSchema& attr(std::string_view name, Ints fallback);
  OpSchema& attr(std::string_view name, std::vector<double> fallback);
  OpSchema& required(std::string_view name, AttrType attribute_type);
  // The attribute declared last would change the result, and only its default is implemented.
  OpSchema& fixed();
  // Each lets an input slot replace the attribute declared last. Call them strongest first.
  OpSchema& or_tensor(std::string_view slot);
  OpSchema& or_tensor_list(std::string_view slot);
  // Likewise, with a slot that Paddle 2 lacks. `arity` is kOptional for one tensor, or kList.
  OpSchema& or_operand(std::string_view slot, Arity arity = Arity::kOptional);

  OpSchema& pir(std::string_view name, std::vector<std::string_view> operands = {},
                std::vector<std::string_view> results = {});
  // Renames an attribute in the spelling declared last.
  OpSchema& pir_attr(std::string_view pir_name, std::string_view name);

  OpSchema& lower(std::function<void(Lowering&)> function);

  // Null when absent.
  const AttrSchema* find_attribute(std::string_view name) const;
};

class OpRegistry {
 public:
  // Paddle's operators. Built on first use, and immutable.
  static const OpRegistry& builtin();

  OpSchema& define(std::string_view type);

  // Null when there is no such operator.
  const OpSchema* find(std::string_view type) const;

  struct PirOp {
    const OpSchema* schema;
    const PirSpelling* spelling;
  };
  std::optional<PirOp> find_pir(std::string_view name) const;

  const std::deque<OpSchema>& all() const { return schemas_; }

 private:
  std::deque<OpSchema> schemas_;
  std::unordered_map<std::string_view, const OpSchema*> by_type_;
  std::unordered_map<std::string_view, PirOp> by_pir_name_;
};

}  // namespace sampan
