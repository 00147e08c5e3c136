// Finds a model's files under the names that Paddle and its model zoos have used.
#pragma once

#include <filesystem>

namespace sampan {

// Model folders hold other JSON too, such as `config.json`.
bool is_pir_program(const std::filesystem::path& path);

// Where the weights of a program file are looked for: a combined file, or else its folder.
std::filesystem::path locate_weights(const std::filesystem::path& program);

}  // namespace sampan
