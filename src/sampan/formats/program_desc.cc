// Each `read_*` decodes one message of Paddle's framework.proto.
#include "sampan/formats/program_desc.h"

#include <algorithm>
#include <array>
#include <utility>

#include "sampan/base/error.h"
#include "sampan/formats/checks.h"
#include "sampan/formats/program_fields.h"
#include "sampan/formats/wire.h"

namespace sampan {
namespace {

template <class T>
T& required(std::optional<T>& field, std::string_view name) {
  if (!field) invalid("the required field '{}' is missing", name);
  return *field;
}

DType checked_dtype(int64_t code) {
  if (const auto dtype = dtype_from_code(code)) return *dtype;
  // size_t, strings, two 8-bit floats and the wider unsigned integers.
  constexpr std::array kOthersOfPaddle = {19, 29, 32, 33, 36, 37, 38};
  if (std::ranges::count(kOthersOfPaddle, code) != 0) unimplemented("element type {} is not supported", code);
  invalid("{} is not an element type", code);
}

// Containers and element types share one enum, and Paddle lets an editor give a variable either as its kind.
VarKind checked_kind(int64_t code, Purpose purpose) {
  const bool is_container =
      (code >= 7 && code <= 18 && code != 16) || (code >= 25 && code <= 31 && code != 29);
  if (is_container || (purpose == Purpose::kEditing && code >= 0 && code <= 38)) {
    return static_cast<VarKind>(code);
  }
  invalid("{} is not a kind of variable", code);
}

TensorDesc read_tensor(Message message) {
  using Field = fields::Tensor;
  std::optional<DType> dtype;
  Ints shape;
  while (message.next()) {
    if (message.field() == Field::kDataType) dtype = checked_dtype(message.number());
    if (message.field() != Field::kDims) continue;
    shape.reserve(4);
    message.append_to<int64_t>(shape);
  }
  TensorDesc tensor{required(dtype, "data_type")};
  if (std::ranges::any_of(shape, [](int64_t size) { return size < -1; })) tensor.stated_shape = shape;
  tensor.shape = checked_shape(std::move(shape));
  return tensor;
}

TensorDesc read_lod_tensor(Message message) {
  using Field = fields::LodTensor;
  std::optional<TensorDesc> tensor;
  std::optional<int> lod_level;
  while (message.next()) {
    if (message.field() == Field::kTensor) tensor = read_tensor(message.message());
    if (message.field() == Field::kLodLevel) lod_level = message.number<int32_t>();
  }
  required(tensor, "tensor").lod_level = lod_level.value_or(0);
  tensor->states_lod_level = lod_level.has_value();
  return *std::move(tensor);
}

// False when the variable's members cannot hold the description.
bool read_description(Message message, VarDesc& var, Purpose purpose) {
  try {
    if (var.kind != VarKind::kReader) {
      var.tensor = fields::has_lod(var.kind) ? read_lod_tensor(message) : read_tensor(message);
      return true;
    }
    std::vector<TensorDesc> tensors;
    while (message.next()) {
      if (message.field() == fields::Reader::kTensors) tensors.push_back(read_lod_tensor(message.message()));
    }
    var.reader_tensors = std::move(tensors);
    return !var.reader_tensors.empty();
  } catch (const Error& error) {
    const bool is_needed = purpose == Purpose::kRunning && fields::has_lod(var.kind);
    if (is_needed || error.kind() != ErrorKind::kUnimplemented) throw;
    return false;
  }
}

void read_var_type(Message message, VarDesc& var, Purpose purpose) {
  std::optional<int64_t> kind = message.peek(fields::VarType::kKind);
  var.kind = checked_kind(required(kind, "type"), purpose);
  while (message.next()) {
    if (message.field() == fields::VarType::kKind) continue;
    const bool is_current = message.field() == fields::description_of(var.kind);
    if (!is_current || !read_description(message.message(), var, purpose)) message.keep(var.kept_of_type);
  }
}

// Appends one number, or the two parts of a complex one.
ScalarKind read_scalar(Message message, std::vector<AttrValue>& numbers) {
  using Field = fields::Scalar;
  ScalarKind kind = ScalarKind::kInteger;
  AttrValue number;
  double imaginary = 0;
  while (message.next()) {
    switch (message.field()) {
      case Field::kBool:
        kind = ScalarKind::kBool;
        number = message.number();
        break;
      case Field::kInteger:
        kind = ScalarKind::kInteger;
        number = message.number();
        break;
      case Field::kReal:
        kind = ScalarKind::kReal;
        number = message.number<double>();
        break;
      case Field::kComplex:
        kind = ScalarKind::kComplex;
        number = 0.0;
        for (Message parts = message.message(); parts.next();) {
          if (parts.field() == fields::Complex::kReal) number = parts.number<double>();
          if (parts.field() == fields::Complex::kImaginary) imaginary = parts.number<double>();
        }
        break;
      default: break;
    }
  }
  numbers.push_back(std::move(number));
  if (kind == ScalarKind::kComplex) numbers.emplace_back(imaginary);
  return kind;
}

// Sets the value from the occurrences of `field`. A single value is the last of them, or else zero.
void read_value(Message message, uint32_t field, Attribute& attribute) {
  const auto each = [&](auto read) {
    while (message.next()) {
      if (message.field() == field) {
        read();
      } else if (message.field() > fields::Attribute::kType) {
        message.keep(attribute.kept);
      }
    }
  };
  const auto number = [&]<class Narrow, class Wide>(Narrow, Wide) {
    Wide& value = attribute.value.emplace<Wide>();
    each([&] { value = message.number<Narrow>(); });
  };
  const auto numbers = [&]<class Narrow, class Wide>(Narrow, Wide) {
    auto& values = attribute.value.emplace<std::vector<Wide>>();
    each([&] { message.append_to<Narrow>(values); });
  };
  switch (attribute.type) {
    case AttrType::kInt:
    case AttrType::kBlock: return number(int32_t{}, int64_t{});
    case AttrType::kBool:
    case AttrType::kLong: return number(int64_t{}, int64_t{});
    case AttrType::kFloat: return number(float{}, double{});
    case AttrType::kFloat64: return number(double{}, double{});
    case AttrType::kInts:
    case AttrType::kBlocks: return numbers(int32_t{}, int64_t{});
    case AttrType::kBools:
    case AttrType::kLongs: return numbers(int64_t{}, int64_t{});
    case AttrType::kFloats: return numbers(float{}, double{});
    case AttrType::kFloat64s: return numbers(double{}, double{});
    case AttrType::kString:
    case AttrType::kVar: {
      auto& string = attribute.value.emplace<std::string>();
      return each([&] { string = message.bytes(); });
    }
    case AttrType::kStrings:
    case AttrType::kVars: {
      auto& strings = attribute.value.emplace<std::vector<std::string>>();
      return each([&] { strings.emplace_back(message.bytes()); });
    }
    case AttrType::kScalar:
    case AttrType::kScalars: break;
  }
  const bool is_single = attribute.type == AttrType::kScalar;
  std::vector<AttrValue> items;
  each([&] {
    if (is_single) {
      items.clear();
      attribute.scalar_kinds.clear();
    }
    attribute.scalar_kinds.push_back(read_scalar(message.message(), items));
  });
  if (!is_single || items.size() > 1) {
    attribute.value = list_of(items);
  } else if (!items.empty()) {
    attribute.value = items[0];
  }
}

void read_attribute(const Message& whole, const fields::ValueFields& value_fields, Purpose purpose,
                    std::vector<Attribute>& attributes) {
  std::optional<std::string_view> name;
  std::optional<int64_t> code;
  for (Message message = whole; !(name && code) && message.next();) {
    if (message.field() == fields::Attribute::kName) name = message.bytes();
    if (message.field() == fields::Attribute::kType) code = message.number();
  }
  if (purpose == Purpose::kRunning && name == "op_callstack") return;

  Attribute& attribute = attributes.emplace_back();
  attribute.name = checked_name(required(name, "name"));
  if (required(code, "type") < 0 || *code >= std::ssize(value_fields) || value_fields[*code] == 0) {
    invalid("attribute '{}': {} is not a type of attribute", attribute.name, *code);
  }
  attribute.type = static_cast<AttrType>(*code);
  read_value(whole, value_fields[*code], attribute);
  if (purpose == Purpose::kRunning && std::ranges::count(attribute.scalar_kinds, ScalarKind::kComplex) != 0) {
    unimplemented("complex attributes are not supported");
  }
}

VarDesc read_var(Message message, Purpose purpose) {
  using Field = fields::Var;
  std::optional<std::string_view> name;
  std::optional<Message> type;
  VarDesc var;
  while (message.next()) {
    switch (message.field()) {
      case Field::kName: name = message.bytes(); break;
      case Field::kType: type = message.message(); break;
      case Field::kPersistable:
        var.persistable = message.number() != 0;
        var.states_persistable = true;
        break;
      case Field::kNeedCheckFeed: var.need_check_feed = message.number() != 0; break;
      case Field::kIsParameter: var.is_parameter = message.number() != 0; break;
      case Field::kStopGradient: var.stop_gradient = message.number() != 0; break;
      case Field::kAttributes:
        read_attribute(message.message(), fields::kVarValues, purpose, var.attributes);
        break;
      default: message.keep(var.kept);
    }
  }
  var.name = checked_name(required(name, "name"));
  try {
    read_var_type(required(type, "type"), var, purpose);
  } catch (const Error& error) {
    throw error.within(text("variable '{}'", var.name));
  }
  return var;
}

void read_slot(Message message, Slot& slot) {
  std::optional<std::string_view> name;
  while (message.next()) {
    switch (message.field()) {
      case fields::Slot::kName: name = message.bytes(); break;
      case fields::Slot::kVariables: slot.variables.push_back(checked_name(message.bytes())); break;
      default: message.keep(slot.kept);
    }
  }
  slot.name = checked_name(required(name, "parameter"));
}

// Hopping over the fields costs less than moving the slots and attributes as their lists grow.
void reserve_lists(Message message, OpDesc& op) {
  using Field = fields::Op;
  std::array<size_t, Field::kAttributes + 1> counts{};
  while (message.next()) {
    if (message.field() < counts.size()) ++counts[message.field()];
  }
  op.inputs.reserve(counts[Field::kInputs]);
  op.outputs.reserve(counts[Field::kOutputs]);
  op.attributes.edit().reserve(counts[Field::kAttributes]);
}

OpDesc read_op(Message message, size_t index, Purpose purpose) {
  using Field = fields::Op;
  std::optional<std::string> type;
  OpDesc op;
  try {
    reserve_lists(message, op);
    while (message.next()) {
      switch (message.field()) {
        case Field::kInputs: read_slot(message.message(), op.inputs.emplace_back()); break;
        case Field::kOutputs: read_slot(message.message(), op.outputs.emplace_back()); break;
        case Field::kType: type = checked_name(message.bytes()); break;
        case Field::kAttributes:
          read_attribute(message.message(), fields::kOpValues, purpose, op.attributes.edit());
          break;
        case Field::kIsTarget: op.is_target = message.number() != 0; break;
        default: message.keep(op.kept);
      }
    }
    op.type = std::move(required(type, "type"));
  } catch (const Error& error) {
    throw error.within(type ? text("op {} ({})", index, *type) : text("op {}", index));
  }
  return op;
}

BlockDesc read_block(Message message, int64_t position, Purpose purpose) {
  using Field = fields::Block;
  std::optional<int> index, parent;
  BlockDesc block;
  while (message.next()) {
    switch (message.field()) {
      case Field::kIndex: index = message.number<int32_t>(); break;
      case Field::kParent: parent = message.number<int32_t>(); break;
      case Field::kVars: block.vars.push_back(read_var(message.message(), purpose)); break;
      case Field::kOps: block.ops.push_back(read_op(message.message(), block.ops.size(), purpose)); break;
      case Field::kForwardBlock:
        block.forward_block = message.number<int32_t>();
        block.states_forward_block = true;
        break;
      default: message.keep(block.kept);
    }
  }
  if (required(index, "idx") != position) invalid("it calls itself block {}", *index);
  block.parent = required(parent, "parent_idx");
  return block;
}

OpVersion read_op_version(Message message) {
  using Field = fields::OpVersionPair;
  std::optional<std::string_view> type;
  std::optional<int64_t> version;
  while (message.next()) {
    if (message.field() == Field::kType) type = message.bytes();
    if (message.field() == Field::kVersion) version = message.message().peek(fields::Version::kNumber);
  }
  return {checked_name(required(type, "op_name")), static_cast<int>(required(version, "op_version"))};
}

std::vector<OpVersion> read_op_versions(Message message) {
  std::vector<OpVersion> versions;
  while (message.next()) {
    if (message.field() == fields::OpVersions::kPairs) versions.push_back(read_op_version(message.message()));
  }
  return versions;
}

}  // namespace

Program parse_program_desc(std::string_view bytes, Purpose purpose) {
  using Field = fields::Program;
  Program program;
  for (Message message(bytes); message.next();) {
    switch (message.field()) {
      case Field::kBlocks:
        try {
          program.blocks.push_back(read_block(message.message(), std::ssize(program.blocks), purpose));
        } catch (const Error& error) {
          throw error.within(text("block {}", program.blocks.size()));
        }
        break;
      case Field::kVersion:
        program.version = message.message().peek(fields::Version::kNumber);
        if (!program.version) message.keep(program.kept);
        break;
      case Field::kOpVersions: program.op_versions = read_op_versions(message.message()); break;
      default: message.keep(program.kept);
    }
  }
  return program;
}

TensorDesc parse_tensor_desc(std::string_view bytes, int64_t offset) {
  return read_tensor(Message(bytes, offset));
}

}  // namespace sampan
