// Tells what a file is from its first bytes, so that a wrong one gets a useful error.
#pragma once

#include <cstdint>
#include <string_view>

namespace sampan {

enum class Content : uint8_t {
  kUnknown,
  kProgramDesc,
  kJson,
  kWeights,
  kEmpty,
  kLfsPointer,
  kHtml,
  kArchive,
  kOnnx,
  kPickle,
};

// The bytes that `identify` looks at.
constexpr int64_t kHeadSize = 512;

Content identify(std::string_view head);

// Throws "expected <wanted>, but this appears to be ...", with the remedy where there is one.
[[noreturn]] void wrong_content(Content content, std::string_view wanted);

std::string_view without_byte_order_mark(std::string_view bytes);

}  // namespace sampan
