// From a Program to its Graph.
#include <algorithm>
#include <unordered_map>
#include <utility>

#include "sampan/base/error.h"
#include "sampan/graph/graph.h"

namespace sampan::core {
namespace {

// The variables in a slot, or in an attribute that names some.
struct Argument {
  std::string_view name;
  std::span<const std::string> variables;
};

std::vector<Argument> arguments_in(const std::vector<Slot>& slots) {
  std::vector<Argument> arguments;
  arguments.reserve(slots.size());
  for (const Slot& slot : slots) arguments.push_back({slot.name, slot.variables});
  return arguments;
}

std::vector<std::string_view> in_slot_order(std::vector<Argument> arguments) {
  std::ranges::sort(arguments, {}, &Argument::name);
  std::vector<std::string_view> names;
  names.reserve(arguments.size());
  for (const Argument& argument : arguments) {
    names.insert(names.end(), argument.variables.begin(), argument.variables.end());
  }
  return names;
}

}  // namespace

std::vector<std::string_view> names_read(const OpDesc& op) {
  std::vector<Argument> arguments = arguments_in(op.inputs);
  for (const Attribute& attribute : op.attributes) {
    if (attribute.type != AttrType::kVar && attribute.type != AttrType::kVars) continue;
    if (const auto* name = std::get_if<std::string>(&attribute.value)) {
      arguments.push_back({attribute.name, {name, 1}});
    } else if (const auto* names = std::get_if<std::vector<std::string>>(&attribute.value)) {
      arguments.push_back({attribute.name, *names});
    }
  }
  return in_slot_order(std::move(arguments));
}

std::vector<std::string_view> names_written(const OpDesc& op) {
  return in_slot_order(arguments_in(op.outputs));
}

// Makes the nodes of one block. The program is about to be discarded, so a desc's first node in its own block
// takes it over, and only further nodes need copies.
class GraphBuilder {
 public:
  GraphBuilder(Graph& graph, Program& program)
      : graph_(graph), program_(program), block_(program.blocks[graph.block()]) {
    variables_.reserve(block_.vars.size());
    for (size_t position = 0; position < block_.vars.size(); ++position) {
      std::shared_ptr<VarDesc> desc = block_.vars.watch(position).lock();
      const std::string_view name = desc->name;
      const auto [entry, fresh] =
          variables_.try_emplace(name, Variable{std::move(desc), graph.block(), static_cast<int>(position)});
      if (fresh) declared_.push_back(&entry->second);
    }
  }

  void build(size_t first_op, size_t end_op) {
    for (size_t position = first_op; position < end_op; ++position) add_operator(position);
    if (end_op - first_op == block_.ops.size()) {
      for (Variable* variable : declared_) {
        const std::string& name = variable->desc->name;
        if (!variable->newest && name != kEmptyVariable) add_version(name, *variable);
      }
    }
  }

 private:
  struct Variable {
    std::shared_ptr<VarDesc> desc;  // Null when no block declares it.
    int block = 0;
    int position = Node::kNoPosition;
    Node* newest = nullptr;
  };

  void add_operator(size_t position) {
    Node& op = graph_.create_empty_node(block_.ops[position].type, Node::Type::kOperation);
    op.op_ = block_.ops.watch(position).lock();
    op.position_ = static_cast<int>(position);
    for (const std::string_view name : names_read(*op.op_)) {
      Variable& variable = named(name);
      link(variable.newest ? *variable.newest : add_version(name, variable), op);
    }
    for (const std::string_view name : names_written(*op.op_)) {
      Variable& variable = named(name);
      if (variable.newest && variable.newest->inputs().front() == &op && name != kEmptyVariable) {
        invalid("{} (block {}, op {}): '{}' is among its outputs twice", op.name(), graph_.block(), position,
                name);
      }
      link(op, add_version(name, variable));
    }
  }

  Node& add_version(std::string_view name, Variable& variable) {
    Node& node = graph_.create_empty_node(std::string(name), Node::Type::kVariable);
    if (variable.desc) {
      const bool takes_over = !variable.newest && variable.block == graph_.block();
      node.var_ = takes_over ? variable.desc : std::make_shared<VarDesc>(*variable.desc);
      node.declaring_block_ = variable.block;
      node.position_ = variable.position;
    }
    variable.newest = &node;
    return node;
  }

  Variable& named(std::string_view name) {
    const auto [entry, fresh] = variables_.try_emplace(name);
    if (fresh) entry->second = from_outside(name);
    return entry->second;
  }

  // A gradient block sees its forward block before its parent.
  Variable from_outside(std::string_view name) const {
    for (int index = graph_.block(); index >= 0; index = program_.blocks[index].parent) {
      for (const int block : {index, program_.blocks[index].forward_block}) {
        if (block < 0 || std::cmp_greater_equal(block, program_.blocks.size())) continue;
        if (auto desc = program_.blocks[block].vars.watch(name).lock()) return {std::move(desc), block};
      }
      if (program_.blocks[index].parent >= index) break;
    }
    return {};
  }

  Graph& graph_;
  Program& program_;
  BlockDesc& block_;
  std::unordered_map<std::string_view, Variable> variables_;
  std::vector<Variable*> declared_;  // In the block's order.
};

Graph::Graph(Program program) : Graph(nullptr, 0) {
  const auto end_op = static_cast<int64_t>(program.blocks[0].ops.size());
  build(std::move(program), 0, end_op);
}

Graph::Graph(Program program, int64_t first_op, int64_t end_op) : Graph(nullptr, 0) {
  const size_t count = program.blocks[0].ops.size();
  if (first_op < 0 || first_op > end_op || std::cmp_greater(end_op, count)) {
    invalid("a graph's operators must be a range within 0 to {}, but are {} to {}", count, first_op, end_op);
  }
  build(std::move(program), first_op, end_op);
}

void Graph::build(Program program, int64_t first_op, int64_t end_op) {
  add_blocks_up_to(program.blocks.size());
  GraphBuilder(*this, program).build(first_op, end_op);
  for (const std::unique_ptr<Graph>& graph : other_blocks_) {
    GraphBuilder(*graph, program).build(0, program.blocks[graph->block()].ops.size());
  }
  for (BlockDesc& block : program.blocks) {
    block.ops = {};
    block.vars = {};
  }
  frame_ = std::move(program);
}

}  // namespace sampan::core
