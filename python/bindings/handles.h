// What Python holds in place of a desc. A handle keeps its owner alive, and raises once its target has been
// removed, so no sequence of calls can leave one dangling.
//
// A reference from `get` lasts only until the next edit, and any Python code may make one: convert all the
// arguments of a call first.
#pragma once

#include <memory>
#include <optional>

#include "sampan/base/error.h"
#include "sampan/program/program.h"

namespace sampan::python {

template <class T>
T& live(const std::weak_ptr<T>& target, std::string_view what) {
  if (target.expired()) fail(ErrorKind::kPreconditionNotMet, "this {} has been removed", what);
  return *target.lock();
}

// core.ProgramDesc
struct ProgramHandle {
  std::shared_ptr<Program> program;
};

// core.BlockDesc
struct BlockHandle {
  std::shared_ptr<Program> program;
  std::weak_ptr<BlockDesc> block;
  int index;
  const void* address = block.lock().get();  // Still tells it apart once it has been removed.

  BlockDesc& get() const { return live(block, "block"); }
  // These too raise once the block has been removed.
  int live_index() const { return get(), index; }
  Program& live_program() const { return get(), *program; }
};

// `owner` is a program, a graph, or the desc itself where it stands alone.
template <class Desc>
struct DescHandle {
  std::shared_ptr<const void> owner;
  std::weak_ptr<Desc> desc;
  std::optional<BlockHandle> block;  // Where its names are looked up, if anywhere.
  const void* address = desc.lock().get();

  Desc& get() const { return live(desc, std::is_same_v<Desc, OpDesc> ? "operator" : "variable"); }
};

using OpHandle = DescHandle<OpDesc>;    // core.OpDesc
using VarHandle = DescHandle<VarDesc>;  // core.VarDesc

// These raise IndexError for a block or an operator that does not exist.
BlockHandle block_handle(const std::shared_ptr<Program>& program, int64_t index);
OpHandle op_handle(const BlockHandle& block, int64_t index);
// Nothing if the block itself does not declare it.
std::optional<VarHandle> var_handle(const BlockHandle& block, std::string_view name);
// From the block outwards.
std::optional<VarHandle> visible_var_handle(const BlockHandle& block, std::string_view name);

template <class Desc>
DescHandle<Desc> standalone(Desc desc) {
  const auto owned = std::make_shared<Desc>(std::move(desc));
  return {owned, owned};
}

// core.VarDesc.VarType. Paddle has one enum for both DType and VarKind, with the same codes as theirs.
enum class VarType : uint8_t {};

inline VarType to_var_type(DType dtype) { return static_cast<VarType>(dtype); }
inline VarType to_var_type(VarKind kind) { return static_cast<VarType>(kind); }
// Each raises ValueError for a member of the other sort.
DType to_dtype(VarType type);
VarKind to_kind(VarType type);

}  // namespace sampan::python
