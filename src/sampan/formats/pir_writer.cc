// A program as PIR's numbered values. Each write of a variable makes a new value, and a loop passes on those
// that it changes.
#include <algorithm>
#include <charconv>
#include <map>
#include <unordered_set>
#include <utility>

#include "sampan/base/error.h"
#include "sampan/formats/pir.h"
#include "sampan/formats/pir_operators.h"
#include "sampan/formats/pir_rewrites.h"
#include "sampan/ops/attributes.h"
#include "sampan/ops/block_scope.h"
#include "sampan/ops/lowering.h"
#include "sampan/ops/type_trace.h"
#include "sampan/program/edit.h"

namespace sampan {
namespace {

using pir::Causes;
using pir::Definition;
using pir::kNoValue;
using pir::Operation;
using pir::ValueId;
using Names = std::span<const std::string>;

// The number in a name that the reader has made: "%12", or "%12.0" for the first element of a list.
std::optional<ValueId> number_in(std::string_view name, std::string_view suffix) {
  if (!name.starts_with('%') || !name.ends_with(suffix)) return std::nullopt;
  int number = 0;
  std::from_chars(name.data() + 1, name.data() + name.size(), number);
  constexpr int kLargest = 1 << 30;  // Paddle reads ids as 32-bit integers.
  const bool exact = number > 0 && number < kLargest && name == text("%{}{}", number, suffix);
  return exact ? std::optional(number) : std::nullopt;
}

Attribute place(bool on_cpu) {
  return {.name = "place",
          .type = AttrType::kInts,
          .value = Ints{on_cpu ? 1 : 0, 0},
          .pir_form = PirForm::kPlace};
}

Attribute dtype_attribute(DType dtype) {
  return {.name = "dtype", .value = static_cast<int64_t>(dtype), .pir_form = PirForm::kDType};
}

Attribute shape_attribute(Ints shape) {
  return {
      .name = "shape", .type = AttrType::kLongs, .value = std::move(shape), .pir_form = PirForm::kIntArray};
}

bool has_spelling_for(const OpDesc& op, const OpSchema& schema, const PirSpelling& spelling) {
  return std::ranges::all_of(schema.attributes, [&](const AttrSchema& declared) {
    const SlotSchema* slot = declared.filled_slot(op);
    if (slot != nullptr) {
      return std::ranges::count(spelling.operands, declared.name) > 0 ||
             std::ranges::count(spelling.operands, slot->name) > 0;
    }
    const Attribute* given = op.find_attribute(declared.name);
    return std::ranges::count(spelling.lacking, declared.name) == 0 || given == nullptr ||
           (declared.fallback && same_value(given->value, *declared.fallback));
  });
}

// The attribute's own value or its default, in the schema's type.
Attribute attribute_of(const OpDesc& op, const AttrSchema& declared) {
  if (const Attribute* given = op.find_attribute(declared.name)) return as_type(*given, declared.type);
  if (!declared.fallback) invalid("attribute '{}' is missing", declared.name);
  return {std::string(declared.name), declared.type, *declared.fallback};
}

std::vector<Attribute> spelled_attributes(const OpDesc& op, const OpSchema& schema,
                                          const PirSpelling& spelling) {
  std::vector<Attribute> attributes;
  for (const AttrSchema& declared : schema.attributes) {
    const auto type = std::ranges::find(spelling.types, declared.name, &PirAttrType::name);
    if (type == spelling.types.end() &&
        (declared.fixed || std::ranges::count(spelling.operands, declared.name) > 0 ||
         std::ranges::count(spelling.lacking, declared.name) > 0)) {
      continue;
    }
    Attribute attribute = attribute_of(op, declared);
    attribute.pir_form = type != spelling.types.end() ? type->form : PirForm::kPlain;
    if (type != spelling.types.end()) attribute = as_type(std::move(attribute), type->type);
    for (const auto& [theirs, ours] : spelling.attributes) {
      if (ours == declared.name) attribute.name = theirs;
    }
    attributes.push_back(std::move(attribute));
  }
  if (spelling.has_place) attributes.push_back(place(false));
  return attributes;
}

class Writer {
 public:
  Writer(const Program& program, Causes& causes)
      : program_(program), trace_(trace_types(program)), causes_(causes) {
    for (const BlockDesc& block : program.blocks) {
      for (const VarDesc& var : block.vars)
        last_id_ =
            std::max({last_id_, number_in(var.name, "").value_or(0), number_in(var.name, ".0").value_or(0)});
    }
  }

