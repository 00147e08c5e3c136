#include "sampan/passes/program/prune.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

#include "sampan/base/error.h"
#include "sampan/graph/algorithms.h"
#include "sampan/ops/block_scope.h"
#include "sampan/ops/schema.h"
#include "sampan/passes/program/builtin.h"
#include "sampan/passes/program/operators.h"
#include "sampan/program/edit.h"

namespace sampan::core {
namespace {

using Names = std::unordered_set<std::string_view>;
using NameList = std::vector<std::string_view>;

// What an operator of block 0 does to that block's variables, also through the blocks that it runs.
struct Effects {
  Effects(const Program& program, const OpDesc& op) : reads(names_read(op)), writes(names_written(op)) {
    std::erase_if(writes, [&](std::string_view name) { return passes_through(op, name); });
    for (Ints pending = blocks_of(op); !pending.empty();) {
      const int64_t index = pending.back();
      pending.pop_back();
      if (index <= 0 || index >= std::ssize(program.blocks))
        invalid("{} runs block {}, which is not a sub-block", op.type, index);
      if (!blocks.insert(index).second) continue;
      const auto is_outer = [&](std::string_view name) {
        return declaring_block(program, static_cast<int>(index), name) == 0;
      };
      for (const OpDesc& inner : program.blocks[index].ops) {
        std::ranges::copy_if(names_read(inner), std::back_inserter(reads), is_outer);
        std::ranges::copy_if(names_written(inner), std::back_inserter(writes), is_outer);
        std::ranges::copy(blocks_of(inner), std::back_inserter(pending));
      }
    }
    std::erase(reads, kEmptyVariable);
    std::erase(writes, kEmptyVariable);
  }

  NameList reads;
  NameList writes;
  std::set<int64_t> blocks;
};

// The operators that the fetches need, found by walking block 0 backwards.
class Slice {
 public:
  Slice(const Program& program, std::span<const std::string> feeds, std::span<const std::string> fetches)
      : program_(program), needed_(fetches.begin(), fetches.end()) {
    const StableList<OpDesc>& ops = program.blocks[0].ops;
    std::vector<Effects> effects;
    effects.reserve(ops.size());
    for (const OpDesc& op : ops) effects.emplace_back(program, op);
    find_cuts(effects, feeds);
    for (size_t index = ops.size(); index-- > 0;) {
      if (!is_feed_or_fetch(ops[index])) visit(index, effects[index]);
    }
    std::ranges::reverse(kept_);
  }

  const std::vector<size_t>& kept() const { return kept_; }
  const std::set<int64_t>& blocks() const { return blocks_; }
  const Names& sources() const { return needed_; }
  // A feed that an operator computes. It stands for the variable's last value.
  bool is_cut(std::string_view name) const { return last_write_.contains(name); }

  // The variables whose values must come from outside, weights aside, in the block's order.
  std::vector<std::string> inputs() const {
    const std::vector<std::string> fed = feed_names(program_);
    const Names original(fed.begin(), fed.end());
    std::vector<std::string> names;
    for (const VarDesc& var : program_.blocks[0].vars) {
      const bool is_made =
          written_.contains(var.name) || var.persistable || var.kind != VarKind::kDenseTensor;
      if (needed_.contains(var.name) && (!is_made || original.contains(var.name))) names.push_back(var.name);
    }
    return names;
  }

 private:
  // A variable that is fed already, or is read before it is written, may be overwritten like any other.
  void find_cuts(std::span<const Effects> effects, std::span<const std::string> feeds) {
    Names computed(feeds.begin(), feeds.end());
    for (size_t index = 0; index < effects.size(); ++index) {
      const bool is_feed = program_.blocks[0].ops[index].type == "feed";
      for (const std::string_view name : is_feed ? effects[index].writes : effects[index].reads) {
        if (!is_cut(name)) computed.erase(name);
      }
      for (const std::string_view name : effects[index].writes) {
        if (computed.contains(name)) last_write_[name] = index;
      }
    }
  }

