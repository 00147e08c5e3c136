// Reads a model, of any generation, from where and how Paddle saved it. The content decides the format.
// Every size is checked against the file before anything is allocated, and nothing stays mapped.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "sampan/program/program.h"

namespace sampan {

struct ModelFiles {
  std::filesystem::path program;
  // A combined file, or the folder that has one file per variable.
  std::filesystem::path weights;
};

// `path` is a folder, a program file, or a prefix such as "dir/inference". Without `weights`, they are
// looked for beside the program under Paddle's usual names.
ModelFiles locate_model(const std::filesystem::path& path,
                        const std::optional<std::filesystem::path>& weights = std::nullopt);

Program read_program(const std::filesystem::path& file);
Weights read_weights(const Program& program, const std::filesystem::path& file_or_folder);

// The same, from the bytes of a program file and of a combined weights file.
Program parse_program(std::string_view bytes);
Weights parse_weights(const Program& program, std::string_view bytes);

}  // namespace sampan
