#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace sampan {

// The number that the whole of `digits` spells, if it does.
template <class Number>
std::optional<Number> parse_as(std::string_view digits) {
  Number number = 0;
  const auto [stop, problem] = std::from_chars(digits.begin(), digits.end(), number);
  return problem == std::errc() && stop == digits.end() ? std::optional(number) : std::nullopt;
}

}  // namespace sampan
