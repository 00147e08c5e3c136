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
  bool is_pir_only = false;             // It holds an operand of PIR's, and Paddle 2 has no such slot.
  DType usual_dtype = DType::kFloat32;  // Assumed where a variable's own is not yet to be trusted.
};

inline bool is_filled(std::span<const std::string> variables) {
  return !variables.empty() && variables[0] != kEmptyVariable;
}

struct AttrSchema {
  std::string_view name;
  AttrType type = AttrType::kInt;
  std::optional<AttrValue> fallback;  // Absent when the attribute is required.
  // Input slots that replace the attribute when they are filled, strongest first. A kList slot holds one
  // scalar tensor per element.
  std::vector<SlotSchema> tensors;
  bool fixed = false;  // Any value but `fallback` is unsupported.

  // The one among `tensors` that replaces the attribute in `op`, or null.
  const SlotSchema* filled_slot(const OpDesc& op) const;
};

// How PIR holds an attribute, where the schema's type does not tell.
struct PirAttrType {
  std::string_view name;  // Ours
  AttrType type;
  PirForm form;
};

struct PirSpelling {
  // Without dialect or in-place underscore: "batch_norm" for `pd_op.batch_norm_`.
  std::string_view name;
  // For each operand, an input slot or an attribute. An attribute's operand becomes that attribute when
  // it is a constant, and else goes to one of the attribute's `tensors`. By default, the input slots.
  std::vector<std::string_view> operands;
  // For each result, an output slot; further results are dropped. By default, the output slots.
  std::vector<std::string_view> results;
  // (PIR name, our name) of the attributes that PIR calls otherwise.
  std::vector<std::pair<std::string_view, std::string_view>> attributes;

  // The rest only matters to the writer. It writes each of the schema's attributes that is not fixed, not an
  // operand and not lacking, and also any that has an entry in `types`.
  std::vector<PirAttrType> types;
  std::vector<std::string_view> lacking;  // Attributes that must have their defaults.
  bool has_place = false;
  bool in_place = false;
};

// All names are string literals.
struct OpSchema {
  std::string_view type;
  std::vector<SlotSchema> inputs;  // Without those in AttrSchema::tensors.
  std::vector<SlotSchema> outputs;
  std::vector<AttrSchema> attributes;
  std::vector<PirSpelling> spellings;
  std::function<void(Lowering&)> lowering;
  std::vector<std::string_view> promoted;  // The input slots that are brought to one dtype.
  bool sees_halves = false;
  bool is_impure = false;

  OpSchema& in(std::string_view slot, Arity arity = Arity::kOne);
  OpSchema& out(std::string_view slot, Arity arity = Arity::kOne);
  // The input declared last holds no floating-point numbers as a rule.
  OpSchema& usually(DType dtype);

  // The lowering gets these inputs in one dtype, by Paddle's rules of promotion.
  OpSchema& promotes(std::vector<std::string_view> slots);
  // As a rule a lowering gets float16 and bfloat16 inputs as float32, and its results are rounded back.
  // This one gets and gives them as they are.
  OpSchema& keeps_halves();

  // It draws random numbers, prints, checks, or updates its outputs in place, so no pass may remove, merge or
  // fold it. An attribute `seed` implies this; `is_test`, where it is set, undoes it.
  OpSchema& impure();

  // The C++ type of the default gives the attribute's type.
  OpSchema& attr(std::string_view name, bool fallback);
  OpSchema& attr(std::string_view name, int fallback);
  OpSchema& attr(std::string_view name, float fallback);
  OpSchema& attr(std::string_view name, const char* fallback);
  OpSchema& attr(std::string_view name, Ints fallback);
  OpSchema& attr(std::string_view name, std::vector<double> fallback);
  OpSchema& attr(std::string_view name, AttrType attribute_type, AttrValue fallback);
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
  // Each adds to the spelling declared last.
  OpSchema& pir_attr(std::string_view pir_name, std::string_view name);
  OpSchema& pir_type(std::string_view name, AttrType attribute_type, PirForm form = PirForm::kPlain);
  OpSchema& pir_dtype(std::string_view name) { return pir_type(name, AttrType::kInt, PirForm::kDType); }
  OpSchema& pir_lacks(std::initializer_list<std::string_view> names);
  OpSchema& pir_place();
  OpSchema& pir_in_place();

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
  // Throws kNotFound in that case.
  const OpSchema& at(std::string_view type) const;

  struct PirOp {
    const OpSchema* schema;
    const PirSpelling* spelling;
  };
  std::optional<PirOp> find_pir(std::string_view name) const;

  const std::deque<OpSchema>& all() const { return schemas_; }

 private:
  void define_families();

  std::deque<OpSchema> schemas_;
  std::unordered_map<std::string_view, const OpSchema*> by_type_;
  std::unordered_map<std::string_view, PirOp> by_pir_name_;
};

}  // namespace sampan
