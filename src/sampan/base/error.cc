#include "sampan/base/error.h"

#include <fmt/format.h>

namespace sampan {

Error Error::within(std::string_view context) const {
  return {kind_, text("{}: {}", context, what()), system_code_};
}

Error Error::followed_by(std::string_view details) const {
  return details.empty() ? *this : Error(kind_, text("{}\n{}", what(), details), system_code_);
}

std::string format_message(fmt::string_view format, fmt::format_args arguments) {
  return fmt::vformat(format, arguments);
}

void assertion_failed(const char* condition, const char* file, int line) {
  fail(ErrorKind::kFatal, "internal error in Sampan: `{}` does not hold at {}:{}", condition, file, line);
}

}  // namespace sampan
