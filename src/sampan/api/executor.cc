// A run is a Model of the part of the program that it needs. The weights that the part only reads are its
// constants, so they are folded and packed as at load; those that it also writes are inputs and outputs.
#include "sampan/api/executor.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "sampan/base/error.h"
#include "sampan/base/flags.h"
#include "sampan/formats/model_files.h"
#include "sampan/ops/lower_program.h"
#include "sampan/passes/program/prune.h"
#include "sampan/program/sparse_table.h"

namespace sampan {
namespace {

using Names = std::vector<std::string>;

// A scope's tensors are never written, so equal addresses mean equal elements.
bool is_same(const Tensor& a, const Tensor& b) {
  return a.data() == b.data() && a.dtype() == b.dtype() && a.shape() == b.shape();
}

TensorSpec spec_of(const std::string& name, const LodTensor& value) {
  return {name, value.tensor.dtype(), value.tensor.shape(), static_cast<int>(value.lod.size())};
}

std::string listed(const Names& names) {
  constexpr size_t kMostShown = 20;
  if (names.empty()) return "none";
  const std::string shown = join(std::span(names).first(std::min(names.size(), kMostShown)), ", ",
                                 [](const std::string& name) { return text("'{}'", name); });
  return names.size() > kMostShown ? text("{} and {} more", shown, names.size() - kMostShown) : shown;
}

// The variables that are meant to be fed.
Names inputs_of(const Program& program) {
  std::set<std::string> names;
  for (const OpDesc& op : program.blocks[0].ops) {
    if (op.type == "feed") names.insert(op.output("Out").begin(), op.output("Out").end());
  }
  for (const VarDesc& var : program.blocks[0].vars) {
    if (var.need_check_feed.value_or(false)) names.insert(var.name);
  }
  return {names.begin(), names.end()};
}

// Latest first, since those are the likeliest to be meant.
Names results_of(const Program& program) {
  Names names;
  std::set<std::string_view> seen{kEmptyVariable};
  for (const OpDesc& op : program.blocks[0].ops | std::views::reverse) {
    for (const Slot& slot : op.type == "fetch" ? op.inputs : op.outputs) {
      std::ranges::copy_if(slot.variables, std::back_inserter(names),
                           [&](const std::string& name) { return seen.insert(name).second; });
    }
  }
  return names;
}

// The type to compile a feed for: its own, with -1 for each size that the program does not declare so.
TensorSpec checked_feed(const Program& program, const std::string& name, const LodTensor& value) {
  const Tensor& feed = value.tensor;
  const VarDesc* var = program.blocks[0].vars.find(name);
  if (var == nullptr)
    invalid("the program has no variable '{}' to feed; its inputs are {}", name, listed(inputs_of(program)));
  if (!feed.defined()) invalid("the feed '{}' is not initialised", name);
  TensorSpec spec{name, feed.dtype(), Ints(feed.shape().size(), -1), static_cast<int>(value.lod.size())};
  if (!var->tensor) return spec;

  const TensorDesc& declared = *var->tensor;
  const auto fits = [](int64_t wanted, int64_t size) { return wanted < 0 || wanted == size; };
  if (var->need_check_feed.value_or(false) &&
      (feed.dtype() != declared.dtype || !std::ranges::equal(declared.shape, feed.shape(), fits))) {
    invalid("the feed '{}' must be {} {}, but it is {} {}", name, name_of(declared.dtype),
            to_string(declared.shape), name_of(feed.dtype()), to_string(feed.shape()));
  }
  for (size_t axis = 0; declared.shape.size() == spec.shape.size() && axis < spec.shape.size(); ++axis) {
    if (declared.shape[axis] == feed.shape()[axis]) spec.shape[axis] = declared.shape[axis];
  }
  return spec;
}

}  // namespace

// All that a plan depends on, but for the scope.
struct Executor::Request {
  std::string program;
  std::vector<TensorSpec> feeds;  // By name.
  Names fetches;
  bool only_fetches;
  // The flags that are read in compiling.
  int64_t threads = flags().paddle_num_threads.is_set() ? flags().paddle_num_threads.integer() : 0;
  bool deterministic = flags().cpu_deterministic.enabled();
  bool unfused = flags().check_nan_inf.enabled();

  bool operator==(const Request&) const = default;
};

struct Executor::Compiled {
  Request request;
  Weights constants;
  std::map<std::string, SparseTable> tables;
  std::vector<TensorSpec> state;  // The scope's variables that are written back, or that have a LoD.
  std::optional<Model> model;     // Its outputs are the fetches, and then what is to be stored.

