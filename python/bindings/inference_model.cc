// What `sampan.static.io` stands on: programs, with their weights in a scope, to and from files and bytes.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "desc_members.h"
#include "handles.h"
#include "sampan/api/scope.h"
#include "sampan/base/locked_folder.h"
#include "sampan/formats/model_files.h"
#include "sampan/formats/pir.h"
#include "sampan/passes/program/prune.h"

namespace sampan::python {
namespace {

using Path = std::filesystem::path;
using Names = std::vector<std::string>;

ProgramHandle handle_of(Program program) { return {std::make_shared<Program>(std::move(program))}; }

ProgramHandle load(const Path& path, const std::optional<Path>& weights_path, Scope& scope) {
  auto [program, weights] = without_gil([&] {
    const ModelFiles files = locate_model(path, weights_path);
    Program read = read_program(files.program);
    Weights values = read_weights(read, files.weights);
    return std::pair(std::move(read), std::move(values));
  });
  scope.set_weights(weights);
  return handle_of(std::move(program));
}

void save(const ProgramHandle& handle, const Scope& scope, const Path& path) {
  const Program program = *handle.program;
  const Weights weights = scope.weights_of(program);
  without_gil([&] { save_model(program, weights, path); });
}

// Fluid lets the caller name both files.
void save_as(const ProgramHandle& handle, const Scope& scope, const Path& folder, const Path& program_name,
             const Path& weights_name) {
  const std::string program = serialize_program_desc(to_paddle2(*handle.program));
  const std::string weights = serialize_weights(*handle.program, scope.weights_of(*handle.program));
  const NewFile part{weights_name, {weights}};
  without_gil([&] { LockedFolder(folder).replace_files({program_name, {program}}, {&part, 1}); });
}

}  // namespace

void bind_inference_model(nb::module_& module) {
  module.def("_load_model", load, "path"_a, "weights"_a.none(), "scope"_a);
  module.def("_save_model", save);
  module.def("_save_model_as", save_as);
  module.def("_is_pir",
             [](const ProgramHandle& self) { return self.program->format == ProgramFormat::kPir; });
  module.def("_prune_program", [](const ProgramHandle& self, const Names& feeds, const Names& fetches) {
    // Scripts put a `feed` operator in front of an intermediate, and count on its producer being dropped.
    Program unfed = *self.program;
    unfed.blocks[0].ops.erase_if([](const OpDesc& op) { return op.type == "feed"; });
    return handle_of(core::prune(unfed, feeds, fetches));
  });
  module.def("_serialize_program", [](const ProgramHandle& self, bool as_pir) {
    return to_bytes(as_pir ? serialize_pir(*self.program)
                           : serialize_program_desc(to_paddle2(*self.program)));
  });
  module.def("_parse_weights", [](const ProgramHandle& self, const nb::bytes& bytes, Scope& scope) {
    scope.set_weights(parse_weights(*self.program, {bytes.c_str(), bytes.size()}));
  });
  module.def("_serialize_weights", [](const ProgramHandle& self, const Scope& scope) {
    return to_bytes(serialize_weights(*self.program, scope.weights_of(*self.program)));
  });
}

}  // namespace sampan::python
