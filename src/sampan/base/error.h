// Raising errors. Bad input throws `Error`; SAMPAN_ASSERT is for our own bugs, and throws too, because a
// library must not take its host down.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "sampan/base/exception.h"

namespace sampan {

// Out of line, so that a file that only reports errors does not compile the formatter.
std::string format_message(fmt::string_view format, fmt::format_args arguments);

template <class... Arguments>
std::string text(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  return format_message(format, fmt::make_format_args(arguments...));
}

template <class... Arguments>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Error(kind, format_message(format, fmt::make_format_args(arguments...)));
}

template <class... Arguments>
[[noreturn]] void invalid(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Error(ErrorKind::kInvalidArgument, format_message(format, fmt::make_format_args(arguments...)));
}

template <class... Arguments>
[[noreturn]] void unimplemented(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Error(ErrorKind::kUnimplemented, format_message(format, fmt::make_format_args(arguments...)));
}

// The items of a range as text, each through `describe`.
template <class Items, class Describe>
std::string join(const Items& items, std::string_view separator, const Describe& describe) {
  std::string joined;
  std::string_view before;
  for (const auto& item : items) {
    joined.append(before).append(describe(item));
    before = separator;
  }
  return joined;
}

template <class Items>
std::string join(const Items& items, std::string_view separator = ", ") {
  return join(items, separator, [](const auto& item) { return text("{}", item); });
}

[[noreturn]] void assertion_failed(const char* condition, const char* file, int line);

}  // namespace sampan

#define SAMPAN_ASSERT(condition) \
  ((condition) ? void() : ::sampan::assertion_failed(#condition, __FILE_NAME__, __LINE__))