  Compiled(const Program& program, const Scope& scope, Request wanted) : request(std::move(wanted)) {
    ProgramPart part{.outputs = request.fetches};
    Names fed;
    for (const TensorSpec& feed : request.feeds) {
      fed.push_back(feed.name);
      part.inputs.emplace_back(feed.name, TensorDesc{feed.dtype, feed.shape, feed.lod_level});
    }
    for (const std::string& name : request.fetches) {
      if (program.blocks[0].vars.find(name) == nullptr)
        invalid("the program has no variable '{}' to fetch; it has {}", name, listed(results_of(program)));
    }
    const core::Needs needs = core::needs_of(program, fed, request.fetches, !request.only_fetches);
    const Names inputs = inputs_of(program);
    for (const std::string& name : needs.sources) {
      if (std::ranges::binary_search(fed, name)) continue;
      const VarDesc* var = program.blocks[0].vars.find(name);
      if (const SelectedRows* table =
              var != nullptr && var->persistable ? scope.find_selected_rows(name) : nullptr)
        tables.emplace(name, SparseTable{table->rows, table->height, table->value.tensor});
      const LodTensor* weight = var != nullptr && var->persistable ? scope.find_lod_tensor(name) : nullptr;
      if (weight == nullptr && std::ranges::binary_search(inputs, name))
        invalid("the input '{}' was not fed; the program's inputs are {}", name, listed(inputs));
      if (weight == nullptr) continue;  // The lowering reports it, if it matters.
      if (needs.updated.contains(name) || !weight->lod.empty()) {
        const TensorSpec& spec = state.emplace_back(spec_of(name, *weight));
        part.inputs.emplace_back(name, TensorDesc{spec.dtype, spec.shape, spec.lod_level});
      } else {
        constants.emplace(name, weight->tensor);
      }
    }
    part.operators = needs.operators;
    part.blocks.assign(needs.blocks.begin(), needs.blocks.end());
    part.pinned = needs.cuts;
    part.optional_outputs.assign(needs.updated.begin(), needs.updated.end());
    Weights weights = constants;
    for (const auto& [name, table] : tables) put_table(weights, name, table);
    model.emplace(lower_part(program, weights, part), LoadOptions());
  }

  bool suits(const Scope& scope) const {
    const auto is_unchanged = [&](const Weights::value_type& constant) {
      const LodTensor* now = scope.find_lod_tensor(constant.first);
      return now != nullptr && is_same(now->tensor, constant.second) && now->lod.empty();
    };
    const auto keeps_its_type = [&](const TensorSpec& spec) {
      const LodTensor* now = scope.find_lod_tensor(spec.name);
      return now != nullptr && spec_of(spec.name, *now) == spec;
    };
    const auto keeps_its_rows = [&](const auto& table) {
      const SelectedRows* now = scope.find_selected_rows(table.first);
      return now != nullptr && is_same(now->value.tensor, table.second.values) &&
             now->rows == table.second.ids;
    };
    return std::ranges::all_of(constants, is_unchanged) && std::ranges::all_of(tables, keeps_its_rows) &&
           std::ranges::all_of(state, keeps_its_type);
  }
};

std::shared_ptr<const Executor::Compiled> Executor::plan_for(const Program& program, const Scope& scope,
                                                             Request request) {
  const auto found = std::ranges::find_if(plans_, [&](const std::shared_ptr<const Compiled>& plan) {
    return plan->request == request && plan->suits(scope);
  });
  if (found != plans_.end()) {
    std::rotate(plans_.begin(), found, found + 1);
  } else {
    plans_.insert(plans_.begin(), std::make_shared<Compiled>(program, scope, std::move(request)));
    plans_.resize(std::min(plans_.size(), kMaxPlans));
    ++compilations_;
  }
  return plans_.front();
}

std::vector<Tensor> Executor::run(const Program& program, Scope& scope, const NamedTensors& feeds,
                                  std::span<const std::string> fetches, const RunOptions& options) {
  return as_tensors(run_with_lod(program, scope, as_lod_tensors(feeds), fetches, options));
}

std::vector<LodTensor> Executor::run_with_lod(const Program& program, Scope& scope,
                                              const NamedLodTensors& feeds,
                                              std::span<const std::string> fetches,
                                              const RunOptions& options) {
  Request request{
      serialize_program_desc(program), {}, {fetches.begin(), fetches.end()}, options.only_fetches};
  for (const auto& [name, feed] : feeds) request.feeds.push_back(checked_feed(program, name, feed));
  std::ranges::sort(request.feeds, {}, &TensorSpec::name);
  if (const auto twice = std::ranges::adjacent_find(request.feeds, {}, &TensorSpec::name);
      twice != request.feeds.end()) {
    invalid("'{}' is fed twice", twice->name);
  }
  const std::shared_ptr<const Compiled> plan = plan_for(program, scope, std::move(request));

  NamedLodTensors inputs = feeds;
  for (const TensorSpec& spec : plan->state)
    inputs.emplace_back(spec.name, *scope.find_lod_tensor(spec.name));
  std::vector<LodTensor> results;
  const auto compute = [&] { results = plan->model->run_with_lod(inputs); };
  if (options.unlocked && plan->state.empty()) {
    options.unlocked(compute);
  } else {
    compute();
  }

  NamedLodTensors stores;
  for (size_t i = fetches.size(); i < results.size(); ++i)
    stores.emplace_back(plan->model->outputs()[i].name, results[i]);
  results.resize(fetches.size());
  scope.set_lod_tensors(stores);
  return results;
}

}  // namespace sampan
