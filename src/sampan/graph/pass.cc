#include "sampan/graph/pass.h"

#include <algorithm>
#include <array>

#include "sampan/base/error.h"
#include "sampan/graph/algorithms.h"
#include "sampan/graph/pass_checkpoint.h"
#include "sampan/program/edit.h"

namespace sampan::core {
namespace {

std::string_view name_of(PassAttributeType type) {
  constexpr std::array kNames = {"a bool", "an int", "a float", "a string", "a list of strings", "an object"};
  return kNames.at(static_cast<size_t>(type));
}

const PassAttributeSchema* find_schema(const PassDefinition& definition, std::string_view name) {
  const auto found = std::ranges::find(definition.attributes, name, &PassAttributeSchema::name);
  return found == definition.attributes.end() ? nullptr : &*found;
}

void convert_to_declared(const PassAttributeSchema& schema, PassAttribute& value) {
  if (const auto* integer = std::get_if<int64_t>(&value); integer && schema.type == PassAttributeType::kFloat)
    value = static_cast<double>(*integer);
  const auto given = static_cast<PassAttributeType>(value.index());
  if (given != schema.type)
    invalid("the attribute '{}' must be {}, but it is {}", schema.name, name_of(schema.type), name_of(given));
}

void require_graph_attribute(const Graph& graph, const std::string& name, PassAttributeType type) {
  if (!graph.has(name)) invalid("the graph must have the attribute '{}', {}", name, name_of(type));
  switch (type) {
    case PassAttributeType::kBool: graph.get<bool>(name); break;
    case PassAttributeType::kInt: graph.get<int64_t>(name); break;
    case PassAttributeType::kFloat: graph.get<double>(name); break;
    case PassAttributeType::kString: graph.get<std::string>(name); break;
    case PassAttributeType::kStrings: graph.get<std::set<std::string>>(name); break;
    case PassAttributeType::kObject: break;
  }
}

std::shared_ptr<WeightStore> store_of(const PassAttributes& attributes, const Graph& graph) {
  const auto own = attributes.find(kParamScope);
  if (own == attributes.end() && !graph.has(kParamScope)) return nullptr;
  const std::any* held =
      own != attributes.end() ? std::get_if<std::any>(&own->second) : &graph.get<std::any>(kParamScope);
  const auto* store = std::any_cast<std::shared_ptr<WeightStore>>(held);
  if (store == nullptr) invalid("the attribute '{}' must be a scope", kParamScope);
  return *store;
}

// Exceptions of other families, such as those that carry Python's, pass through untouched.
template <class Action>
auto naming_pass(const PassDefinition& definition, Action action) {
  try {
    return action();
  } catch (const Error& error) {
    throw error.within(text("pass '{}'", definition.name));
  } catch (const std::runtime_error& error) {
    std::throw_with_nested(Error(ErrorKind::kFatal, text("pass '{}': {}", definition.name, error.what())));
  } catch (const std::logic_error& error) {
    std::throw_with_nested(Error(ErrorKind::kFatal, text("pass '{}': {}", definition.name, error.what())));
  }
}

void verify_as(std::string_view blame, const Graph& graph) {
  try {
    verify(graph);
  } catch (const Error& error) {
    throw error.within(blame);
  }
}

// The graph has been verified. Defaults are the pass's own, so they leave `attributes` afterwards.
PassReport run_one(const PassDefinition& definition, const std::shared_ptr<Graph>& graph,
                   StagedWeights& weights, PassAttributes& attributes, std::vector<Program>* startup,
                   Checkpoint* checkpoint) {
  std::vector<std::string_view> defaulted;
  for (const PassAttributeSchema& schema : definition.attributes) {
    if (!attributes.contains(schema.name)) {
      if (!schema.fallback) invalid("the attribute '{}', {}, is required", schema.name, name_of(schema.type));
      attributes.emplace(schema.name, *schema.fallback);
      defaulted.emplace_back(schema.name);
    }
    convert_to_declared(schema, attributes.at(schema.name));
  }
  for (const auto& [name, type] : definition.graph_attributes) require_graph_attribute(*graph, name, type);
  if (definition.needs_weights && !weights.has_store())
    invalid("it needs the weights: give their scope as the attribute '{}'", kParamScope);

  PassReport report{definition.name};
  PassContext context{graph, weights, attributes, report, startup, checkpoint};
  definition.run(context);
  verify_as("it left the graph broken", *graph);
  for (const std::string_view name : defaulted) attributes.erase(std::string(name));
  return report;
}

// Block by block where it can, so that handles to the blocks stay valid.
void overwrite(Program& target, Program source) {
  if (target.blocks.size() == source.blocks.size()) {
    for (size_t i = 0; i < source.blocks.size(); ++i) target.blocks[i] = std::move(source.blocks[i]);
    source.blocks = std::move(target.blocks);
  }
  target = std::move(source);
}

}  // namespace

bool Pass::has(std::string_view name) const {
  const PassAttributeSchema* schema = find_schema(*definition_, name);
  return attributes_.contains(name) || (schema != nullptr && schema->fallback);
}

const PassAttribute& Pass::get(std::string_view name) const {
  if (!has(name)) fail(ErrorKind::kNotFound, "pass '{}' has no attribute '{}'", definition_->name, name);
  const auto found = attributes_.find(name);
  return found != attributes_.end() ? found->second : *find_schema(*definition_, name)->fallback;
}

void Pass::set(const std::string& name, PassAttribute value) {
  naming_pass(*definition_, [&] {
    if (attributes_.contains(name))
      fail(ErrorKind::kAlreadyExists, "the attribute '{}' is set already", name);
    if (const PassAttributeSchema* schema = find_schema(*definition_, name))
      convert_to_declared(*schema, value);
    attributes_.emplace(name, std::move(value));
  });
}

PassReport Pass::apply(const std::shared_ptr<Graph>& graph, std::shared_ptr<WeightStore> store) {
  return naming_pass(*definition_, [&] {
    if (!graph->is_main()) invalid("it takes a main graph, but this is sub-graph {}", graph->block());
    verify_as("the graph was broken before it", *graph);
    PassAttributes attributes = attributes_;
    StagedWeights weights(store ? std::move(store) : store_of(attributes, *graph));
    Checkpoint checkpoint(*graph);
    if (!definition_->saves_descs) checkpoint.save_descs();
    try {
      PassReport report = run_one(*definition_, graph, weights, attributes, nullptr, &checkpoint);
      weights.commit();
      attributes_ = std::move(attributes);
      return report;
    } catch (...) {
      checkpoint.restore();
      throw;
    }
  });
}

void PassRegistry::add(PassDefinition definition, bool replace) {
  if (definition.name.empty() || !definition.run) invalid("a pass needs a name and a function");
  naming_pass(definition, [&] {
    for (PassAttributeSchema& schema : definition.attributes) {
      if (schema.fallback) convert_to_declared(schema, *schema.fallback);
    }
  });
  // What it replaces is destroyed once the lock is free, since that may run any code.
  auto shared = std::make_shared<const PassDefinition>(std::move(definition));
  const std::scoped_lock lock(mutex_);
  if (!replace && definitions_.contains(shared->name))
    fail(ErrorKind::kAlreadyExists, "there is a pass named '{}' already", shared->name);
  definitions_[shared->name].swap(shared);
}

Pass PassRegistry::get(std::string_view name) const {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = definitions_.find(name); found != definitions_.end()) return Pass(found->second);
  }
  invalid("there is no pass named '{}'; the passes are {}", name, join(names()));
}

