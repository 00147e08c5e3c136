#include "sampan/ir/guard.h"

#include "sampan/base/error.h"

namespace sampan {

std::string Origin::describe(const std::function<std::string(const Dim&)>& show) const {
  if (arguments.empty()) return label;
  return label + " on " + join(arguments, ", ", [&](const Argument& argument) {
           return text("{} [{}]", argument.label, join(argument.shape, ",", show));
         });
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