  void visit(size_t index, const Effects& effects) {
    const OpDesc& op = program_.blocks[0].ops[index];
    if (std::ranges::none_of(effects.writes,
                             [&](std::string_view name) { return needed_.contains(name) && !is_cut(name); }))
      return;
    kept_.push_back(index);
    blocks_.insert(effects.blocks.begin(), effects.blocks.end());
    // Any other operator may write only a part of its output, or only sometimes.
    const bool overwrites =
        is_supported(op) && effects.blocks.empty() && !OpRegistry::builtin().at(op.type).is_impure;
    for (const std::string_view name : effects.writes) {
      if (is_cut(name) && !effects.blocks.empty())
        invalid("'{}' cannot be fed: {} (block 0, op {}) writes it, and is needed", name, op.type, index);
      if (is_cut(name)) continue;
      if (overwrites) needed_.erase(name);
      written_.insert(name);
    }
    for (const std::string_view name : effects.reads) {
      if (is_cut(name) && index <= last_write_.at(name))
        invalid("'{}' cannot be fed: {} (block 0, op {}) needs an earlier value of it", name, op.type, index);
      needed_.insert(name);
      if (overwrites) written_.erase(name);
    }
  }

  const Program& program_;
  std::unordered_map<std::string_view, size_t> last_write_;
  Names needed_;
  Names written_;
  std::vector<size_t> kept_;
  std::set<int64_t> blocks_;
};

void require_declared(const Program& program, std::span<const std::string> names, std::string_view role) {
  for (const std::string& name : names) {
    if (!program.blocks[0].vars.contains(name))
      invalid("the {} '{}' is not a variable of block 0", role, name);
  }
}

// Appends the blocks in `kept`, and those around them, and renumbers all references to blocks.
void copy_blocks(const Program& program, std::set<int64_t> kept, Program& pruned) {
  for (int64_t index = std::ssize(program.blocks) - 1; index > 0; --index) {
    const BlockDesc& block = program.blocks[index];
    if (kept.contains(index)) kept.insert({block.parent, block.forward_block});
  }
  std::map<int64_t, int> numbers = {{0, 0}};
  for (const int64_t index : kept) {
    if (index <= 0 || index >= std::ssize(program.blocks)) continue;
    numbers.emplace(index, numbers.size());
    pruned.blocks.push_back(program.blocks[index]);
  }
  const auto renumbered = [&](int64_t index) { return numbers.contains(index) ? numbers.at(index) : -1; };
  for (BlockDesc& block : pruned.blocks) {
    block.parent = renumbered(block.parent);
    block.forward_block = renumbered(block.forward_block);
    for (OpDesc& op : block.ops) {
      for (Attribute& attribute : op.attributes.edit()) {
        if (attribute.type == AttrType::kBlock)
          attribute.value = int64_t{renumbered(std::get<int64_t>(attribute.value))};
        auto* several = std::get_if<Ints>(&attribute.value);
        if (attribute.type == AttrType::kBlocks && several)
          std::ranges::transform(*several, several->begin(), renumbered);
      }
    }
  }
}

// An operator that stays for one output must not overwrite a feed with another.
OpDesc sparing_feeds(OpDesc op, const Slice& slice, const BlockDesc& source, BlockDesc& target) {
  for (const std::string& name : argument_names(op.outputs)) {
    if (!slice.is_cut(name)) continue;
    VarDesc spare = *source.vars.find(name);
    while (source.vars.contains(spare.name) || target.vars.contains(spare.name)) spare.name += ".unused";
    rename_output(op, name, spare.name);
    target.vars.push_back(std::move(spare));
  }
  return op;
}

void declare_used(const BlockDesc& source, Program& pruned) {
  Names used;
  for (const BlockDesc& block : pruned.blocks) {
    for (const OpDesc& op : block.ops) {
      for (const NameList& names : {names_read(op), names_written(op)})
        used.insert(names.begin(), names.end());
    }
  }
  NamedList<VarDesc>& vars = pruned.blocks[0].vars;
  for (const VarDesc& var : source.vars) {
    if (used.contains(var.name) && !vars.contains(var.name)) vars.push_back(var);
  }
}

// Adds the variable that holds the feeds or the fetches, under its usual name unless a tensor has that.
std::string add_holder(std::string name, VarKind kind, const BlockDesc& source, BlockDesc& target) {
  while (source.vars.contains(name) && source.vars.find(name)->kind != kind) name += "_";
  return target.vars.push_back({.name = std::move(name), .kind = kind, .persistable = true}).name;
}

void prune_graph(PassContext& context) {
  const Program program = to_program(*context.graph);
  auto feeds = context.attribute<std::vector<std::string>>("feeds");
  auto fetches = context.attribute<std::vector<std::string>>("fetches");
  if (fetches.empty()) fetches = fetch_names(program);
  if (fetches.empty()) invalid("the program fetches nothing, so the attribute 'fetches' is required");
  if (feeds.empty()) feeds = needed_feeds(program, fetches);
  Program pruned = prune(program, feeds, fetches);

  const auto count = [](const Program& each) {
    return std::ranges::count_if(each.blocks[0].ops, std::not_fn(is_feed_or_fetch));
  };
  if (const int64_t removed = count(program) - count(pruned); removed > 0)
    context.report.changes["pruned_operator"] = removed;
  context.graph->reset(std::move(pruned));
}

}  // namespace

std::vector<std::string> needed_feeds(const Program& program, std::span<const std::string> fetches) {
  std::vector<std::string> inputs = Slice(program, {}, fetches).inputs();
  const Names needed(inputs.begin(), inputs.end());
  std::vector<std::string> feeds = feed_names(program);
  if (feeds.empty()) return inputs;
  std::erase_if(feeds, [&](const std::string& name) { return !needed.contains(name); });
  return feeds;
}

Needs needs_of(const Program& program, std::span<const std::string> feeds,
               std::span<const std::string> fetches, bool with_updates) {
  const BlockDesc& block = program.blocks[0];
  const auto add_updates = [&](const OpDesc& op, auto output) {
    if (is_feed_or_fetch(op)) return;
    for (const std::string_view name : Effects(program, op).writes) {
      const VarDesc* var = block.vars.find(name);
      if (var != nullptr && var->persistable) *output++ = var->name;
    }
  };
  std::vector<std::string> targets(fetches.begin(), fetches.end());
  if (with_updates) {
    for (const OpDesc& op : block.ops) add_updates(op, std::back_inserter(targets));
  }
  const Slice slice(program, feeds, targets);
  Needs needs{slice.kept(), slice.blocks()};
  for (const std::string_view name : slice.sources()) needs.sources.emplace(name);
  for (const size_t index : slice.kept())
    add_updates(block.ops[index], std::inserter(needs.updated, needs.updated.end()));
  std::ranges::copy_if(feeds, std::back_inserter(needs.cuts),
                       [&](const std::string& name) { return slice.is_cut(name); });
  return needs;
}

Program prune(const Program& program, std::span<const std::string> feeds,
              std::span<const std::string> fetches) {
  require_declared(program, feeds, "feed");
  require_declared(program, fetches, "fetch");
  Names fed;
  for (const std::string& name : feeds) {
    if (!fed.insert(name).second) invalid("the feed '{}' is given twice", name);
  }
  const Slice slice(program, feeds, fetches);
  for (const std::string& name : slice.inputs()) {
    if (!fed.contains(name))
      invalid("the fetches need '{}', which is neither fed, computed nor a weight", name);
  }

  const BlockDesc& source = program.blocks[0];
  Program pruned{program.format, {BlockDesc()}, program.version, program.op_versions, program.kept};
  BlockDesc& block = pruned.blocks[0];
  const auto column = [](size_t index) {
    return Attribute{"col", AttrType::kInt, static_cast<int64_t>(index)};
  };
  const std::string feed = add_holder("feed", VarKind::kFeedMinibatch, source, block);
  const std::string fetch = add_holder("fetch", VarKind::kFetchList, source, block);
  for (size_t i = 0; i < feeds.size(); ++i)
    block.ops.push_back({"feed", {{"X", {feed}}}, {{"Out", {feeds[i]}}}, {column(i)}});
  for (const size_t index : slice.kept())
    block.ops.push_back(sparing_feeds(source.ops[index], slice, source, block));
  for (size_t i = 0; i < fetches.size(); ++i)
    block.ops.push_back({"fetch", {{"X", {fetches[i]}}}, {{"Out", {fetch}}}, {column(i)}});

  copy_blocks(program, slice.blocks(), pruned);
  declare_used(source, pruned);
  for (const std::string& name : feeds) {
    VarDesc& var = *block.vars.find(name);
    var.persistable = false;
    var.is_parameter.reset();
  }
  return pruned;
}

void define_pruning(PassRegistry& passes) {
  const std::vector<std::string> none;
  passes.add({.name = "prune_pass",
              .description = "Cuts the program down to chosen feeds and fetches",
              .run = prune_graph,
              .attributes = {{"feeds", PassAttributeType::kStrings, none},
                             {"fetches", PassAttributeType::kStrings, none}}});
}

}  // namespace sampan::core