std::vector<std::string> PassRegistry::names() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> names;
  names.reserve(definitions_.size());
  for (const auto& entry : definitions_) names.push_back(entry.first);
  return names;
}

std::vector<PassReport> run_passes(const PassRegistry& registry, std::span<const std::string> names,
                                   PassAttributes& attributes, Program& main, Program* startup,
                                   std::shared_ptr<WeightStore> store) {
  std::vector<Pass> passes;
  for (const std::string& name : names) passes.push_back(registry.get(name));

  const auto graph = std::make_shared<Graph>(main);
  PassAttributes shared = attributes;
  StagedWeights weights(store ? std::move(store) : store_of(shared, *graph));
  std::vector<Program> queued;
  std::vector<PassReport> reports;
  reports.reserve(passes.size());
  for (const Pass& pass : passes) {
    reports.push_back(naming_pass(pass.definition(), [&] {
      return run_one(pass.definition(), graph, weights, shared, startup != nullptr ? &queued : nullptr,
                     nullptr);
    }));
  }

  Program result = to_program(*graph);
  weights.commit();
  for (Program& addition : queued) move_block(addition, 0, *startup, 0);
  overwrite(main, std::move(result));
  attributes = std::move(shared);
  return reports;
}

void fill_op_roles(Program& program) {
  for (BlockDesc& block : program.blocks) {
    Attribute role{"op_role", AttrType::kInt, int64_t{0}};  // Forward.
    for (OpDesc& op : block.ops) {
      if (const Attribute* own = op.find_attribute(role.name)) {
        role = *own;
      } else {
        op.attributes.edit().push_back(role);
      }
    }
  }
}

}  // namespace sampan::core
