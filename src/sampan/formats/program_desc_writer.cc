// Each `write_*` encodes one message of Paddle's framework.proto.
#include <algorithm>
#include <utility>

#include "sampan/base/error.h"
#include "sampan/formats/program_desc.h"
#include "sampan/formats/program_fields.h"
#include "sampan/formats/wire.h"

namespace sampan {
namespace {

void write_tensor(Encoder& out, const TensorDesc& tensor) {
  const auto as_read = [](int64_t size) { return std::max<int64_t>(size, -1); };
  const bool is_unchanged = std::ranges::equal(tensor.stated_shape, tensor.shape, {}, as_read);
  out.add(fields::Tensor::kDataType, tensor.dtype);
  out.add(fields::Tensor::kDims, is_unchanged ? tensor.stated_shape : tensor.shape);
}

void write_lod_tensor(Encoder& out, const TensorDesc& tensor) {
  out.add_message(fields::LodTensor::kTensor, [&](Encoder& inner) { write_tensor(inner, tensor); });
  if (tensor.lod_level != 0 || tensor.states_lod_level)
    out.add(fields::LodTensor::kLodLevel, tensor.lod_level);
}

void write_var_type(Encoder& out, const VarDesc& var) {
  const bool is_reader = var.kind == VarKind::kReader;
  const bool is_described = is_reader ? !var.reader_tensors.empty() : var.tensor.has_value();
  const uint32_t description = is_described ? fields::description_of(var.kind) : 0;
  out.restore(var.kept_of_type, description);
  out.add(fields::VarType::kKind, var.kind);
  if (description == 0) return;
  out.add_message(description, [&](Encoder& inner) {
    if (!is_reader) return (fields::has_lod(var.kind) ? write_lod_tensor : write_tensor)(inner, *var.tensor);
    for (const TensorDesc& tensor : var.reader_tensors) {
      inner.add_message(fields::Reader::kTensors, [&](Encoder& each) { write_lod_tensor(each, tensor); });
    }
  });
}

// Calls `action` with a span of the attribute's items, of which a single value has one.
template <class Action>
void with_items(const Attribute& attribute, Action action) {
  std::visit(
      [&]<class Value>(const Value& value) {
        if constexpr (std::is_arithmetic_v<Value> || std::is_same_v<Value, std::string>) {
          action(std::span(&value, 1));
        } else {
          action(std::span(value));
        }
      },
      attribute.value);
}

// `Stored` is the type that the file has for each item.
template <class Stored>
void write_items(Encoder& out, uint32_t field, const Attribute& attribute) {
  with_items(attribute, [&]<class Item>(std::span<const Item> items) {
    for (const Item& item : items) {
      if constexpr (!std::is_convertible_v<Item, Stored> ||
                    (std::is_integral_v<Stored> && std::is_floating_point_v<Item>)) {
        invalid("the value of attribute '{}' is not of its type", attribute.name);
      } else {
        if constexpr (std::is_same_v<Stored, int32_t>) {
          if (!std::in_range<int32_t>(item))
            invalid("attribute '{}' has 32 bits, too few for {}", attribute.name, item);
        }
        out.add(field, static_cast<Stored>(item));
      }
    }
  });
}

template <class Number>
void write_scalar(Encoder& out, ScalarKind kind, std::span<const Number> parts) {
  using Field = fields::Scalar;
  out.add(Field::kKind, kind);
  switch (kind) {
    case ScalarKind::kBool: return out.add(Field::kBool, parts[0] != 0);
    case ScalarKind::kInteger: {
      constexpr DType kType = std::is_integral_v<Number> ? DType::kInt64 : DType::kFloat64;
      return out.add(Field::kInteger, load_element<int64_t>(kType, std::as_bytes(parts).data(), 0));
    }
    case ScalarKind::kReal: return out.add(Field::kReal, static_cast<double>(parts[0]));
    case ScalarKind::kComplex:
      return out.add_message(Field::kComplex, [&](Encoder& inner) {
        inner.add(fields::Complex::kReal, static_cast<double>(parts[0]));
        inner.add(fields::Complex::kImaginary, static_cast<double>(parts[1]));
      });
  }
}

void write_scalars(Encoder& out, uint32_t field, const Attribute& attribute) {
  with_items(attribute, [&]<class Item>(std::span<const Item> items) {
    if constexpr (std::is_arithmetic_v<Item>) {
      std::vector<ScalarKind> kinds = attribute.scalar_kinds;
      if (kinds.size() + std::ranges::count(kinds, ScalarKind::kComplex) != items.size()) {
        kinds.assign(items.size(), std::is_integral_v<Item> ? ScalarKind::kInteger : ScalarKind::kReal);
      }
      for (const ScalarKind kind : kinds) {
        out.add_message(field, [&](Encoder& inner) { write_scalar(inner, kind, items); });
        items = items.subspan(kind == ScalarKind::kComplex ? 2 : 1);
      }
    } else if (!items.empty()) {
      invalid("the value of attribute '{}' is not of its type", attribute.name);
    }
  });
}

void write_attribute(Encoder& out, const Attribute& attribute, const fields::ValueFields& value_fields) {
  const uint32_t field = value_fields.at(static_cast<size_t>(attribute.type));
  if (field == 0)
    invalid("attribute '{}' of a variable must be an int, a string or a list of ints", attribute.name);
  out.restore(attribute.kept, field);
  out.add(fields::Attribute::kName, attribute.name);
  out.add(fields::Attribute::kType, attribute.type);
  using enum AttrType;
  switch (attribute.type) {
    case kBool:
    case kBools: return write_items<bool>(out, field, attribute);
    case kInt:
    case kInts:
    case kBlock:
    case kBlocks: return write_items<int32_t>(out, field, attribute);
    case kLong:
    case kLongs: return write_items<int64_t>(out, field, attribute);
    case kFloat:
    case kFloats: return write_items<float>(out, field, attribute);
    case kFloat64:
    case kFloat64s: return write_items<double>(out, field, attribute);
    case kString:
    case kStrings:
    case kVar:
    case kVars: return write_items<std::string_view>(out, field, attribute);
    case kScalar:
    case kScalars: return write_scalars(out, field, attribute);
  }
}

void write_attributes(Encoder& out, uint32_t field, const std::vector<Attribute>& attributes,
                      const fields::ValueFields& value_fields, std::string_view owner) {
  try {
    for (const Attribute& attribute : attributes) {
      out.add_message(field, [&](Encoder& inner) { write_attribute(inner, attribute, value_fields); });
    }
  } catch (const Error& error) {
    throw error.within(owner);
  }
}

void write_var(Encoder& out, const VarDesc& var) {
  using Field = fields::Var;
  out.restore(var.kept);
  out.add(Field::kName, var.name);
  out.add_message(Field::kType, [&](Encoder& inner) { write_var_type(inner, var); });
  if (var.persistable || var.states_persistable) out.add(Field::kPersistable, var.persistable);
  out.add(Field::kNeedCheckFeed, var.need_check_feed);
  out.add(Field::kIsParameter, var.is_parameter);
  out.add(Field::kStopGradient, var.stop_gradient);
  write_attributes(out, Field::kAttributes, var.attributes, fields::kVarValues, var.name);
}

void write_slots(Encoder& out, uint32_t field, const std::vector<Slot>& slots) {
  for (const Slot& slot : slots) {
    out.add_message(field, [&](Encoder& inner) {
      inner.restore(slot.kept);
      inner.add(fields::Slot::kName, slot.name);
      inner.add(fields::Slot::kVariables, slot.variables);
    });
  }
}

void write_op(Encoder& out, const OpDesc& op) {
  using Field = fields::Op;
  out.restore(op.kept);
  write_slots(out, Field::kInputs, op.inputs);
  write_slots(out, Field::kOutputs, op.outputs);
  out.add(Field::kType, op.type);
  write_attributes(out, Field::kAttributes, op.attributes, fields::kOpValues, op.type);
  out.add(Field::kIsTarget, op.is_target);
}

void write_block(Encoder& out, const BlockDesc& block, int index) {
  using Field = fields::Block;
  out.restore(block.kept);
  out.add(Field::kIndex, index);
  out.add(Field::kParent, block.parent);
  for (const VarDesc& var : block.vars)
    out.add_message(Field::kVars, [&](Encoder& inner) { write_var(inner, var); });
  for (const OpDesc& op : block.ops)
    out.add_message(Field::kOps, [&](Encoder& inner) { write_op(inner, op); });
  if (block.forward_block != -1 || block.states_forward_block)
    out.add(Field::kForwardBlock, block.forward_block);
}

void write_version(Encoder& out, uint32_t field, int64_t version) {
  out.add_message(field, [&](Encoder& inner) { inner.add(fields::Version::kNumber, version); });
}

void write_op_versions(Encoder& out, const std::vector<OpVersion>& versions) {
  for (const OpVersion& each : versions) {
    out.add_message(fields::OpVersions::kPairs, [&](Encoder& pair) {
      pair.add(fields::OpVersionPair::kType, each.type);
      write_version(pair, fields::OpVersionPair::kVersion, each.version);
    });
  }
}

void write_program(Encoder& out, const Program& program) {
  using Field = fields::Program;
  out.restore(program.kept, program.version ? Field::kVersion : 0);
  for (int index = 0; index < std::ssize(program.blocks); ++index) {
    out.add_message(Field::kBlocks,
                    [&](Encoder& inner) { write_block(inner, program.blocks[index], index); });
  }
  if (program.version) write_version(out, Field::kVersion, *program.version);
  if (program.op_versions) {
    out.add_message(Field::kOpVersions,
                    [&](Encoder& inner) { write_op_versions(inner, *program.op_versions); });
  }
}

}  // namespace

std::string serialize_program_desc(const Program& program) {
  return Encoder::encode([&](Encoder& out) { write_program(out, program); });
}

std::string serialize_block(const BlockDesc& block, int index) {
  return Encoder::encode([&](Encoder& out) { write_block(out, block, index); });
}

std::string serialize_op(const OpDesc& op) {
  return Encoder::encode([&](Encoder& out) { write_op(out, op); });
}

std::string serialize_var(const VarDesc& var) {
  return Encoder::encode([&](Encoder& out) { write_var(out, var); });
}

std::string serialize_tensor_desc(const TensorDesc& tensor) {
  return Encoder::encode([&](Encoder& out) { write_tensor(out, tensor); });
}

}  // namespace sampan
