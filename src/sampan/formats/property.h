// The constants that `paddle.jit.save` stores beside a model, in a `.meta` file.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "sampan/program/program.h"

namespace sampan {

struct Property {
  // Nothing stands for a tensor, which is only carried along.
  using Value = std::variant<std::monostate, float, int64_t, std::string, std::vector<float>, Ints,
                             std::vector<std::string>>;

  struct Entry {
    std::optional<std::string> name;
    Value value;
    KeptFields kept;
  };

  std::vector<Entry> entries;
  KeptFields kept;

  // These throw when there is no such entry, or it is not a float. Of those with one name, the first counts.
  float float_at(int64_t index) const;
  float float_named(std::string_view name) const;
};

Property parse_property(std::string_view bytes);
std::string serialize_property(const Property& property);

}  // namespace sampan
