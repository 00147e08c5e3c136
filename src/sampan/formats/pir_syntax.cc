#include "sampan/formats/pir_syntax.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "sampan/base/error.h"
#include "sampan/formats/checks.h"
#include "sampan/formats/json.h"

namespace sampan::pir {
namespace {

template <class Value, size_t kSize>
using Table = std::array<std::pair<std::string_view, Value>, kSize>;

template <class Value, size_t kSize>
std::optional<Value> look_up(const Table<Value, kSize>& table, std::string_view key) {
  const auto* found = std::ranges::find(table, key, &Table<Value, kSize>::value_type::first);
  return found == table.end() ? std::nullopt : std::optional(found->second);
}

constexpr Table<std::string_view, 5> kDialects = {
    {{"0.", "builtin."}, {"1.", "pd_op."}, {"2.", "cf."}, {"3.", "custom_op."}, {"4.", "dist_op."}}};

constexpr Table<DType, 13> kElementTypes = {{
    {"0.t_f32", DType::kFloat32},
    {"0.t_i64", DType::kInt64},
    {"0.t_i32", DType::kInt32},
    {"0.t_bool", DType::kBool},
    {"0.t_f64", DType::kFloat64},
    {"0.t_ui8", DType::kUInt8},
    {"0.t_i8", DType::kInt8},
    {"0.t_i16", DType::kInt16},
    {"0.t_index", DType::kInt64},
    {"0.t_f16", DType::kFloat16},
    {"0.t_bf16", DType::kBFloat16},
    {"0.t_c64", DType::kComplex64},
    {"0.t_c128", DType::kComplex128},
}};

constexpr Table<AttrType, 9> kSingleValues = {{
    {"0.a_bool", AttrType::kBool},
    {"0.a_i32", AttrType::kInt},
    {"0.a_i64", AttrType::kLong},
    {"0.a_index", AttrType::kLong},
    {"0.a_f32", AttrType::kFloat},
    {"0.a_f64", AttrType::kFloat64},
    {"0.a_str", AttrType::kString},
    {"0.a_tensorname", AttrType::kString},
    {"1.a_layout", AttrType::kString},
}};

constexpr Table<double, 4> kNonFinite = {{
    {"INF", std::numeric_limits<double>::infinity()},
    {"-INF", -std::numeric_limits<double>::infinity()},
    {"NaN", std::numeric_limits<double>::quiet_NaN()},
    {"NAN", std::numeric_limits<double>::quiet_NaN()},
}};

Ints read_integers(const Json& list) {
  Ints integers;
  for (const Json& item : list.items()) integers.push_back(item.integer());
  return integers;
}

std::optional<TensorDesc> read_type(const Json& type) {
  if (type["#"].string() != "0.t_dtensor") return std::nullopt;
  const Json parts = type["D"];
  const std::string_view element = parts.at(0)["#"].string();
  if (element == "NULL") return std::nullopt;
  const std::optional<DType> dtype = look_up(kElementTypes, element);
  if (!dtype) unimplemented("the element type '{}' is not supported", checked_name(element));
  return TensorDesc{*dtype, checked_shape(read_integers(parts.at(1)))};
}

Definition read_definition(const Json& value, std::string_view id_key) {
  Definition definition{value[id_key].integer()};
  if (definition.id == kNoValue) return definition;
  const Json type = value["TT"];
  definition.is_list = type["#"].string() == "0.t_vec";
  for (const Json& item : definition.is_list ? type["D"].items() : std::vector{type}) {
    definition.types.push_back(read_type(item));
  }
  return definition;
}

double read_real(const Json& attribute) {
  const std::optional<Json> word = attribute.find("VD");
  if (!word) return attribute["D"].real();
  const std::optional<double> real = look_up(kNonFinite, word->string());
  if (!real) invalid("'{}' is not a number", checked_name(word->string()));
  return *real;
}

AttrValue read_single(const Json& attribute, AttrType type) {
  switch (type) {
    case AttrType::kString: return std::string(attribute["D"].string());
    case AttrType::kFloat:
    case AttrType::kFloat64: return read_real(attribute);
    default: return attribute["D"].integer();
  }
}

AttrType list_type(const AttrValue& list) {
  if (std::holds_alternative<Ints>(list)) return AttrType::kLongs;
  return std::holds_alternative<std::vector<double>>(list) ? AttrType::kFloat64s : AttrType::kStrings;
}

// An attribute without its name; nothing when a Program has no form for it.
std::optional<Attribute> read_attribute(const Json& attribute) {
  const std::string_view tag = attribute["#"].string();
  if (const auto type = look_up(kSingleValues, tag))
    return Attribute{{}, *type, read_single(attribute, *type)};
  if (tag == "1.a_intarray") return Attribute{{}, AttrType::kLongs, read_integers(attribute["D"])};
  if (tag == "1.a_dtype") {
    const std::string_view name = attribute["D"].string();
    // Operators such as `sum` have this for "as the input", which is -1 in a ProgramDesc.
    if (name.starts_with("Undefined")) return Attribute{{}, AttrType::kInt, int64_t{-1}};
    const std::optional<DType> dtype = dtype_from_name(name);
    if (dtype) return Attribute{{}, AttrType::kInt, static_cast<int64_t>(*dtype)};
  }
  if (tag == "1.a_scalar" && attribute["D"].items().size() == 2) {
    const Json number = attribute["D"].at(1);
    return Attribute{
        {}, AttrType::kScalar, number.is_integer() ? AttrValue(number.integer()) : number.real()};
  }
  if (tag == "0.a_array") {
    std::vector<AttrValue> items;
    for (const Json& entry : attribute["D"].items()) {
      std::optional<Attribute> item = read_attribute(entry);
      if (!item || item->type == list_type(item->value)) return std::nullopt;  // No lists of lists.
      items.push_back(std::move(item->value));
    }
    AttrValue list = list_of(items);
    return Attribute{{}, list_type(list), std::move(list)};
  }
  return std::nullopt;
}

void read_attributes(const Json& json, Operation& operation) {
  for (const Json& entry : json.items_of("A")) {
    std::string name = checked_name(entry["N"].string());
    if (name == "place" || name == "struct_name" || name == "stop_gradient" || name == "op_callstack")
      continue;
    if (std::optional<Attribute> attribute = read_attribute(entry["AT"])) {
      attribute->name = std::move(name);
      operation.attributes.push_back(std::move(*attribute));
    } else if (operation.foreign_attribute.empty()) {
      operation.foreign_attribute = std::move(name);
    }
  }
}

// Parameters are many, so Paddle writes them in a short form, with attributes by position.
Operation read_parameter(const Json& json) {
  const std::optional<Json> flags = json.find("OA");
  return {.name = "builtin.parameter",
          .results = {read_definition(json["O"], "%")},
          .attributes = {{"name", AttrType::kString, std::string(json["A"].at(3).string())},
                         {"persistable", AttrType::kBool, flags ? flags->at(0).integer() : 1}}};
}

Block read_region(const Json& region);

Operation read_operation(const Json& json) {
  Operation operation{checked_name(json["#"].string())};
  if (operation.name == "p") return read_parameter(json);
  if (const auto dialect = look_up(kDialects, operation.name.substr(0, 2))) {
    operation.name.replace(0, 2, *dialect);
  }
  for (const Json& operand : json["I"].items()) operation.operands.push_back(operand["%"].integer());
  for (const Json& result : json["O"].items()) operation.results.push_back(read_definition(result, "%"));
  read_attributes(json, operation);
  for (const Json& region : json.items_of("regions")) operation.regions.push_back(read_region(region));
  return operation;
}

Block read_region(const Json& region) {
  const std::vector<Json> blocks = region["blocks"].items();
  if (blocks.size() > 1) invalid("a region must have one block, but has {}", blocks.size());
  Block block;
  if (blocks.empty()) return block;
  for (const Json& argument : blocks[0].items_of("args")) {
    block.arguments.push_back(read_definition(argument, "#"));
  }
  for (const Json& operation : blocks[0]["ops"].items()) {
    try {
      block.operations.push_back(read_operation(operation));
    } catch (const Error& error) {
      throw error.within(text("op {}", block.operations.size()));
    }
  }
  return block;
}

}  // namespace

Block parse(std::string_view bytes) {
  const JsonDocument document(bytes);
  const Json root = document.root();
  const std::optional<Json> header =
      root.kind() == Json::Kind::kObject ? root.find("base_code") : std::nullopt;
  if (!header || (*header)["magic"].string() != "pir") {
    invalid(
        R"(expected a Paddle program, but this is other JSON: it has no "base_code" with the magic "pir")");
  }
  return read_region(root["program"]["regions"].at(0));
}

}  // namespace sampan::pir