  pir::Block write() && {
    for (const VarDesc* var : stored_variables(program_)) noting("a weight", [&] { parameter(*var); });
    for (const std::string& name : feed_names(program_)) noting("feed", [&] { feed(name); });
    write_operators();
    int64_t column = 0;
    for (const std::string& name : fetch_names(program_)) noting("fetch", [&] { fetch(name, column++); });
    return std::move(out_);
  }

 private:
  struct Value {
    ValueId id = kNoValue;  // None after an operator that could not be written.
    TensorDesc type;
  };
  using Key = std::pair<int, std::string_view>;  // The declaring block, and the name.

  // Goes on after an error, so that all the causes are found.
  template <class Action>
  bool noting(std::string_view what, Action action) {
    try {
      action();
      return true;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kFatal) throw;
      causes_.insert(text("{} where {}", what, error.what()));
      return false;
    }
  }

  // Values

  Key key(std::string_view name) const { return {declaring_block(program_, block_, name), name}; }

  bool is_array(std::string_view name) const { return is_tensor_array(program_, block_, name); }

  // Gives a variable that nothing has written yet an empty array, or else zeros, for the paths that leave it
  // so.
  void provide(std::string_view name, TensorDesc type) {
    if (values_.contains(key(name))) return;
    // A loop must give back an array of the very type that it was given.
    if (!is_array(name)) std::ranges::replace(type.shape, -1, 0);
    const Attribute zero{"value", AttrType::kFloat64, 0.0};
    out_.operations.push_back(
        is_array(name)
            ? Operation{"pd_op.create_array", {}, {define(name, type)}, {dtype_attribute(type.dtype)}}
            : Operation{"pd_op.full",
                        {},
                        {define(name, type)},
                        {shape_attribute(type.shape), zero, dtype_attribute(type.dtype), place(false)}});
  }

  const Value& read(std::string_view name) {
    if (is_array(name))
      provide(name, find_var_recursive(program_, block_, name)->tensor.value_or(TensorDesc()));
    const auto found = values_.find(key(name));
    if (found == values_.end()) invalid("nothing has written '{}'", name);
    return found->second;
  }

  // A value keeps the number that it is named after, and so its name, when the file is read again.
  ValueId new_id(std::optional<ValueId> wanted = std::nullopt) {
    return wanted && kept_ids_.insert(*wanted).second ? *wanted : ++last_id_;
  }

  Definition define(std::string_view name, const TensorDesc& type) {
    const Value& value = values_[key(name)] = {new_id(number_in(name, "")), type};
    return {value.id, false, {type}, is_array(name)};
  }

  ValueId append(std::string name, std::vector<ValueId> operands, Definition result,
                 std::vector<Attribute> attributes = {}) {
    const ValueId id = result.id = new_id();
    out_.operations.push_back(
        {std::move(name), std::move(operands), {std::move(result)}, std::move(attributes)});
    return id;
  }

  ValueId operand(Names names, bool is_list) {
    if (!is_filled(names)) return kNoValue;
    if (!is_list) return read(names[0]).id;
    Definition list{.is_list = true};
    std::vector<ValueId> elements;
    for (const std::string& name : names) {
      elements.push_back(read(name).id);
      list.types.emplace_back(read(name).type);
    }
    return append("builtin.combine", std::move(elements), std::move(list));
  }

  // An attribute as an operand, in the narrowest of the types that Paddle uses for these that holds it.
  ValueId constant(Attribute attribute) {
    attribute.name = "value";
    attribute.pir_form = PirForm::kPlain;
    if (const auto* list = std::get_if<Ints>(&attribute.value)) {
      const TensorDesc type{DType::kInt64, {std::ssize(*list)}};
      return append("pd_op.full_int_array", {}, {.types = {type}},
                    {as_type(attribute, AttrType::kLongs), dtype_attribute(type.dtype), place(true)});
    }
    const auto* number = std::get_if<double>(&attribute.value);
    const DType dtype = number == nullptr                        ? DType::kInt32
                        : static_cast<float>(*number) == *number ? DType::kFloat32
                                                                 : DType::kFloat64;
    return append(
        "pd_op.full", {}, {.types = {TensorDesc{dtype, {1}}}},
        {shape_attribute({1}), as_type(attribute, AttrType::kFloat64), dtype_attribute(dtype), place(true)});
  }

