#include "sampan/program/edit.h"

#include <algorithm>
#include <array>
#include <map>
#include <unordered_set>
#include <utility>

#include "sampan/base/error.h"
#include "sampan/program/scalar.h"

namespace sampan {
namespace {

using Strings = std::vector<std::string>;

// The items of an attribute whose type is one `Item`, or a list of them.
template <class Item>
std::span<Item> items_of(Attribute& attribute, bool is_list) {
  if (auto* item = std::get_if<Item>(&attribute.value); item && !is_list) return {item, 1};
  if (auto* list = std::get_if<std::vector<Item>>(&attribute.value); list && is_list) return *list;
  invalid("attribute '{}' has a value that is not of its type, {}", attribute.name,
          paddle_name(attribute.type));
}

// Makes the value what a saved file would give back.
void conform(Attribute& attribute) {
  using enum AttrType;
  const AttrType type = attribute.type;
  switch (type) {
    case kInt:
    case kInts:
    case kBlock:
    case kBlocks:
      for (const int64_t item : items_of<int64_t>(attribute, type == kInts || type == kBlocks)) {
        if (!std::in_range<int32_t>(item))
          invalid("attribute '{}' holds 32 bits, but got {}", attribute.name, item);
      }
      break;
    case kBool:
    case kBools:
      for (int64_t& item : items_of<int64_t>(attribute, type == kBools)) item = item != 0 ? 1 : 0;
      break;
    case kFloat:
    case kFloats:
      for (double& item : items_of<double>(attribute, type == kFloats)) item = static_cast<float>(item);
      break;
    case kLong:
    case kLongs: items_of<int64_t>(attribute, type == kLongs); break;
    case kFloat64:
    case kFloat64s: items_of<double>(attribute, type == kFloat64s); break;
    case kString:
    case kStrings:
    case kVar:
    case kVars: items_of<std::string>(attribute, type == kStrings || type == kVars); break;
    case kScalar:
    case kScalars: scalars_of(attribute); break;
  }
}

void rename_in(OpDesc& op, std::initializer_list<std::vector<Slot>*> sides, std::string_view old_name,
               std::string_view new_name) {
  const std::string from(old_name), to(new_name);  // Callers often take them from the very lists that change.
  const bool reads = std::ranges::count(sides, &op.inputs) != 0;
  for (std::vector<Slot>* side : sides) {
    for (Slot& slot : *side) std::ranges::replace(slot.variables, from, to);
  }
  for (Attribute& attribute : op.attributes.edit()) {
    if (attribute.name != "op_role_var" && !(reads && names_variables(attribute))) continue;
    if (auto* name = std::get_if<std::string>(&attribute.value); name && *name == from) *name = to;
    if (auto* names = std::get_if<Strings>(&attribute.value)) std::ranges::replace(*names, from, to);
  }
}

void require_kind(const VarDesc& var, bool has_it, std::string_view what) {
  if (has_it) return;
  fail(ErrorKind::kUnavailable, "variable '{}' is a {}, which has no {}", var.name, paddle_name(var.kind),
       what);
}

void require_tensor(const VarDesc& var) {
  using enum VarKind;
  constexpr std::array kKinds = {kDenseTensor, kSelectedRows, kTensorArray, kString,
                                 kStrings,     kVocab,        kSparseCoo,   kSparseCsr};
  require_kind(var, std::ranges::count(kKinds, var.kind) != 0, "single shape or element type");
}

void require_lod_level(const VarDesc& var) {
  require_kind(var, var.kind == VarKind::kDenseTensor || var.kind == VarKind::kTensorArray,
               "single LoD level");
}

// As in Paddle, an element type that was never set reads as the one whose code is 0.
const TensorDesc& blank_tensor() {
  static const TensorDesc blank{.dtype = DType::kBool};
  return blank;
}

}  // namespace

std::string_view paddle_name(AttrType type) {
  constexpr std::array kNames = {"INT",      "FLOAT", "STRING", "INTS",    "FLOATS", "STRINGS",
                                 "BOOL",     "BOOLS", "BLOCK",  "LONG",    "BLOCKS", "LONGS",
                                 "FLOAT64S", "VAR",   "VARS",   "FLOAT64", "SCALAR", "SCALARS"};
  return kNames.at(static_cast<size_t>(type));
}

std::string_view paddle_name(VarKind kind) {
  switch (kind) {
    case VarKind::kDenseTensor: return "LOD_TENSOR";
    case VarKind::kSelectedRows: return "SELECTED_ROWS";
    case VarKind::kFeedMinibatch: return "FEED_MINIBATCH";
    case VarKind::kFetchList: return "FETCH_LIST";
    case VarKind::kStepScopes: return "STEP_SCOPES";
    case VarKind::kLodRankTable: return "LOD_RANK_TABLE";
    case VarKind::kTensorArray: return "LOD_TENSOR_ARRAY";
    case VarKind::kPlaceList: return "PLACE_LIST";
    case VarKind::kReader: return "READER";
    case VarKind::kRaw: return "RAW";
    case VarKind::kTuple: return "TUPLE";
    case VarKind::kString: return "STRING";
    case VarKind::kStrings: return "STRINGS";
    case VarKind::kVocab: return "VOCAB";
    case VarKind::kFeedList: return "FEED_LIST";
    case VarKind::kSparseCoo: return "SPARSE_COO";
    case VarKind::kSparseCsr: return "SPARSE_CSR";
  }
  return {};
}

std::string grad_var_name(std::string_view name) { return std::string(name).append(kGradSuffix); }

std::string grad_original_var_name(std::string_view name) {
  return std::string(name.substr(0, name.rfind(kGradSuffix)));
}

Program empty_program() { return {.blocks = {BlockDesc()}, .version = kNewProgramVersion}; }

void check_block_index(const Program& program, int64_t index) {
  if (index >= 0 && index < std::ssize(program.blocks)) return;
  fail(ErrorKind::kOutOfRange, "there is no block {}: the program has {}", index, program.blocks.size());
}

int append_block(Program& program, int parent) {
  check_block_index(program, parent);
  program.blocks.push_back({.parent = parent});
  return static_cast<int>(program.blocks.size()) - 1;
}

void set_forward_block(Program& program, int block, int64_t forward) {
  BlockDesc& desc = program.blocks[block];
  if (desc.states_forward_block || desc.forward_block != -1) {
    fail(ErrorKind::kPreconditionNotMet, "the forward block of block {} is already set, to {}", block,
         desc.forward_block);
  }
  if (forward != -1) check_block_index(program, forward);
  desc.forward_block = static_cast<int>(forward);
  desc.states_forward_block = true;
}

int declaring_block(const Program& program, int block, std::string_view name) {
  if (name == kEmptyVariable) return -1;
  if (program.blocks[block].vars.contains(name)) return block;
  std::vector<int> reached = {block};
  std::unordered_set<int> seen = {block};  // Forward blocks can form a cycle.
  for (size_t next = 0; next < reached.size(); ++next) {
    const BlockDesc& from = program.blocks[reached[next]];
    for (const int outer : {from.parent, from.forward_block}) {
      if (outer < 0 || outer >= std::ssize(program.blocks) || !seen.insert(outer).second) continue;
      if (program.blocks[outer].vars.contains(name)) return outer;
      reached.push_back(outer);
    }
  }
  return -1;
}

const VarDesc* find_var_recursive(const Program& program, int block, std::string_view name) {
  const int found = declaring_block(program, block, name);
  return found < 0 ? nullptr : program.blocks[found].vars.find(name);
}

VarDesc* find_var_recursive(Program& program, int block, std::string_view name) {
  return const_cast<VarDesc*>(find_var_recursive(std::as_const(program), block, name));
}

VarDesc& declare_var(BlockDesc& block, std::string_view name) {
  VarDesc* found = block.vars.find(name);
  return found ? *found : block.vars.push_back({std::string(name)});
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the argument may be one of the names that change.
void rename_var(BlockDesc& block, std::string from, std::string to) {
  if (from == to || !block.vars.contains(from)) return;
  for (OpDesc& op : block.ops) rename_in(op, {&op.inputs, &op.outputs}, from, to);
  block.vars.erase(to);
  block.vars.rename(from, std::move(to));
}

void move_contents(BlockDesc& from, BlockDesc& to) {
  if (&from == &to) return;
  for (VarDesc& var : from.vars) {
    VarDesc& target = declare_var(to, var.name);
    target = std::move(var);
  }
  // Copied, so that whoever watches one of them does not follow it into another block.
  to.ops = from.ops;
  from.ops = {};
  from.vars = {};
}

void move_block(Program& source, int from, Program& target, int to) {
  if (&source == &target) invalid("block {} can be moved only to another program", from);
  check_block_index(source, from);
  check_block_index(target, to);

  // A parent comes before its children, so one pass finds all that are beneath `from`.
  std::map<int64_t, int> moved = {{from, to}};
  for (int index = from + 1; index < std::ssize(source.blocks); ++index) {
    const auto parent = moved.find(source.blocks[index].parent);
    if (parent != moved.end()) moved[index] = append_block(target, parent->second);
  }
  const auto renumber = [&](auto& index) {
    if (const auto found = moved.find(index); found != moved.end()) index = found->second;
  };
  for (const auto& [old_index, new_index] : moved) {
    const BlockDesc& old_block = source.blocks[old_index];
    BlockDesc& block = target.blocks[new_index];
    if (new_index != to) renumber(block.forward_block = old_block.forward_block);
    for (const VarDesc& var : old_block.vars) {
      if (!block.vars.contains(var.name)) block.vars.push_back(var);
    }
    for (const OpDesc& op : old_block.ops) {
      for (Attribute& attribute : block.ops.push_back(op).attributes.edit()) {
        if (attribute.type != AttrType::kBlock && attribute.type != AttrType::kBlocks) continue;
        std::ranges::for_each(items_of<int64_t>(attribute, attribute.type == AttrType::kBlocks), renumber);
      }
    }
  }
  source.blocks[from].ops = {};
  source.blocks[from].vars = {};
}

void set_slot(std::vector<Slot>& slots, std::string_view name, std::vector<std::string> variables) {
  const auto found = std::ranges::find(slots, name, &Slot::name);
  if (found != slots.end()) {
    found->variables = std::move(variables);
  } else {
    slots.push_back({std::string(name), std::move(variables)});
  }
}

void remove_slot(std::vector<Slot>& slots, std::string_view name) {
  std::erase_if(slots, [copy = std::string(name)](const Slot& slot) { return slot.name == copy; });
}

std::vector<std::string> argument_names(const std::vector<Slot>& slots) {
  std::vector<const Slot*> sorted;
  sorted.reserve(slots.size());
  for (const Slot& slot : slots) sorted.push_back(&slot);
  std::ranges::sort(sorted, {}, &Slot::name);
  Strings names;
  for (const Slot* slot : sorted) names.insert(names.end(), slot->variables.begin(), slot->variables.end());
  return names;
}

std::vector<Slot> inputs_with_attributes(const OpDesc& op) {
  std::vector<Slot> slots = op.inputs;
  for (const Attribute& attribute : op.attributes) {
    if (!names_variables(attribute)) continue;
    const auto* name = std::get_if<std::string>(&attribute.value);
    set_slot(slots, attribute.name, name ? Strings{*name} : std::get<Strings>(attribute.value));
  }
  return slots;
}

void rename_input(OpDesc& op, const std::string& from, const std::string& to) {
  rename_in(op, {&op.inputs}, from, to);
}

void rename_output(OpDesc& op, const std::string& from, const std::string& to) {
  rename_in(op, {&op.outputs}, from, to);
}

void set_attribute(std::vector<Attribute>& attributes, Attribute attribute) {
  conform(attribute);
  const auto found = std::ranges::find(attributes, attribute.name, &Attribute::name);
  if (found != attributes.end()) {
    *found = std::move(attribute);
  } else {
    attributes.push_back(std::move(attribute));
  }
}

void set_attribute(VarDesc& var, Attribute attribute) {
  const AttrType type = attribute.type;
  if (type != AttrType::kInt && type != AttrType::kString && type != AttrType::kInts) {
    invalid("attribute '{}' of variable '{}' must be INT, STRING or INTS, but is {}", attribute.name,
            var.name, paddle_name(type));
  }
  set_attribute(var.attributes, std::move(attribute));
}

void remove_attribute(std::vector<Attribute>& attributes, std::string_view name) {
  std::erase_if(attributes, [copy = std::string(name)](const Attribute& each) { return each.name == copy; });
}

const TensorDesc& tensor_of(const VarDesc& var) {
  require_tensor(var);
  return var.tensor ? *var.tensor : blank_tensor();
}

TensorDesc& mutable_tensor_of(VarDesc& var) {
  require_tensor(var);
  if (var.tensor) return *var.tensor;
  var.kept_of_type.clear();  // A description there would be saved beside the new one.
  return var.tensor.emplace(blank_tensor());
}

int lod_level_of(const VarDesc& var) {
  require_lod_level(var);
  return tensor_of(var).lod_level;
}

void set_lod_level(VarDesc& var, int level) {
  require_lod_level(var);
  TensorDesc& tensor = mutable_tensor_of(var);
  tensor.lod_level = level;
  tensor.states_lod_level = true;
}

std::span<const TensorDesc> reader_tensors_of(const VarDesc& var) {
  require_kind(var, var.kind == VarKind::kReader, "list of tensors");
  return var.reader_tensors;
}

std::span<TensorDesc> mutable_reader_tensors_of(VarDesc& var, size_t count) {
  if (reader_tensors_of(var).size() != count) var.reader_tensors.assign(count, blank_tensor());
  return var.reader_tensors;
}

void set_kind(VarDesc& var, VarKind kind) {
  if (kind == var.kind) return;
  auto& earlier = var.earlier_tensors;
  if (var.tensor) earlier.emplace_back(var.kind, std::move(*var.tensor));
  var.tensor.reset();
  const auto found = std::ranges::find(earlier, kind, [](const auto& entry) { return entry.first; });
  if (found != earlier.end()) {
    var.tensor = std::move(found->second);
    earlier.erase(found);
  }
  var.kind = kind;
  var.kept_of_type.clear();
}

}  // namespace sampan
