#include "handles.h"

#include "sampan/program/edit.h"

namespace sampan::python {

BlockHandle block_handle(const std::shared_ptr<Program>& program, int64_t index) {
  check_block_index(*program, index);
  return {program, program->blocks.watch(index), static_cast<int>(index)};
}

OpHandle op_handle(const BlockHandle& block, int64_t index) {
  StableList<OpDesc>& ops = block.get().ops;
  if (index < 0 || index >= std::ssize(ops)) {
    fail(ErrorKind::kOutOfRange, "there is no op {}: block {} has {}", index, block.index, ops.size());
  }
  return {block.program, ops.watch(index), block};
}

std::optional<VarHandle> var_handle(const BlockHandle& block, std::string_view name) {
  std::weak_ptr<VarDesc> var = block.get().vars.watch(name);
  if (var.expired()) return std::nullopt;
  return VarHandle{block.program, std::move(var), block};
}

std::optional<VarHandle> visible_var_handle(const BlockHandle& block, std::string_view name) {
  const int found = declaring_block(block.live_program(), block.index, name);
  if (found < 0) return std::nullopt;
  return var_handle(block_handle(block.program, found), name);
}

DType to_dtype(VarType type) {
  if (const auto dtype = dtype_from_code(static_cast<int64_t>(type))) return *dtype;
  invalid("an element type is needed, but {} is a kind of variable", paddle_name(static_cast<VarKind>(type)));
}

VarKind to_kind(VarType type) {
  if (const auto dtype = dtype_from_code(static_cast<int64_t>(type))) {
    invalid("a kind of variable is needed, but {} is an element type", name_of(*dtype));
  }
  return static_cast<VarKind>(type);
}

}  // namespace sampan::python