  const TensorDesc& type_written(const OpDesc& op, const std::string& name) const {
    const OperatorTypes::ByName& written = trace_.at(&op).written;
    const auto found = written.find(name);
    if (found == written.end()) unimplemented("a result is not a dense tensor of a known type");
    return found->second;
  }

  // Gives `operation` a result for a slot of `op`. A list is taken apart by an operation in `splits`.
  void add_result(Operation& operation, const OpDesc& op, Names names, bool is_list,
                  std::vector<Operation>& splits) {
    if (!is_list) {
      operation.results.push_back(is_filled(names) ? define(names[0], type_written(op, names[0]))
                                                   : Definition());
      return;
    }
    Definition list{new_id(names.empty() ? std::nullopt : number_in(names[0], ".0")), true};
    Operation& split = splits.emplace_back(Operation{"builtin.split", {list.id}});
    for (const std::string& name : names) {
      list.types.emplace_back(type_written(op, name));
      split.results.push_back(define(name, type_written(op, name)));
    }
    operation.results.push_back(std::move(list));
  }

  // The ends of the program

  const TensorDesc& declared_type(std::string_view name) const {
    const VarDesc* var = program_.blocks[0].vars.find(name);
    if (var == nullptr || !var->tensor || var->kind != VarKind::kDenseTensor)
      unimplemented("'{}' is not a dense tensor", name);
    if (var->tensor->lod_level > 0) unimplemented("'{}' has a LoD", name);
    return *var->tensor;
  }

  void source(std::string operation, const std::string& name, std::vector<Attribute> attributes) {
    const auto entry = sources_.emplace(name, kNoValue).first;
    const std::string_view own = entry->first;
    values_[key(own)] = {};
    attributes.insert(attributes.begin(), {"name", AttrType::kString, name});
    out_.operations.push_back(
        {std::move(operation), {}, {define(own, declared_type(own))}, std::move(attributes)});
    entry->second = read(own).id;
  }

  void parameter(const VarDesc& var) { source("builtin.parameter", var.name, {}); }

  void feed(const std::string& name) {
    const VarDesc* var = program_.blocks[0].vars.find(name);
    const TensorDesc type = var != nullptr ? var->tensor.value_or(TensorDesc()) : TensorDesc();
    source("pd_op.data", name, {shape_attribute(type.shape), dtype_attribute(type.dtype), place(false)});
  }

  void fetch(const std::string& name, int64_t column) {
    const Value& value = read(name);
    if (const auto found = sources_.find(name); found != sources_.end() && found->second != value.id)
      unimplemented("'{}' names both an input and a different output", name);
    append("pd_op.fetch", {value.id}, {.types = {value.type}},
           {{"name", AttrType::kString, name}, {"col", AttrType::kInt, column}});
  }

  // Operators

  void write_operators() {
    for (const OpDesc& op : program_.blocks[block_].ops) {
      if (is_feed_or_fetch(op) || write_operator(op)) continue;
      for (const Slot& slot : op.outputs) {
        for (const std::string& name : slot.variables) values_.try_emplace(key(name));
      }
    }
  }

  bool write_operator(const OpDesc& op) {
    const OpSchema* schema = OpRegistry::builtin().find(op.type);
    if (schema == nullptr) {
      if (const auto name = pir::untranslated_name(op))
        return noting(op.type, [&] { untranslated(op, *name); });
      causes_.insert(op.type);
      return false;
    }
    if (const std::vector<std::string> uses = unsupported_uses(*schema, op); !uses.empty()) {
      causes_.insert(uses.begin(), uses.end());
      return false;
    }
    return noting(op.type, [&] {
      if (op.type == "while") return loop(op);
      if (op.type.starts_with("conditional_block")) return branch(op);
      if (op.type == "select_input") return choice(op);
      spelled(op, *schema);
    });
  }

  ValueId spelled_operand(const OpDesc& op, const OpSchema& schema, const PirSpelling& spelling,
                          std::string_view name) {
    const AttrSchema* attribute = schema.find_attribute(name);
    if (attribute == nullptr) {
      const auto slot = std::ranges::find(schema.inputs, name, &SlotSchema::name);
      return operand(op.input(name), slot != schema.inputs.end() && slot->arity == Arity::kList);
    }
    if (const SlotSchema* slot = attribute->filled_slot(op))
      return operand(op.input(slot->name), slot->arity == Arity::kList);
    const bool stays_attribute = std::ranges::count(spelling.types, name, &PirAttrType::name) > 0;
    return stays_attribute ? kNoValue : constant(attribute_of(op, *attribute));
  }

