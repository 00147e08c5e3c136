// The protobuf programs of Paddle 1.x and 2.x: `__model__` and `.pdmodel`.
#pragma once

#include <string>
#include <string_view>

#include "sampan/formats/model_files.h"

namespace sampan {

// Decodes only; `check_structure` judges the result.
Program parse_program_desc(std::string_view bytes, Purpose purpose);

// The message that heads a tensor in a weights file, where it starts at `offset`.
TensorDesc parse_tensor_desc(std::string_view bytes, int64_t offset);
std::string serialize_tensor_desc(const TensorDesc& tensor);

}  // namespace sampan
