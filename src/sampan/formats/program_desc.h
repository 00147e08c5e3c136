// The protobuf programs of Paddle 1.x and 2.x: `__model__` and `.pdmodel`.
#pragma once

#include <string_view>

#include "sampan/program/program.h"

namespace sampan {

// Decodes only; `check_structure` judges the result.
Program parse_program_desc(std::string_view bytes);

// The message that heads a tensor in a weights file, where it starts at `offset`.
TensorDesc parse_tensor_desc(std::string_view bytes, int64_t offset);

}  // namespace sampan
