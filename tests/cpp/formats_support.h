// What the tests of the readers share: a protobuf writer, a way to compare operators, and damage.
#pragma once

#include <gmock/gmock.h>

#include <protozero/pbf_writer.hpp>
#include <string>
#include <type_traits>
#include <vector>

#include "sampan/base/error.h"
#include "sampan/program/program.h"

namespace sampan::test {

// One encoded field. A message is its fields joined with `+`.
template <class Value>
std::string field(uint32_t number, const Value& value) {
  std::string bytes;
  protozero::pbf_writer writer(bytes);
  if constexpr (std::is_same_v<Value, float>) {
    writer.add_float(number, value);
  } else if constexpr (std::is_same_v<Value, double>) {
    writer.add_double(number, value);
  } else if constexpr (std::is_integral_v<Value> || std::is_enum_v<Value>) {
    writer.add_int64(number, static_cast<int64_t>(value));
  } else {
    writer.add_bytes(number, std::string(value));
  }
  return bytes;
}

inline std::string tensor_message(DType dtype, const Ints& shape) {
  return field(1, dtype) + join(shape, "", [](int64_t size) { return field(2, size); });
}

// As "concat X=a,b -> Out=c axis=1".
inline std::vector<std::string> listing(const BlockDesc& block) {
  const auto slot_text = [](const Slot& slot) {
    return text(" {}={}", slot.name, join(slot.variables, ","));
  };
  const auto value_text = []<class Value>(const Value& value) {
    if constexpr (std::is_arithmetic_v<Value> || std::is_same_v<Value, std::string>) {
      return text("{}", value);
    } else {
      return text("[{}]", join(value, ","));
    }
  };
  const auto attribute_text = [&](const Attribute& attribute) {
    return text(" {}={}", attribute.name, std::visit(value_text, attribute.value));
  };
  std::vector<std::string> lines;
  lines.reserve(block.ops.size());
  for (const OpDesc& op : block.ops) {
    lines.push_back(op.type + join(op.inputs, "", slot_text) + " ->" + join(op.outputs, "", slot_text) +
                    join(op.attributes, "", attribute_text));
  }
  return lines;
}

// Matches a callable that throws an Error whose message holds `words`.
inline auto fails_with(const std::string& words, ErrorKind kind = ErrorKind::kInvalidArgument) {
  return testing::Throws<Error>(testing::AllOf(testing::Property(&Error::what, testing::HasSubstr(words)),
                                               testing::Property(&Error::kind, kind)));
}

template <class Read>
void expect_every_truncation_to_fail(const std::string& bytes, Read read) {
  for (size_t length = 0; length < bytes.size(); ++length) {
    // A copy of just this size, so that a sanitizer sees any read past the end.
    const std::vector<char> cut(bytes.data(), bytes.data() + length);
    EXPECT_THAT([&] { read(std::string_view(cut.data(), length)); }, fails_with("")) << "length " << length;
  }
}

// Puts each of `replacements` at each position. The result may be a valid file; an error must blame the file.
template <class Read>
void expect_changed_bytes_to_be_survived(const std::string& bytes, std::string_view replacements, Read read) {
  int refused = 0;
  std::vector<char> changed(bytes.begin(), bytes.end());
  for (size_t position = 0; position < bytes.size(); ++position) {
    for (const char replacement : replacements) {
      changed[position] = replacement;
      try {
        read(std::string_view(changed.data(), changed.size()));
      } catch (const Error& error) {
        EXPECT_THAT(error.kind(), testing::AnyOf(ErrorKind::kInvalidArgument, ErrorKind::kUnimplemented))
            << "byte " << position << ": " << error.what();
        ++refused;
      }
    }
    changed[position] = bytes[position];
  }
  EXPECT_GT(refused, 0);
}

// Small numbers, a tag of each wire type, and both sides of a varint's continuation bit.
constexpr std::string_view kBinaryDamage{"\0\1\2\x08\x09\x0a\x0d\x11\x7f\x80\xff", 11};

}  // namespace sampan::test
