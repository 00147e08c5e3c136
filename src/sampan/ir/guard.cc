#include "sampan/ir/guard.h"

#include <execinfo.h>

#include <array>
#include <cstdlib>

#include "sampan/base/flags.h"

namespace sampan {

namespace {

std::string native_stack() {
  std::array<void*, 32> frames{};
  const int count = backtrace(frames.data(), frames.size());
  const std::unique_ptr<char*, void (*)(void*)> lines(backtrace_symbols(frames.data(), count), std::free);
  return "C++ stack:\n  " + join(std::span(lines.get(), lines ? count : 0), "\n  ");
}

}  // namespace

Error Origin::blame(const Error& error, const std::function<std::string(const Dim&)>& show) const {
  const std::string operands = join(arguments, ", ", [&](const Argument& argument) {
    return text("{} [{}]", argument.label, join(argument.shape, ",", show));
  });
  const int64_t level = flags().call_stack_level.integer();
  return error.within(arguments.empty() ? label : label + " on " + operands)
      .followed_by(
          level >= 1 && !python_stack.empty() ? "The operator was made at:\n" + join(python_stack, "\n") : "")
      .followed_by(level >= 2 ? native_stack() : "");
}

bool holds(Relation relation, int64_t left, int64_t right) {
  switch (relation) {
    case Relation::kEqual: return left == right;
    case Relation::kAtLeast: return left >= right;
    case Relation::kBroadcasts: return left == right || left == 1 || right == 1;
    case Relation::kMultipleOf: break;
  }
  return right > 0 ? left % right == 0 : left == 0;
}

std::string Guard::explain(int64_t left_value, int64_t right_value) const {
  return format_message(complaint, fmt::make_format_args(left_value, right_value));
}

}  // namespace sampan
