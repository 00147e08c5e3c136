// One number as another type, the way a cast converts it.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace sampan {

// C++ leaves a float that no integer can hold undefined; we give what x86 gives.
template <class To, class From>
To convert(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Wide = std::conditional_t<sizeof(To) == 8, int64_t, int32_t>;
    constexpr Wide kLowest = std::numeric_limits<Wide>::min();
    return static_cast<To>(std::abs(value) < -static_cast<From>(kLowest) ? static_cast<Wide>(value)
                                                                         : kLowest);
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace sampan
