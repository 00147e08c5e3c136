// Cuts a graph into segments. A node's level counts the host steps that must run, one after another, before
// its operands and its sizes are known. Each level is one segment, followed by its host steps.
#include "sampan/runtime/plan.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "sampan/base/error.h"

namespace sampan {
namespace {

bool is_constant(Value value) { return value.as<Constant>() != nullptr; }
bool is_on_host(Value value) { return value.primitive()->on_host(); }

class Planner {
 public:
  Planner(Plan& plan, const Graph& graph, const PlanOptions& options)
      : plan_(plan),
        graph_(graph),
        options_(options),
        steps_(graph),
        level_of_(graph),
        segment_of_(graph, -1),
        register_of_(graph, -1),
        symbol_levels_(plan.symbol_count) {}

  void run(const LoopState& state) {
    add_inputs(state);
    for (const Value value : graph_.sorted()) {
      try {
        assign_level(value);
      } catch (const Error& error) {
        throw value.origin() ? error.within(value.origin()->label) : error;
      }
    }
    for (const Guard& guard : graph_.guards())
      level(level_of(std::array{guard.left, guard.right})).nodes.guards.push_back(guard);
    connect_segments();
    for (Level& each : levels_) append(each);
    plan_.outputs = operands_for(graph_.outputs());
    mark_last_uses();
    plan_.symbols.assign(symbols_.begin(), symbols_.end());
  }

 private:
  struct Level {
    SegmentNodes nodes;
    std::vector<std::pair<Value, HostStep>> host_steps;
  };

  Level& level(int index) {
    if (index >= std::ssize(levels_)) levels_.resize(index + 1);
    return levels_[index];
  }

  void add_inputs(const LoopState& state) {
    first_varying_level_ = state.inputs > 0 ? 1 : 0;
    for (const Dim& symbol : state.symbols) symbol_levels_[symbol.symbol_index().value()] = 1;
    SegmentNodes& first = level(0).nodes;
    std::set<int> found;
    for (const Value input : graph_.inputs()) {
      register_of_[input] = plan_.register_count++;
      if (register_of_[input] < state.inputs) level_of_[input] = 1;
      if (!input.type().is_array && level_of_[input] == 0) first.inputs.push_back(input);
      for (int axis = 0; axis < input.rank(); ++axis) {
        if (const std::optional<int> symbol = input.size(axis).symbol_index();
            symbol && found.insert(*symbol).second)
          (level_of_[input] > 0 ? plan_.state_findings : plan_.input_findings)
              .push_back({register_of_[input], axis, *symbol});
      }
    }
  }

  // Levels

  int level_of(const Dim::Atom& atom) {
    if (atom.kind == Dim::Atom::Kind::kSymbol) return symbol_levels_.at(atom.left.offset());
    if (const auto known = atom_levels_.find(atom.id); known != atom_levels_.end()) return known->second;
    const int result = level_of(std::array{atom.left, atom.right});
    return atom_levels_[atom.id] = result;
  }

  int level_of(std::span<const Dim> sizes) {
    int result = 0;
    for (const Dim& size : sizes) {
      for (const Dim::Term& term : size.terms()) {
        for (const auto& factor : term.factors) result = std::max(result, level_of(*factor));
      }
    }
    return result;
  }

  void assign_level(Value value) {
    if (value.as<Input>() != nullptr || is_constant(value)) return;
    int& index = level_of_[value];
    index = std::max(level_of(value.shape()), value.primitive()->varies() ? first_varying_level_ : 0);
    for (const Type& element : value.type().elements) index = std::max(index, level_of(element.shape));
    for (const Value operand : value.operands()) index = std::max(index, level_of_[operand]);

    if (is_on_host(value)) {
      HostStep step = make_host_step(value, options_);
      for (const Plan& body : step.bodies) {
        for (const int symbol : body.symbols) index = std::max(index, symbol_levels_[symbol]);
        symbols_.insert(body.symbols.begin(), body.symbols.end());
      }
      level(index++).host_steps.emplace_back(value, std::move(step));
      for (const Dim& found : value.primitive()->finds())
        symbol_levels_[found.symbol_index().value()] = index;
    } else if (value.as<Result>() == nullptr || !is_on_host(value.operand(0))) {
      steps_[value] = make_step(value, options_);
      if (steps_[value]) index = std::max(index, level_of(steps_[value]->kernel->sizes()));
      level(index).nodes.inside.push_back(value);
      segment_of_[value] = index;
    }
  }

