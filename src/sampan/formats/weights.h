// The parts of weights files, for writing them without a copy of the elements.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "sampan/program/program.h"

namespace sampan {

// Points into the program and the weights that it was made from.
struct WeightRecord {
  const VarDesc* var;
  std::string header;
  std::string_view elements;
};

// One for each stored variable, in the order of a combined file.
std::vector<WeightRecord> weight_records(const Program& program, const Weights& weights);

// For a variable with a file to itself, its path from the folder. Throws when that leads out of the folder.
std::filesystem::path file_name_in(const std::filesystem::path& folder, const VarDesc& var);

}  // namespace sampan
