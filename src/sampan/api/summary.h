// What a program file holds, for `sampan inspect`. It needs no weights, and works on models that cannot run.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sampan/api/model.h"

namespace sampan {

struct Summary {
  std::filesystem::path file;
  std::string format;  // "ProgramDesc" or "PIR"
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  std::map<std::string, int64_t> operators;  // How many of each type, over all blocks.
  int64_t parameters = 0;                    // Elements
  int64_t parameter_bytes = 0;
  // Of the convolutions and matrix products, a multiply-add being two. Absent when something is
  // unsupported or the input sizes are not known.
  std::optional<double> flops;
  std::vector<std::string> unsupported;  // One line for each cause.
};

// `shapes` gives input sizes for the count of FLOPs. An input without one has its declared sizes, and a
// batch of 1 where that is unknown.
Summary summarize(const std::filesystem::path& path, const std::map<std::string, Ints>& shapes = {});

struct ListedVariable {
  std::string slot;
  std::string name;
  std::string type;  // As declared, such as "float32[-1,3]"; empty for what is no tensor.
};

struct ListedOperator {
  int block = 0;
  int64_t position = 0;
  std::string type;
  std::vector<ListedVariable> inputs;
  std::vector<ListedVariable> outputs;
};

// The operators of all blocks, in order, under the names that an editor of the program sees.
std::vector<ListedOperator> list_operators(const std::filesystem::path& path);

}  // namespace sampan