  // Makes each value that leaves a segment one of its outputs, and an input of the segments that read it.
  void connect_segments() {
    ValueMap<char> leaves(graph_);
    const auto read_outside = [&](Value value) {
      if (segment_of_[value] >= 0 && std::exchange(leaves[value], 1) == 0)
        levels_[segment_of_[value]].nodes.outputs.push_back(value);
    };
    std::ranges::for_each(graph_.outputs(), read_outside);
    ValueMap<int> last_reader(graph_, -1);
    for (const Value input : graph_.inputs()) last_reader[input] = 0;
    for (int index = 0; index < std::ssize(levels_); ++index) {
      SegmentNodes& nodes = levels_[index].nodes;
      for (const Value value : nodes.inside) {
        for (const Value operand : value.operands()) {
          if (segment_of_[operand] == index || is_constant(operand)) continue;
          if (std::exchange(last_reader[operand], index) != index) nodes.inputs.push_back(operand);
          read_outside(operand);
        }
      }
      for (const auto& [value, step] : levels_[index].host_steps)
        std::ranges::for_each(value.operands(), read_outside);
    }
  }

  // Instructions

  int register_of(Value value) {
    if (register_of_[value] >= 0) return register_of_[value];
    if (const auto* result = value.as<Result>()) return register_of_[value.operand(0)] + result->index;
    plan_.constants.emplace_back(plan_.register_count, value.as<Constant>()->tensor);
    return register_of_[value] = plan_.register_count++;
  }

  std::vector<Plan::Operand> operands_for(Operands values) {
    std::vector<Plan::Operand> operands;
    for (const Value value : values) operands.push_back({register_of(value)});
    return operands;
  }

  void append(Level& each) {
    const SegmentNodes& nodes = each.nodes;
    if (plan_.instructions.empty() || !nodes.inside.empty() || !nodes.guards.empty()) {
      Segment segment = make_segment(nodes, steps_, options_);
      symbols_.insert(segment.tape.symbols().begin(), segment.tape.symbols().end());
      plan_.instructions.push_back({std::move(segment), operands_for(nodes.inputs), plan_.register_count});
      for (const Value output : nodes.outputs) register_of_[output] = plan_.register_count++;
    }
    for (auto& [value, step] : each.host_steps) {
      std::vector<Plan::Operand> operands = operands_for(value.operands());
      register_of_[value] = plan_.register_count;
      std::vector<Plan::Finding> findings;
      std::set<Dim> wanted(value.primitive()->finds().begin(), value.primitive()->finds().end());
      for (const Type& type : step.results) {
        for (int axis = 0; axis < std::ssize(type.shape); ++axis) {
          if (wanted.erase(type.shape[axis]) > 0)
            findings.push_back({plan_.register_count, axis, type.shape[axis].symbol_index().value()});
        }
        ++plan_.register_count;
      }
      plan_.instructions.push_back(
          {std::move(step), std::move(operands), register_of_[value], std::move(findings)});
    }
  }

  void mark_last_uses() {
    std::vector<char> used_later(plan_.register_count);
    const auto mark = [&](std::vector<Plan::Operand>& operands) {
      for (Plan::Operand& operand : operands | std::views::reverse)
        operand.is_last_use = std::exchange(used_later[operand.source], 1) == 0;
    };
    mark(plan_.outputs);
    for (Plan::Instruction& each : plan_.instructions | std::views::reverse) mark(each.inputs);
  }

  Plan& plan_;
  const Graph& graph_;
  const PlanOptions& options_;
  ValueMap<std::shared_ptr<Segment::Step>> steps_;
  ValueMap<int> level_of_;     // The first level that may read the value.
  ValueMap<int> segment_of_;   // The level whose segment computes it, or -1.
  ValueMap<int> register_of_;  // The first of them, for a tuple.
  int first_varying_level_ = 0;
  std::vector<int> symbol_levels_;
  std::unordered_map<uint64_t, int> atom_levels_;
  std::vector<Level> levels_;
  std::set<int> symbols_;
};

}  // namespace

Plan::Plan(const Graph& graph, const PlanOptions& options, const LoopState& state)
    : threads(options.threads), symbol_count(static_cast<int>(graph.declared_sizes().size())) {
  Planner(*this, graph, options).run(state);
}

}  // namespace sampan
