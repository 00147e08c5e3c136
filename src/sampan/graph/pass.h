// Passes over the users' Graph: their definitions, their registry, and how they are applied. A pass that
// fails is named in the error, and leaves the graph or program and the weights as they were.
#pragma once

#include <any>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "sampan/graph/graph.h"
#include "sampan/graph/pass_weights.h"

namespace sampan::core {

class Checkpoint;

// The attribute, of a pass or else of its graph, whose `std::any` holds a `std::shared_ptr<WeightStore>`.
constexpr std::string_view kParamScope = "__param_scope__";

using PassAttribute = std::variant<bool, int64_t, double, std::string, std::vector<std::string>, std::any>;
using PassAttributes = std::map<std::string, PassAttribute, std::less<>>;

// In the order of PassAttribute's alternatives.
enum class PassAttributeType : uint8_t { kBool, kInt, kFloat, kString, kStrings, kObject };

struct PassAttributeSchema {
  std::string name;
  PassAttributeType type;
  std::optional<PassAttribute> fallback;  // Absent when the attribute is required.
};

// A rule that matched, and left the graph alone.
struct Refusal {
  std::string rule;
  std::string where;
  std::string reason;
};

struct PassReport {
  std::string pass;
  std::map<std::string, int64_t> changes;  // How often each rule was applied.
  std::vector<Refusal> refusals;
};

// What a pass works on.
struct PassContext {
  std::shared_ptr<Graph> graph;  // A main graph.
  StagedWeights& weights;
  PassAttributes& attributes;  // With the defaults filled in. Later passes, and the caller, see changes.
  PassReport& report;
  // What the pass wants appended to the startup program. Null where there is none.
  std::vector<Program>* startup;
  Checkpoint* checkpoint;  // Null where a failure discards the graph.

  // An attribute that the pass declares, as the type that it declares.
  template <class T>
  const T& attribute(const std::string& name) const {
    return std::get<T>(attributes.at(name));
  }
};

struct PassDefinition {
  std::string name;
  std::string description;
  std::function<void(PassContext&)> run;
  bool needs_weights = false;
  std::vector<PassAttributeSchema> attributes;
  // The graph must have each of these. A graph holds kStrings as a set.
  std::vector<std::pair<std::string, PassAttributeType>> graph_attributes;
  // The pass saves each desc in the checkpoint before it edits one, as the rewriter does, so the others need
  // no copy.
  bool saves_descs = false;
};

// A definition, and attributes for it. Those that it does not declare are carried along unchecked.
class Pass {
 public:
  explicit Pass(std::shared_ptr<const PassDefinition> definition) : definition_(std::move(definition)) {}

  const PassDefinition& definition() const { return *definition_; }
  const PassAttributes& attributes() const { return attributes_; }
  // Also true of an attribute that has a default.
  bool has(std::string_view name) const;
  const PassAttribute& get(std::string_view name) const;
  // Throws when the attribute has been set already, or is declared with another type.
  void set(const std::string& name, PassAttribute value);

  // Edits a main graph in place. The nodes that the pass leaves alone stay valid, and after a failure all do.
  // `store`, if given, takes the place of kParamScope.
  PassReport apply(const std::shared_ptr<Graph>& graph, std::shared_ptr<WeightStore> store = nullptr);

 private:
  std::shared_ptr<const PassDefinition> definition_;
  PassAttributes attributes_;
};

// Every member may be called from many threads at once.
class PassRegistry {
 public:
  // Throws when the name is taken, unless `replace` is set.
  void add(PassDefinition definition, bool replace = false);
  // A new instance, without attributes. Throws when there is no such pass.
  Pass get(std::string_view name) const;
  std::vector<std::string> names() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const PassDefinition>, std::less<>> definitions_;
};

// Runs passes in order on one graph of `main`, and writes that back. All of them share `attributes`. Nothing
// changes unless all succeed. `startup` may be null. `store`, if given, takes the place of kParamScope.
std::vector<PassReport> run_passes(const PassRegistry& registry, std::span<const std::string> names,
                                   PassAttributes& attributes, Program& main, Program* startup = nullptr,
                                   std::shared_ptr<WeightStore> store = nullptr);

// Gives each operator without an `op_role` that of the one before it, as Paddle's `apply_pass` does.
void fill_op_roles(Program& program);

}  // namespace sampan::core
