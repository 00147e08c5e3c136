// Where a tensor lives or a program runs. Any place can be named, and only the CPU can be used.
#pragma once

#include <cstdint>
#include <string>

#include "sampan/base/error.h"

namespace sampan {

struct Place {
  enum class Kind : uint8_t { kCpu, kCuda, kCudaPinned, kXpu };

  Kind kind = Kind::kCpu;
  int device = 0;

  bool operator==(const Place&) const = default;
};

// As Paddle prints it: "Place(gpu:0)".
inline std::string to_string(const Place& place) {
  switch (place.kind) {
    case Place::Kind::kCuda: return text("Place(gpu:{})", place.device);
    case Place::Kind::kCudaPinned: return "Place(gpu_pinned)";
    case Place::Kind::kXpu: return text("Place(xpu:{})", place.device);
    case Place::Kind::kCpu: break;
  }
  return "Place(cpu)";
}

inline void require_available(const Place& place) {
  if (place.kind != Place::Kind::kCpu)
    fail(ErrorKind::kUnavailable, "{} is not available: Sampan runs on CPUPlace()", to_string(place));
}

}  // namespace sampan
