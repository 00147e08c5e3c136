// What the rules that put an operator in PIR's terms work on.
#pragma once

#include <algorithm>
#include <numeric>
#include <unordered_set>
#include <utility>

#include "sampan/base/error.h"
#include "sampan/ops/attributes.h"
#include "sampan/ops/infer.h"
#include "sampan/ops/schema.h"
#include "sampan/ops/type_trace.h"
#include "sampan/program/edit.h"

namespace sampan::pir {

using Attributes = std::vector<Attribute>;

inline Attribute integer(std::string name, int64_t value) { return {std::move(name), AttrType::kInt, value}; }
inline Attribute integers(std::string name, Ints values) {
  return {std::move(name), AttrType::kInts, std::move(values)};
}
inline Attribute real(std::string name, double value) { return {std::move(name), AttrType::kFloat, value}; }
inline Attribute out_dtype(DType dtype) { return integer("out_dtype", static_cast<int64_t>(dtype)); }

inline Ints counting(int64_t first, int64_t end) {
  Ints numbers(end - first);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

class FreshNames {
 public:
  explicit FreshNames(const TypeTrace& trace) {
    for (const auto& [op, types] : trace) {
      for (const auto* slots : {&op->inputs, &op->outputs}) {
        for (const Slot& slot : *slots) taken_.insert(slot.variables.begin(), slot.variables.end());
      }
    }
  }

  std::string next() {
    while (true) {
      if (std::string name = text("@PIR@{}", count_++); !taken_.contains(name)) return name;
    }
  }

 private:
  std::unordered_set<std::string_view> taken_;
  int64_t count_ = 0;
};

// One operator, with all of its attributes, and those that are put in front of it.
class Rewrite {
 public:
  Rewrite(OpDesc original, const OperatorTypes& types, FreshNames& names)
      : op(std::move(original)), read_(types.read), names_(names) {}

  OpDesc op;

  bool has(std::string_view slot) const { return is_filled(op.input(slot)); }
  std::string in(std::string_view slot) const { return op.input(slot)[0]; }
  // Of an input of the original operator.
  const TensorDesc& type(std::string_view slot) const { return read_.at(in(slot)); }
  int64_t rank(std::string_view slot) const { return std::ssize(type(slot).shape); }
  Ints ranks(std::string_view slot) const {
    Ints each;
    for (const std::string& name : op.input(slot)) each.push_back(std::ssize(read_.at(name).shape));
    return each;
  }

  template <class T>
  T get(std::string_view name) const {
    return std::get<T>(op.find_attribute(name)->value);
  }
  double number(std::string_view name) const {
    return std::get<double>(as_type(*op.find_attribute(name), AttrType::kFloat64).value);
  }
  void set(Attribute attribute) { set_attribute(op.attributes.edit(), std::move(attribute)); }
  void set_in(std::string_view slot, std::string variable) {
    set_slot(op.inputs, slot, {std::move(variable)});
  }
  // Back to its default, and without the tensors that replace it.
  void reset(std::string_view name) {
    remove_attribute(op.attributes.edit(), name);
    for (const SlotSchema& slot : OpRegistry::builtin().at(op.type).find_attribute(name)->tensors)
      remove_slot(op.inputs, slot.name);
  }

  // Adds an operator in front, with `inputs` in its first slots, and gives its result.
  std::string before(std::string_view type, const std::vector<std::string>& inputs,
                     Attributes attributes = {}) {
    return before(make(type, inputs, std::move(attributes), {}));
  }
  std::string before(OpDesc added) {
    set_slot(added.outputs, "Out", {names_.next()});
    return finished_.emplace_back(std::move(added)).output("Out")[0];
  }
  // Casts an input, after which `type` still knows it.
  void convert(std::string_view slot, DType dtype) {
    TensorDesc converted = type(slot);
    if (std::exchange(converted.dtype, dtype) == dtype) return;
    set_in(slot, before("cast", {in(slot)}, {out_dtype(dtype)}));
    read_.emplace(in(slot), std::move(converted));
  }
  // Puts another operator in this one's place.
  void become(std::string_view type, const std::vector<std::string>& inputs, Attributes attributes = {}) {
    op = make(type, inputs, std::move(attributes), op.output("Out")[0]);
  }
  // Passes the result through another operator, which is the current one from then on.
  void then(std::string_view type, Attributes attributes) {
    become(type, {before(op)}, std::move(attributes));
  }

  std::vector<OpDesc> finish() && {
    finished_.push_back(std::move(op));
    for (OpDesc& each : finished_) {
      check_attrs(each);
      const OpSchema& schema = OpRegistry::builtin().at(each.type);
      for (const PirSpelling& spelling : schema.spellings) {
        for (const std::string_view slot : spelling.results) {
          const bool is_list =
              std::ranges::find(schema.outputs, slot, &SlotSchema::name)->arity == Arity::kList;
          if (!is_list && !is_filled(each.output(slot))) set_slot(each.outputs, slot, {names_.next()});
        }
      }
    }
    return std::move(finished_);
  }

 private:
  static OpDesc make(std::string_view type, const std::vector<std::string>& inputs, Attributes attributes,
                     const std::string& result) {
    OpDesc made{std::string(type), {}, {{"Out", {result}}}, std::move(attributes)};
    for (size_t i = 0; i < inputs.size(); ++i)
      set_slot(made.inputs, OpRegistry::builtin().at(type).inputs.at(i).name, {inputs[i]});
    return made;
  }

  OperatorTypes::ByName read_;
  FreshNames& names_;
  std::vector<OpDesc> finished_;
};

// Applies the rule of the operator that `r` began as, if that has one.
void apply_own_rule(Rewrite& r);

}  // namespace sampan::pir