  void spelled(const OpDesc& op, const OpSchema& schema) {
    const auto spelling = std::ranges::find_if(
        schema.spellings, [&](const PirSpelling& each) { return has_spelling_for(op, schema, each); });
    if (spelling == schema.spellings.end()) unimplemented("PIR has no form with these arguments");

    Operation operation{text("pd_op.{}{}", spelling->name, spelling->in_place ? "_" : "")};
    for (const std::string_view name : spelling->operands)
      operation.operands.push_back(spelled_operand(op, schema, *spelling, name));
    operation.attributes = spelled_attributes(op, schema, *spelling);
    std::vector<Operation> splits;
    for (const std::string_view name : spelling->results) {
      if (is_filled(op.output(name)) && is_weight(op.output(name)[0]) && !is_idle_scale(op, name)) {
        // A new value would not outlast the run. One that is updated in place keeps its number.
        const std::string& weight = op.output(name)[0];
        if (!spelling->in_place || name == spelling->results[0])
          unimplemented("the weight '{}' is updated", weight);
        operation.results.push_back({new_id(), false, {read(weight).type}});
        continue;
      }
      const Arity arity = std::ranges::find(schema.outputs, name, &SlotSchema::name)->arity;
      add_result(operation, op, op.output(name), arity == Arity::kList, splits);
    }
    finish(std::move(operation), std::move(splits));
  }

  // Quantisers leave the scales that they find in weights, which as a rule nothing reads.
  bool is_idle_scale(const OpDesc& op, std::string_view slot) const {
    return slot == "OutScale" && op.find_attribute("is_test") == nullptr && !is_read(op.output(slot)[0]);
  }

  bool is_read(const std::string& name) const {
    return std::ranges::any_of(trace_, [&](const auto& each) { return each.second.read.contains(name); });
  }

  bool is_weight(std::string_view name) const {
    const VarDesc* var = find_var_recursive(program_, block_, name);
    return var != nullptr && var->persistable;
  }

  // An operation that the reader could not translate goes back as it came.
  void untranslated(const OpDesc& op, std::string_view name) {
    Operation operation{std::string(name)};
    for (const Slot* slot : pir::by_position(op.inputs))
      operation.operands.push_back(operand(slot->variables, pir::holds_list(*slot)));
    for (const Attribute& attribute : op.attributes) {
      if (attribute.type != AttrType::kBlocks) operation.attributes.push_back(attribute);
    }
    for (const int64_t region : blocks_of(op))
      operation.regions.push_back(inside(region, [&] { write_operators(); }));
    std::vector<Operation> splits;
    for (const Slot* slot : pir::by_position(op.outputs))
      add_result(operation, op, slot->variables, pir::holds_list(*slot), splits);
    finish(std::move(operation), std::move(splits));
  }

  void finish(Operation operation, std::vector<Operation> splits) {
    out_.operations.push_back(std::move(operation));
    std::ranges::move(splits, std::back_inserter(out_.operations));
  }

  // The region that `fill` writes for a block. Its values are not visible afterwards.
  template <class Fill>
  pir::Block inside(int64_t block, Fill fill) {
    pir::Block outer = std::exchange(out_, {});
    const int parent = std::exchange(block_, static_cast<int>(block));
    std::vector<std::pair<Key, std::optional<Value>>> saved;
    for (const OpDesc& op : program_.blocks[block].ops) {
      for (const Slot& slot : op.outputs) {
        for (const std::string& name : slot.variables) {
          const auto found = values_.find(key(name));
          saved.emplace_back(key(name), found == values_.end() ? std::nullopt : std::optional(found->second));
        }
      }
    }
    noting(text("block {}", block), fill);
    for (const auto& [each, value] : saved) {
      if (value) {
        values_[each] = *value;
      } else {
        values_.erase(each);
      }
    }
    block_ = parent;
    return std::exchange(out_, std::move(outer));
  }

  // A block, its condition, and the outer variables that it writes, each of which has a value afterwards.
  struct Body {
    int64_t block;
    const std::string& condition;
    std::vector<std::pair<std::string_view, TensorDesc>> written;
  };

