// Each `read_*` decodes one message of Paddle's framework.proto, whose field numbers head the function.
// Fields that do not bear on running a program are passed over.
#include "sampan/formats/program_desc.h"

#include <algorithm>
#include <array>
#include <utility>

#include "sampan/base/error.h"
#include "sampan/formats/checks.h"
#include "sampan/formats/wire.h"

namespace sampan {
namespace {

template <class T>
T required(std::optional<T>& field, std::string_view name) {
  if (!field) invalid("the required field '{}' is missing", name);
  return std::move(*field);
}

DType checked_dtype(int64_t code) {
  if (const auto dtype = dtype_from_code(code)) return *dtype;
  // size_t, strings, two 8-bit floats and the wider unsigned integers.
  constexpr std::array kOthersOfPaddle = {19, 29, 32, 33, 36, 37, 38};
  if (std::ranges::count(kOthersOfPaddle, code) != 0) unimplemented("element type {} is not supported", code);
  invalid("{} is not an element type", code);
}

VarKind checked_kind(int64_t code) {
  // Containers and element types share one enum.
  if ((code >= 7 && code <= 18 && code != 16) || (code >= 25 && code <= 31 && code != 29)) {
    return static_cast<VarKind>(code);
  }
  invalid("{} is not a kind of variable", code);
}

TensorDesc read_tensor(Message message) {
  enum { kDataType = 1, kDims = 2 };
  std::optional<DType> dtype;
  Ints shape;
  while (message.next()) {
    if (message.field() == kDataType) dtype = checked_dtype(message.number());
    if (message.field() == kDims) message.append_to<int64_t>(shape);
  }
  return {required(dtype, "data_type"), checked_shape(std::move(shape))};
}

TensorDesc read_lod_tensor(Message message) {
  enum { kTensor = 1, kLodLevel = 2 };
  std::optional<TensorDesc> tensor;
  int lod_level = 0;
  while (message.next()) {
    if (message.field() == kTensor) tensor = read_tensor(message.message());
    if (message.field() == kLodLevel) lod_level = message.number<int32_t>();
  }
  TensorDesc desc = required(tensor, "tensor");
  desc.lod_level = lod_level;
  return desc;
}

void read_var_type(Message message, VarDesc& var) {
  enum { kType = 1, kSelectedRows = 2, kLodTensor = 3, kTensorArray = 4 };
  std::optional<VarKind> kind;
  // A variable whose kind was changed still has the description for its earlier one.
  std::optional<TensorDesc> rows, dense, array;
  while (message.next()) {
    switch (message.field()) {
      case kType: kind = checked_kind(message.number()); break;
      case kSelectedRows: rows = read_tensor(message.message()); break;
      case kLodTensor: dense = read_lod_tensor(message.message()); break;
      case kTensorArray: array = read_lod_tensor(message.message()); break;
      default: break;
    }
  }
  var.kind = required(kind, "type");
  if (var.kind == VarKind::kSelectedRows) var.tensor = std::move(rows);
  if (var.kind == VarKind::kDenseTensor) var.tensor = std::move(dense);
  if (var.kind == VarKind::kTensorArray) var.tensor = std::move(array);
}

VarDesc read_var(Message message) {
  enum { kName = 1, kType = 2, kPersistable = 3 };
  std::optional<std::string> name;
  std::optional<Message> type;
  VarDesc var;
  while (message.next()) {
    switch (message.field()) {
      case kName: name = checked_name(message.bytes()); break;
      case kType: type = message.message(); break;
      case kPersistable: var.persistable = message.number() != 0; break;
      default: break;
    }
  }
  var.name = required(name, "name");
  try {
    read_var_type(required(type, "type"), var);
  } catch (const Error& error) {
    throw error.within(text("variable '{}'", var.name));
  }
  return var;
}

// An integer or a double.
AttrValue read_scalar(Message message) {
  enum { kBool = 2, kInteger = 3, kReal = 4, kComplex = 5 };
  AttrValue value;
  while (message.next()) {
    switch (message.field()) {
      case kBool:
      case kInteger: value = message.number(); break;
      case kReal: value = message.number<double>(); break;
      case kComplex: unimplemented("complex attributes are not supported");
      default: break;
    }
  }
  return value;
}

// The last occurrence of a field, or its default.
template <class Number>
Number read_number(Message message, uint32_t field) {
  Number number{};
  while (message.next()) {
    if (message.field() == field) number = message.number<Number>();
  }
  return number;
}

template <class Number, class Wide>
std::vector<Wide> read_numbers(Message message, uint32_t field) {
  std::vector<Wide> numbers;
  while (message.next()) {
    if (message.field() == field) message.append_to<Number>(numbers);
  }
  return numbers;
}

std::vector<std::string> read_strings(Message message, uint32_t field) {
  std::vector<std::string> strings;
  while (message.next()) {
    if (message.field() == field) strings.emplace_back(message.bytes());
  }
  return strings;
}

std::string read_string(Message message, uint32_t field) {
  std::vector<std::string> strings = read_strings(message, field);
  return strings.empty() ? "" : std::move(strings.back());
}

std::vector<AttrValue> read_scalars(Message message, uint32_t field) {
  std::vector<AttrValue> scalars;
  while (message.next()) {
    if (message.field() == field) scalars.push_back(read_scalar(message.message()));
  }
  return scalars;
}

// Each type of attribute keeps its value in a field of its own.
AttrValue read_value(const Message& attribute, AttrType type) {
  switch (type) {
    case AttrType::kInt: return int64_t{read_number<int32_t>(attribute, 3)};
    case AttrType::kFloat: return double{read_number<float>(attribute, 4)};
    case AttrType::kString: return read_string(attribute, 5);
    case AttrType::kInts: return read_numbers<int32_t, int64_t>(attribute, 6);
    case AttrType::kFloats: return read_numbers<float, double>(attribute, 7);
    case AttrType::kStrings: return read_strings(attribute, 8);
    case AttrType::kBool: return read_number<int64_t>(attribute, 10);
    case AttrType::kBools: return read_numbers<int64_t, int64_t>(attribute, 11);
    case AttrType::kBlock: return int64_t{read_number<int32_t>(attribute, 12)};
    case AttrType::kLong: return read_number<int64_t>(attribute, 13);
    case AttrType::kBlocks: return read_numbers<int32_t, int64_t>(attribute, 14);
    case AttrType::kLongs: return read_numbers<int64_t, int64_t>(attribute, 15);
    case AttrType::kFloat64s: return read_numbers<double, double>(attribute, 16);
    case AttrType::kVar: return read_string(attribute, 17);
    case AttrType::kVars: return read_strings(attribute, 18);
    case AttrType::kFloat64: return read_number<double>(attribute, 19);
    case AttrType::kScalar: {
      const std::vector<AttrValue> scalars = read_scalars(attribute, 20);
      return scalars.empty() ? AttrValue() : scalars.back();
    }
    case AttrType::kScalars: break;
  }
  return list_of(read_scalars(attribute, 21));
}

// Nothing for `op_callstack`, the exporter's Python traceback, which can be most of a file.
std::optional<Attribute> read_attribute(const Message& attribute) {
  enum { kName = 1, kType = 2 };
  std::optional<std::string_view> name;
  std::optional<int64_t> code;
  for (Message message = attribute; !(name && code) && message.next();) {
    if (message.field() == kName) name = message.bytes();
    if (message.field() == kType) code = message.number();
  }
  if (name == "op_callstack") return std::nullopt;

  Attribute result{checked_name(required(name, "name"))};
  if (required(code, "type") < 0 || code > static_cast<int64_t>(AttrType::kScalars)) {
    invalid("attribute '{}': {} is not a type of attribute", result.name, *code);
  }
  result.type = static_cast<AttrType>(*code);
  result.value = read_value(attribute, result.type);
  return result;
}

Slot read_slot(Message message) {
  enum { kParameter = 1, kArguments = 2 };
  std::optional<std::string> name;
  std::vector<std::string> variables;
  while (message.next()) {
    if (message.field() == kParameter) name = checked_name(message.bytes());
    if (message.field() == kArguments) variables.push_back(checked_name(message.bytes()));
  }
  return {required(name, "parameter"), std::move(variables)};
}

OpDesc read_op(Message message, size_t index) {
  enum { kInputs = 1, kOutputs = 2, kType = 3, kAttributes = 4 };
  std::optional<std::string> type;
  OpDesc op;
  try {
    while (message.next()) {
      switch (message.field()) {
        case kInputs: op.inputs.push_back(read_slot(message.message())); break;
        case kOutputs: op.outputs.push_back(read_slot(message.message())); break;
        case kType: type = checked_name(message.bytes()); break;
        case kAttributes:
          if (auto attribute = read_attribute(message.message()))
            op.attributes.push_back(std::move(*attribute));
          break;
        default: break;
      }
    }
    op.type = required(type, "type");
  } catch (const Error& error) {
    throw error.within(type ? text("op {} ({})", index, *type) : text("op {}", index));
  }
  return op;
}

BlockDesc read_block(Message message, int64_t position) {
  enum { kIndex = 1, kParent = 2, kVars = 3, kOps = 4 };
  std::optional<int> index, parent;
  BlockDesc block;
  while (message.next()) {
    switch (message.field()) {
      case kIndex: index = message.number<int32_t>(); break;
      case kParent: parent = message.number<int32_t>(); break;
      case kVars: block.vars.push_back(read_var(message.message())); break;
      case kOps: block.ops.push_back(read_op(message.message(), block.ops.size())); break;
      default: break;
    }
  }
  if (required(index, "idx") != position) invalid("it calls itself block {}", *index);
  block.parent = required(parent, "parent_idx");
  return block;
}

}  // namespace

Program parse_program_desc(std::string_view bytes) {
  enum { kBlocks = 1 };
  Program program;
  for (Message message(bytes); message.next();) {
    if (message.field() != kBlocks) continue;
    try {
      program.blocks.push_back(read_block(message.message(), std::ssize(program.blocks)));
    } catch (const Error& error) {
      throw error.within(text("block {}", program.blocks.size()));
    }
  }
  return program;
}

TensorDesc parse_tensor_desc(std::string_view bytes, int64_t offset) {
  return read_tensor(Message(bytes, offset));
}

}  // namespace sampan
