#pragma once

#include "sampan/runtime/kernel.h"

namespace sampan {

// The elements of an int64 operand that is not in a ring.
inline std::span<const int64_t> integers_of(const View& view) {
  return {view.as<int64_t>(), static_cast<size_t>(view.count())};
}

}  // namespace sampan