  Body body_of(const OpDesc& op, std::string_view condition) {
    const Ints blocks = blocks_of(op);
    if (blocks.size() != 1 || !is_filled(op.input(condition)))
      invalid("the block or the condition is missing");
    // Paddle 2 declares outside the block some outputs that are never computed, such as a dropout's mask.
    Body body{blocks[0], op.input(condition)[0]};
    for (const auto& [name, type] : trace_.at(&op).written) {
      if (!is_array(name) && !is_read(name)) continue;
      provide(name, type);
      body.written.emplace_back(name, type);
    }
    return body;
  }

  // A dummy of one element, for a variable that is not yet defined, takes the dtype and rank of the real
  // value.
  ValueId as_kind_of(Value value, const TensorDesc& type) {
    if (value.type.dtype != type.dtype) {
      value.id = append("pd_op.cast", {value.id}, {.types = {TensorDesc{type.dtype, value.type.shape}}},
                        {dtype_attribute(type.dtype)});
    }
    if (value.type.shape.size() == type.shape.size()) return value.id;
    if (std::ranges::any_of(value.type.shape, [](int64_t size) { return size > 1; }))
      unimplemented("a variable's rank changes from {} to {}", value.type.shape.size(), type.shape.size());
    const Ints ones(type.shape.size(), 1);
    return append("pd_op.reshape", {value.id, constant(shape_attribute(ones))},
                  {.types = {TensorDesc{type.dtype, ones}}});
  }

  // `operation`, with the present values of what the body writes as further operands.
  Operation taking_written(Operation operation, const Body& body) {
    for (const auto& [name, type] : body.written)
      operation.operands.push_back(is_array(name) ? read(name).id : as_kind_of(read(name), type));
    return operation;
  }

  void finish_body(Operation operation, const Body& body) {
    for (const auto& [name, type] : body.written) operation.results.push_back(define(name, type));
    out_.operations.push_back(std::move(operation));
  }

  void loop(const OpDesc& op) {
    const Body body = body_of(op, "Condition");
    Operation operation = taking_written({"pd_op.while", {read(body.condition).id}}, body);
    operation.regions.push_back(inside(body.block, [&] {
      for (const auto& [name, type] : body.written) {
        values_[key(name)] = {--last_argument_, type};
        out_.arguments.push_back({last_argument_, false, {type}, is_array(name)});
      }
      write_operators();
      finish(taking_written({"cf.yield", {read(body.condition).id}}, body), {});
    }));
    finish_body(std::move(operation), body);
  }

  void branch(const OpDesc& op) {
    if (const Attribute* scalar = op.find_attribute("is_scalar_condition");
        scalar == nullptr || !same_value(scalar->value, int64_t{1}))
      unimplemented("the condition is that tensors are not empty");
    const Body body = body_of(op, "Cond");
    Operation operation{"pd_op.if", {read(body.condition).id}};
    operation.regions.push_back(inside(body.block, [&] {
      write_operators();
      finish(taking_written({"cf.yield"}, body), {});
    }));
    operation.regions.push_back(inside(body.block, [&] { finish(taking_written({"cf.yield"}, body), {}); }));
    finish_body(std::move(operation), body);
  }

  void choice(const OpDesc& op) {
    check_slots(OpRegistry::builtin().at(op.type), op);
    const Names choices = op.input("X");
    if (choices.size() != 2) unimplemented("there are {} choices, not 2", choices.size());
    const Value mask = read(op.input("Mask")[0]);
    Operation operation{
        "pd_op.if",
        {append("pd_op.cast", {mask.id}, {.types = {TensorDesc{DType::kBool, mask.type.shape}}},
                {dtype_attribute(DType::kBool)})}};
    for (const int index : {1, 0})
      operation.regions.push_back({.operations = {{"cf.yield", {read(choices[index]).id}}}});
    operation.results.push_back(define(op.output("Out")[0], type_written(op, op.output("Out")[0])));
    out_.operations.push_back(std::move(operation));
  }

  const Program& program_;
  const TypeTrace trace_;
  Causes& causes_;

  int block_ = 0;
  pir::Block out_;
  std::map<Key, Value> values_;
  std::map<std::string, ValueId, std::less<>> sources_;  // The parameters and the inputs.
  ValueId last_id_ = 0;
  ValueId last_argument_ = 0;
  std::unordered_set<ValueId> kept_ids_;
};

}  // namespace

std::string serialize_pir(const Program& program) {
  Causes causes;
  const Program rewritten = pir::in_pir_terms(program, causes);
  const pir::Block top = Writer(rewritten, causes).write();
  if (!causes.empty()) unimplemented("these cannot be written as PIR: {}", join(causes, "; "));
  return pir::print(top);
}

}  // namespace sampan
