// Lays a model out in files, where `locate_model` and Paddle will look for them.
#include <algorithm>
#include <array>

#include "sampan/base/error.h"
#include "sampan/base/file.h"
#include "sampan/base/locked_folder.h"
#include "sampan/formats/content.h"
#include "sampan/formats/locate.h"
#include "sampan/formats/model_files.h"
#include "sampan/formats/pir.h"
#include "sampan/formats/weights.h"

namespace sampan {
namespace {

namespace fs = std::filesystem;

using Records = std::span<const WeightRecord>;

constexpr std::string_view kFluidProgram = "__model__";

fs::file_status status_of(const fs::path& path) {
  std::error_code ignored;
  return fs::status(path, ignored);
}

fs::path folder_of(const fs::path& file) { return file.has_parent_path() ? file.parent_path() : "."; }

NewFile weights_file(fs::path name, Records records) {
  NewFile file{std::move(name)};
  for (const WeightRecord& record : records)
    file.pieces.insert(file.pieces.end(), {record.header, record.elements});
  return file;
}

// With one of these names, a weight would be taken for a program or for all the weights.
void check_unreserved(const fs::path& name) {
  constexpr auto kReserved =
      std::to_array<std::string_view>({kFluidProgram, "model", "__model__.json", "__model__.pdiparams",
                                       "__params__", "params", ".__model__.saving"});
  if (std::ranges::count(kReserved, name.begin()->native()) != 0) {
    invalid("a Fluid folder cannot have a weight named '{}'; save the model as .pdmodel", name.native());
  }
}

std::vector<NewFile> separate_files(const fs::path& folder, Records records) {
  std::vector<NewFile> files;
  for (const WeightRecord& record : records) {
    files.push_back(weights_file(file_name_in(folder, *record.var), {&record, 1}));
    check_unreserved(files.back().name);
  }
  return files;
}

// In a Fluid folder the model chooses the names, so they may be those of the user's own files.
void check_holds_weights(const fs::path& file) {
  if (fs::is_regular_file(status_of(file)) && identify(File(file).contents(kHeadSize)) != Content::kWeights) {
    invalid("saving would replace '{}', which is not a weights file", file.native());
  }
}

// Another program that takes its weights from the same place.
std::optional<fs::path> program_sharing_weights(const ModelFiles& files) {
  const fs::path prefix = fs::path(files.program).replace_extension();
  for (const fs::path& other : {fs::path(prefix) += ".json", fs::path(prefix) += ".pdmodel",
                                fs::path(prefix).replace_filename("model")}) {
    const bool is_program =
        other.extension() == ".json" ? is_pir_program(other) : fs::is_regular_file(status_of(other));
    if (other != files.program && is_program && locate_weights(other) == files.weights) return other;
  }
  return std::nullopt;
}

ModelFiles write_model(const fs::path& program_file, std::string_view program, Records records) {
  const fs::path folder = folder_of(program_file);
  const LockedFolder locked(folder);
  const ModelFiles files{program_file, locate_weights(program_file)};

  std::vector<NewFile> parts;
  if (files.weights == folder) {
    parts = separate_files(folder, records);
  } else if (!records.empty()) {
    parts = {weights_file(files.weights.filename(), records)};
  }
  std::erase_if(parts, [&](const NewFile& part) { return locked.holds(part); });
  if (program_file.filename() == kFluidProgram) {
    for (const NewFile& part : parts) check_holds_weights(folder / part.name);
  }
  const bool replaces_weights = std::ranges::any_of(
      parts, [&](const NewFile& part) { return fs::exists(status_of(folder / part.name)); });
  if (const auto other = program_sharing_weights(files); other && replaces_weights) {
    invalid("saving would change the weights of '{}'; remove it, or save under another name",
            other->native());
  }
  locked.replace_files({program_file.filename(), {program}}, parts);
  return files;
}

ModelFiles write_fluid_model(const fs::path& folder, std::string_view program, Records records) {
  std::error_code error;
  const bool is_new = fs::create_directory(folder, error);
  if (error) cannot_write(folder, error.value());
  try {
    if (is_new) sync_folder(folder / "..");
    return write_model(folder / kFluidProgram, program, records);
  } catch (...) {
    if (is_new) fs::remove(folder, error);
    throw;
  }
}

}  // namespace

ModelFiles save_model(const Program& program, const Weights& weights, const fs::path& path) {
  const bool is_pir = path.extension() == ".json";
  const bool is_fluid = !is_pir && path.extension() != ".pdmodel";
  if (is_fluid && path.has_extension() && !fs::is_directory(status_of(path))) {
    invalid(
        "expected a path that ends in .pdmodel or .json, or a folder with no suffix or a final '/', but got "
        "'{}'",
        path.native());
  }
  const std::string bytes = is_pir ? serialize_pir(program) : serialize_program_desc(to_paddle2(program));
  const std::vector<WeightRecord> records = weight_records(program, weights);
  return is_fluid ? write_fluid_model(path, bytes, records) : write_model(path, bytes, records);
}

}  // namespace sampan
