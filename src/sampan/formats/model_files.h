// Reads and writes models of any generation, where and how Paddle saves them. In reading, the content decides
// the format, every size is checked against the file before anything is allocated, and nothing stays mapped.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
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

enum class Purpose : uint8_t {
  kEditing,  // Keeps all that a ProgramDesc says, so that it can be written back.
  kRunning,  // Skips call stacks, which can be most of a file, and refuses types that Sampan cannot hold.
};

Program read_program(const std::filesystem::path& file, Purpose purpose = Purpose::kEditing);
Weights read_weights(const Program& program, const std::filesystem::path& file_or_folder);

// The same, from the bytes of a program file and of a combined weights file.
Program parse_program(std::string_view bytes, Purpose purpose = Purpose::kEditing);
Weights parse_weights(const Program& program, std::string_view bytes);

// Protobuf messages of the descs as they stand: what was parsed and not edited gives the same bytes.
std::string serialize_program_desc(const Program& program);
std::string serialize_block(const BlockDesc& block, int index);
std::string serialize_op(const OpDesc& op);
std::string serialize_var(const VarDesc& var);

// A combined weights file. Each stored variable needs a tensor of its declared type; others are ignored.
std::string serialize_weights(const Program& program, const Weights& weights);

// The same computation as Paddle 2.6 spells it, for a program that came from PIR; any other is returned as it
// is. Throws with every cause if there is no such spelling.
Program to_paddle2(Program program);

// The suffix of `path` decides the format: ".pdmodel" and ".json" get a ".pdiparams" beside them, and no
// suffix means a Fluid folder. A failure changes nothing, and a kill never leaves a program with another
// model's weights; see LockedFolder::replace_files.
ModelFiles save_model(const Program& program, const Weights& weights, const std::filesystem::path& path);

}  // namespace sampan
