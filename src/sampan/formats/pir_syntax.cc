#include "sampan/formats/pir_syntax.h"

#include <algorithm>
#include <array>
#include <cmath>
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

// The first key that has the value.
template <class Value, size_t kSize>
std::optional<std::string_view> key_of(const Table<Value, kSize>& table,
                                       const std::type_identity_t<Value>& value) {
  const auto* found = std::ranges::find(table, value, &Table<Value, kSize>::value_type::second);
  return found == table.end() ? std::nullopt : std::optional(found->first);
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

constexpr Table<AttrType, 8> kSingleValues = {{
    {"0.a_bool", AttrType::kBool},
    {"0.a_i32", AttrType::kInt},
    {"0.a_i64", AttrType::kLong},
    {"0.a_index", AttrType::kLong},
    {"0.a_f32", AttrType::kFloat},
    {"0.a_f64", AttrType::kFloat64},
    {"0.a_str", AttrType::kString},
    {"0.a_tensorname", AttrType::kString},
}};

struct ListType {
  AttrType item;
  AttrType list;
};

constexpr std::array<ListType, 7> kListTypes = {{
    {AttrType::kBool, AttrType::kBools},
    {AttrType::kInt, AttrType::kInts},
    {AttrType::kLong, AttrType::kLongs},
    {AttrType::kFloat, AttrType::kFloats},
    {AttrType::kFloat64, AttrType::kFloat64s},
    {AttrType::kString, AttrType::kStrings},
    {AttrType::kScalar, AttrType::kScalars},
}};

constexpr Table<double, 4> kNonFinite = {{
    {"INF", std::numeric_limits<double>::infinity()},
    {"-INF", -std::numeric_limits<double>::infinity()},
    {"NaN", std::numeric_limits<double>::quiet_NaN()},
    {"NAN", std::numeric_limits<double>::quiet_NaN()},
}};

// Reading

Ints read_integers(const Json& list) {
  Ints integers;
  for (const Json& item : list.items()) integers.push_back(item.integer());
  return integers;
}

constexpr std::string_view kArrayType = "1.t_dense_tensor_array";

std::optional<TensorDesc> read_type(const Json& type) {
  if (type["#"].string() != "0.t_dtensor" && type["#"].string() != kArrayType) return std::nullopt;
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
  definition.is_array = type["#"].string() == kArrayType;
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

// The type of a list of these items. Files may mix integers with other numbers, and an empty list has no
// type.
AttrType list_type(const std::vector<AttrType>& items, const AttrValue& list) {
  if (!items.empty() && std::ranges::count(items, items[0]) == std::ssize(items))
    return std::ranges::find(kListTypes, items[0], &ListType::item)->list;
  if (std::holds_alternative<Ints>(list)) return AttrType::kLongs;
  return std::holds_alternative<std::vector<double>>(list) ? AttrType::kFloat64s : AttrType::kStrings;
}

Attribute in_form(PirForm form, AttrType type, AttrValue value) {
  return {.type = type, .value = std::move(value), .pir_form = form};
}

// An attribute without its name; nothing when a Program has no form for it.
std::optional<Attribute> read_attribute(const Json& attribute) {
  const std::string_view tag = attribute["#"].string();
  if (const auto type = look_up(kSingleValues, tag))
    return Attribute{{}, *type, read_single(attribute, *type)};
  if (tag == "1.a_intarray")
    return in_form(PirForm::kIntArray, AttrType::kLongs, read_integers(attribute["D"]));
  if (tag == "1.a_layout")
    return in_form(PirForm::kLayout, AttrType::kString, std::string(attribute["D"].string()));
  if (tag == "1.a_place")
    return in_form(PirForm::kPlace, AttrType::kInts,
                   Ints{attribute["D"].at(0).integer(), attribute["D"].at(1).integer()});
  if (tag == "1.a_dtype") {
    const std::string_view name = attribute["D"].string();
    // Operators such as `sum` have this for "as the input", which is -1 in a ProgramDesc.
    if (name.starts_with("Undefined")) return in_form(PirForm::kDType, AttrType::kInt, int64_t{-1});
    const std::optional<DType> dtype = dtype_from_name(name);
    if (dtype) return in_form(PirForm::kDType, AttrType::kInt, static_cast<int64_t>(*dtype));
  }
  if (tag == "1.a_scalar" && attribute["D"].items().size() == 2) {
    const Json number = attribute["D"].at(1);
    return Attribute{
        {}, AttrType::kScalar, number.is_integer() ? AttrValue(number.integer()) : number.real()};
  }
  if (tag == "0.a_array") {
    std::vector<AttrValue> items;
    std::vector<AttrType> types;
    for (const Json& entry : attribute["D"].items()) {
      std::optional<Attribute> item = read_attribute(entry);
      if (!item || item->pir_form != PirForm::kPlain ||
          std::ranges::count(kListTypes, item->type, &ListType::item) == 0)
        return std::nullopt;
      types.push_back(item->type);
      items.push_back(std::move(item->value));
    }
    AttrValue list = list_of(items);
    return Attribute{{}, list_type(types, list), std::move(list)};
  }
  return std::nullopt;
}

void read_attributes(const Json& json, Operation& operation) {
  for (const Json& entry : json.items_of("A")) {
    std::string name = checked_name(entry["N"].string());
    if (name == "struct_name" || name == "stop_gradient" || name == "op_callstack") continue;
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

// Writing

std::string tagged(std::string_view tag, std::string_view payload) {
  return text(R"({{"#":"{}","D":{}}})", tag, payload);
}

std::string print_type(const std::optional<TensorDesc>& type, bool is_array) {
  SAMPAN_ASSERT(type.has_value());
  return tagged(is_array ? kArrayType : "0.t_dtensor",
                text(R"([{{"#":"{}"}},[{}],"NCHW"{}])", key_of(kElementTypes, type->dtype).value_or("NULL"),
                     join(type->shape, ","), is_array ? "" : ",[],0"));
}

std::string print_definition(const Definition& definition, std::string_view id_key) {
  const std::string types =
      join(definition.types, ",", [&](const auto& type) { return print_type(type, definition.is_array); });
  return text(R"({{"{}":{},"TT":{}}})", id_key, definition.id,
              definition.id == kNoValue ? R"({"#":"NULL"})"
              : definition.is_list      ? tagged("0.t_vec", text("[{}]", types))
                                        : types);
}

std::string_view tag_of(AttrType type) {
  const std::optional<std::string_view> tag = key_of(kSingleValues, type);
  if (!tag) unimplemented("PIR has no attributes that name a block or a variable");
  return *tag;
}

std::string print_single(AttrType type, int64_t value) {
  if (type == AttrType::kScalar) return tagged("1.a_scalar", text(R"(["int64",{}])", value));
  return tagged(tag_of(type), type == AttrType::kBool ? text("{}", value != 0) : text("{}", value));
}

std::string print_single(AttrType type, double value) {
  if (type == AttrType::kFloat) value = static_cast<float>(value);
  if (!std::isfinite(value)) {
    return text(R"({{"#":"{}","VD":"{}"}})", tag_of(type == AttrType::kScalar ? AttrType::kFloat64 : type),
                key_of(kNonFinite, value).value_or("NAN"));
  }
  const std::string digits = text("{:.16e}", value);  // Exact, and never read back as an integer.
  if (type == AttrType::kScalar) return tagged("1.a_scalar", text(R"(["float64",{}])", digits));
  return tagged(tag_of(type), digits);
}

std::string print_single(AttrType type, const std::string& value) {
  return tagged(tag_of(type), quoted_json(value));
}

template <class Item>
std::string print_single(AttrType type, const std::vector<Item>& items) {
  const auto* list = std::ranges::find(kListTypes, type, &ListType::list);
  const AttrType item_type = list == kListTypes.end() ? type : list->item;
  return tagged(
      "0.a_array",
      text("[{}]", join(items, ",", [&](const Item& item) { return print_single(item_type, item); })));
}

// An edit may have left a value that is not of the attribute's form, which is then a plain one.
std::string print_value(const Attribute& attribute) {
  const auto* code = std::get_if<int64_t>(&attribute.value);
  const auto* list = std::get_if<Ints>(&attribute.value);
  const auto* string = std::get_if<std::string>(&attribute.value);
  const PirForm form = attribute.pir_form;
  if (form == PirForm::kIntArray && list) return tagged("1.a_intarray", text("[{}]", join(*list, ",")));
  if (form == PirForm::kPlace && list) return tagged("1.a_place", text(R"([{},""])", join(*list, ",")));
  if (form == PirForm::kLayout && string) return tagged("1.a_layout", quoted_json(*string));
  if (form == PirForm::kDType && code) {
    const std::optional<DType> dtype = dtype_from_code(*code);
    return tagged("1.a_dtype", quoted_json(dtype ? name_of(*dtype) : "Undefined(ALL_DTYPE)"));
  }
  return std::visit([&](const auto& value) { return print_single(attribute.type, value); }, attribute.value);
}

std::string print_attribute(const Attribute& attribute) {
  return text(R"({{"AT":{},"N":{}}})", print_value(attribute), quoted_json(attribute.name));
}

class Printer {
 public:
  std::string print(const Block& top) && {
    // Without "trainable", Paddle would not read the flags that make a parameter persistable.
    out_ = R"({"base_code":{"magic":"pir","trainable":true,"version":3},"program":{"regions":[)";
    region(top);
    return std::move(out_) + "]}}";
  }

 private:
  template <class Item>
  void each(const std::vector<Item>& items, void (Printer::*print_item)(const Item&)) {
    for (const Item& item : items) {
      if (&item != items.data()) out_ += ',';
      (this->*print_item)(item);
    }
  }

  void region(const Block& block) {
    out_ +=
        text(R"({{"#":"region_{0}","blocks":[{{"#":"block_{0}","args":[{1}],"ops":[)", regions_++,
             join(block.arguments, ",", [](const Definition& one) { return print_definition(one, "#"); }));
    each(block.operations, &Printer::operation);
    out_ += "]}]}";
  }

  void operation(const Operation& operation) {
    const std::string results =
        join(operation.results, ",", [](const Definition& one) { return print_definition(one, "%"); });
    if (operation.name == "builtin.parameter") {
      out_ += text(R"({{"#":"p","A":[0,1,1,{}],"DA":[],"O":{},"OA":[1,1,0],"QA":[]}})",
                   quoted_json(std::get<std::string>(operation.attributes.at(0).value)), results);
      return;
    }
    const size_t dot = operation.name.find('.') + 1;
    const std::string_view dialect =
        key_of(kDialects, std::string_view(operation.name).substr(0, dot)).value_or("");
    const Ints all(operation.results.size(), 1);
    std::vector<Attribute> flags = {{"stop_gradient", AttrType::kBools, all}};
    if (operation.name == "pd_op.fetch") flags.push_back({"persistable", AttrType::kBools, all});
    out_ += text(R"({{"#":{},"A":[{}],"I":[{}],"O":[{}],"OA":[{}])",
                 quoted_json(text("{}{}", dialect, operation.name.substr(dot))),
                 join(operation.attributes, ",", print_attribute),
                 join(operation.operands, ",", [](ValueId id) { return text(R"({{"%":{}}})", id); }), results,
                 join(flags, ",", print_attribute));
    if (!operation.regions.empty()) {
      out_ += R"(,"regions":[)";
      each(operation.regions, &Printer::region);
      out_ += ']';
    }
    out_ += '}';
  }

  std::string out_;
  int regions_ = 0;
};

}  // namespace

bool has_dialect(std::string_view name) {
  return key_of(kDialects, name.substr(0, name.find('.') + 1)).has_value();
}

std::string print(const Block& top) { return Printer().print(top); }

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
