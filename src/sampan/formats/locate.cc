#include "sampan/formats/locate.h"

#include <cerrno>
#include <set>

#include "sampan/base/error.h"
#include "sampan/base/file.h"
#include "sampan/formats/content.h"
#include "sampan/formats/model_files.h"

namespace sampan {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

fs::path with_suffix(fs::path prefix, std::string_view suffix) { return prefix += suffix; }

// Where both generations were exported, the newer is taken, as Paddle 3 does.
std::optional<fs::path> program_with_prefix(const fs::path& prefix) {
  const fs::path json = with_suffix(prefix, ".json");
  const fs::path protobuf = with_suffix(prefix, ".pdmodel");
  if (is_file(protobuf)) return is_pir_program(json) ? json : protobuf;
  return is_file(json) ? std::optional(json) : std::nullopt;
}

std::set<fs::path> programs_in(const fs::path& folder) {
  std::set<fs::path> programs;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    const fs::path& path = entry->path();
    const fs::path prefix = folder / path.stem();
    if ((path.filename() == "__model__" || path.filename() == "model") && is_file(path)) {
      programs.insert(path);
    } else if (path.extension() == ".pdmodel" || path.extension() == ".pdiparams" ||
               (path.extension() == ".json" && is_pir_program(path))) {
      if (const auto program = program_with_prefix(prefix)) programs.insert(*program);
    }
  }
  if (error) cannot_read(folder, error.value());
  return programs;
}

fs::path locate_program(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (fs::is_directory(status)) {
    const std::set<fs::path> programs = programs_in(path);
    if (programs.size() == 1) return *programs.begin();
    if (programs.size() > 1) {
      invalid("the folder '{}' holds {} models; name one of them: {}", path.native(), programs.size(),
              join(programs, ", ", [](const fs::path& program) { return program.filename().string(); }));
    }
  } else if (fs::exists(status)) {
    return path;
  }
  if (const auto program = program_with_prefix(path)) return *program;
  if (error) cannot_read(path, error.value());
  throw Error(ErrorKind::kExternal,
              text("the folder '{}' holds no Paddle program (.pdmodel, .json or __model__)", path.native()),
              ENOENT);
}

}  // namespace

bool is_pir_program(const fs::path& path) {
  if (!is_file(path)) return false;
  const std::string head = File(path).contents(kHeadSize);
  return head.find("\"base_code\"") != std::string::npos || head.find("\"regions\"") != std::string::npos;
}

fs::path locate_weights(const fs::path& program) {
  fs::path combined = fs::path(program).replace_extension(".pdiparams");
  if (is_file(combined) || (program.has_extension() && program.stem() != "__model__")) return combined;
  fs::path folder = program.has_parent_path() ? program.parent_path() : ".";
  for (const char* name : {"__params__", "params"}) {
    if (is_file(folder / name)) return folder / name;
  }
  return folder;
}

ModelFiles locate_model(const fs::path& path, const std::optional<fs::path>& weights) {
  const fs::path program = locate_program(path);
  return {program, weights ? *weights : locate_weights(program)};
}

}  // namespace sampan
