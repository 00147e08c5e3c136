// `ProgramDesc` and `BlockDesc`.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "arguments.h"
#include "desc_members.h"
#include "sampan/formats/model_files.h"
#include "sampan/program/edit.h"

namespace sampan::python {
namespace {

void construct(ProgramHandle* self, Program program) {
  new (self) ProgramHandle{std::make_shared<Program>(std::move(program))};
}

Program parse(const nb::bytes& bytes) { return parse_program({bytes.c_str(), bytes.size()}); }

void set_parent(const BlockHandle& block, int parent) {
  const bool fits = block.index == 0 ? parent == -1 : parent >= 0 && parent < block.index;
  if (!fits) invalid("the parent of block {} must be an earlier block, but is {}", block.index, parent);
  block.get().parent = parent;
}

OpHandle insert_op(const BlockHandle& block, int64_t index) {
  StableList<OpDesc>& ops = block.get().ops;
  if (index < 0 || index > std::ssize(ops)) {
    fail(ErrorKind::kOutOfRange, "cannot insert an op at {}: block {} has {}", index, block.index,
         ops.size());
  }
  ops.insert(index, {});
  return op_handle(block, index);
}

void remove_ops(const BlockHandle& block, int64_t start, int64_t end) {
  StableList<OpDesc>& ops = block.get().ops;
  if (start < 0 || start > end || end > std::ssize(ops)) {
    fail(ErrorKind::kOutOfRange, "cannot remove ops [{}, {}): block {} has {}", start, end, block.index,
         ops.size());
  }
  ops.erase(start, end);
}

std::vector<VarHandle> all_vars(const BlockHandle& block) {
  NamedList<VarDesc>& vars = block.get().vars;
  std::vector<std::pair<std::string_view, size_t>> order;
  order.reserve(vars.size());
  for (const VarDesc& var : vars) order.emplace_back(var.name, order.size());
  std::ranges::sort(order);
  std::vector<VarHandle> handles;
  handles.reserve(vars.size());
  for (const auto& [name, position] : order) handles.push_back({block.program, vars.watch(position), block});
  return handles;
}

void bind_block(nb::module_& module) {
  using Self = const BlockHandle&;
  nb::class_<BlockHandle> block(module, "BlockDesc", "Variables, and operators in the order that they run.");
  bind_identity(block, [](Self self) { return self.address; });
  block.def_prop_ro("id", [](Self self) { return self.live_index(); })
      .def_prop_ro("parent", [](Self self) { return self.get().parent; })
      .def("set_parent_idx", set_parent)
      .def("get_forward_block_idx", [](Self self) { return self.get().forward_block; })
      .def("_set_forward_block_idx",
           [](Self self, int64_t index) { set_forward_block(self.live_program(), self.index, index); })
      .def("op_size", [](Self self) { return self.get().ops.size(); })
      .def("op", op_handle)
      .def("append_op", [](Self self) { return insert_op(self, std::ssize(self.get().ops)); })
      .def("_prepend_op", [](Self self) { return insert_op(self, 0); })
      .def("_insert_op", insert_op)
      .def("_remove_op", remove_ops, "start"_a, "end"_a)
      .def(
          "var",
          [](Self self, const Text& name) {
            return var_handle(self, declare_var(self.get(), name.name()).name);
          },
          nb::sig("def var(self, name: str | bytes, /) -> VarDesc"),
          "Declares the variable, if the block has not.")
      .def("has_var", [](Self self, const Text& name) { return self.get().vars.contains(name.bytes); })
      .def("find_var", [](Self self, const Text& name) { return var_handle(self, name.bytes); })
      .def("has_var_recursive",
           [](Self self, const Text& name) { return visible_var_handle(self, name.bytes).has_value(); })
      .def("find_var_recursive",
           [](Self self, const Text& name) { return visible_var_handle(self, name.bytes); })
      .def("_rename_var",
           [](Self self, const Text& from, const Text& to) { rename_var(self.get(), from.bytes, to.name()); })
      .def("_remove_var", [](Self self, const Text& name) { self.get().vars.erase(name.bytes); })
      .def("all_vars", all_vars, "In order of name.")
      .def("_move_from", [](Self self, Self other) { move_contents(other.get(), self.get()); })
      .def("serialize_to_string",
           [](Self self) { return to_bytes(serialize_block(self.get(), self.index)); });
}

void bind_program(nb::module_& module) {
  using Self = const ProgramHandle&;
  nb::class_<ProgramHandle> program(module, "ProgramDesc",
                                    "A tree of blocks, from a file of any generation.");
  bind_identity(program, [](Self self) { return self.program.get(); });
  program.def("__init__", [](ProgramHandle* self) { construct(self, empty_program()); })
      .def("__init__", [](ProgramHandle* self, Self other) { construct(self, *other.program); })
      .def("__init__", [](ProgramHandle* self, const nb::bytes& bytes) { construct(self, parse(bytes)); })
      .def("num_blocks", [](Self self) { return self.program->blocks.size(); })
      .def("block", [](Self self, int64_t index) { return block_handle(self.program, index); })
      .def("append_block",
           [](Self self, const BlockHandle& parent) {
             return block_handle(self.program, append_block(*self.program, parent.live_index()));
           })
      .def("get_feed_target_names", [](Self self) { return feed_names(*self.program); })
      .def("get_fetch_target_names", [](Self self) { return fetch_names(*self.program); })
      .def("_version", [](Self self) { return self.program->version.value_or(0); })
      .def(
          "_set_version", [](Self self, int64_t version) { self.program->version = version; },
          "version"_a = kNewProgramVersion)
      .def(
          "flush", [](Self) {}, "Does nothing: an edit takes effect at once.")
      .def(
          "need_update", [](Self) { return false; }, "False: there is never anything to flush.")
      .def(
          "parse_from_string", [](Self self, const nb::bytes& bytes) { *self.program = parse(bytes); },
          "Replaces the whole program. Its earlier blocks, operators and variables count as removed.")
      .def(
          "serialize_to_string",
          [](Self self, Truth legacy_format) {
            return to_bytes(legacy_format.value ? serialize_program_desc(to_paddle2(*self.program))
                                                : serialize_program_desc(*self.program));
          },
          "legacy_format"_a = false,
          "A ProgramDesc message. With `legacy_format`, of the program as Paddle 2.6 spells it.")
      .def(
          "cached_hash_str",
          [](Self self) {
            return std::to_string(std::hash<std::string>()(serialize_program_desc(*self.program)));
          },
          "A hash of the program as it stands now.");
}

void bind_names(nb::module_& module) {
  module.def("grad_var_name", [](const Text& name) { return grad_var_name(name.name()); });
  module.def("grad_original_var_name", [](const Text& name) { return grad_original_var_name(name.name()); });
  for (const auto& [function, name] : {std::pair("empty_var_name", kEmptyVariable),
                                       {"kEmptyVarName", kEmptyVariable},
                                       {"kTempVarName", kTempVariable},
                                       {"grad_var_suffix", kGradSuffix},
                                       {"kGradVarSuffix", kGradSuffix},
                                       {"kZeroVarSuffix", kZeroSuffix},
                                       {"kNewGradSuffix", kNewGradSuffix},
                                       {"kAutoParallelSuffix", "@AUTO_PARALLEL"}}) {
    module.def(function, [name = name] { return std::string(name); });
  }
}

}  // namespace

void bind_program_desc(nb::module_& module) {
  bind_block(module);
  bind_program(module);
  bind_names(module);
}

}  // namespace sampan::python
