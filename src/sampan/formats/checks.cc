#include "sampan/formats/checks.h"

#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>

#include <algorithm>
#include <span>

#include "sampan/base/error.h"

namespace sampan {
namespace {

bool is_text(std::string_view bytes) {
  if (std::ranges::all_of(bytes, [](signed char byte) { return byte > 0; })) return true;
  rapidjson::MemoryStream stream(bytes.data(), bytes.size());
  while (stream.Tell() < bytes.size()) {
    unsigned code_point = 0;
    if (!rapidjson::UTF8<>::Decode(stream, &code_point) || code_point == 0) return false;
  }
  return true;
}

std::string escaped(std::string_view bytes) {
  constexpr size_t kLongest = 80;
  return join(bytes.substr(0, kLongest), "", [](char byte) {
    return byte >= ' ' && byte <= '~' ? std::string(1, byte) : text("\\x{:02x}", static_cast<uint8_t>(byte));
  });
}

void check_tree(const StableList<BlockDesc>& blocks) {
  if (blocks.empty()) invalid("the program has no blocks");
  if (blocks[0].parent != -1) invalid("block 0 must have no parent, but names block {}", blocks[0].parent);
  std::vector<int> depths(blocks.size());
  for (int index = 1; index < std::ssize(blocks); ++index) {
    const int parent = blocks[index].parent;
    if (parent < 0 || parent >= index) {
      invalid("the parent of block {} must be an earlier block, but is {}", index, parent);
    }
    depths[index] = depths[parent] + 1;
    if (depths[index] > kMaxBlockDepth) invalid("blocks are nested more than {} deep", kMaxBlockDepth);
  }
}

std::span<const int64_t> blocks_named_by(const Attribute& attribute) {
  if (attribute.type == AttrType::kBlock) return {&std::get<int64_t>(attribute.value), 1};
  if (attribute.type == AttrType::kBlocks) return std::get<Ints>(attribute.value);
  return {};
}

void check_sub_blocks(const StableList<BlockDesc>& blocks, int block, size_t op_index) {
  const OpDesc& op = blocks[block].ops[op_index];
  for (const Attribute& attribute : op.attributes) {
    for (const int64_t child : blocks_named_by(attribute)) {
      const std::string claim =
          text("{} (block {}, op {}): '{}' names block {}", op.type, block, op_index, attribute.name, child);
      if (child < 0 || child >= std::ssize(blocks)) {
        invalid("{}, but the last block is {}", claim, blocks.size() - 1);
      }
      // The block of a gradient operator hangs beneath the forward block, whose variables it reads.
      if (child <= block || (blocks[child].parent != block && !op.type.ends_with("_grad"))) {
        invalid("{}, which is not a child of block {}", claim, block);
      }
    }
  }
}

}  // namespace

std::string checked_name(std::string_view name) {
  if (!is_text(name)) invalid("the name '{}' is not UTF-8 text", escaped(name));
  return std::string(name);
}

Ints checked_shape(Ints shape) {
  if (shape.size() > kMaxRank) invalid("a shape has {} axes, but the limit is {}", shape.size(), kMaxRank);
  for (int64_t& size : shape) size = std::max<int64_t>(size, -1);
  return shape;
}

void check_structure(const Program& program) {
  check_tree(program.blocks);
  for (int index = 0; index < std::ssize(program.blocks); ++index) {
    const BlockDesc& block = program.blocks[index];
    for (const VarDesc& var : block.vars) {
      if (block.vars.find(var.name) != &var) invalid("block {} declares '{}' twice", index, var.name);
    }
    for (size_t op = 0; op < block.ops.size(); ++op) check_sub_blocks(program.blocks, index, op);
  }
  feed_names(program);
  fetch_names(program);
}

}  // namespace sampan
