#include "sampan/ir/graph.h"

#include <algorithm>
#include <cstring>
#include <unordered_set>
#include <utility>

#include "sampan/base/error.h"
#include "sampan/ir/tape.h"

namespace sampan {
namespace {

// Well above any list of sizes, yet too small to be data worth a kernel.
constexpr int64_t kMostSizes = 64;

// Such a symbol is an element of a tensor, about which declared sizes say nothing.
bool has_signed_symbol(const Dim& dim, std::unordered_set<uint64_t>& seen) {
  const auto in_atom = [&](const std::shared_ptr<const Dim::Atom>& atom) {
    if (atom->kind == Dim::Atom::Kind::kSymbol) return !atom->never_negative;
    return seen.insert(atom->id).second &&
           (has_signed_symbol(atom->left, seen) || has_signed_symbol(atom->right, seen));
  };
  return std::ranges::any_of(
      dim.terms(), [&](const Dim::Term& term) { return std::ranges::any_of(term.factors, in_atom); });
}

bool always_holds(Relation relation, const Dim& left, const Dim& right) {
  switch (relation) {
    case Relation::kEqual: return left == right;
    case Relation::kAtLeast: return (left - right).never_negative();
    case Relation::kBroadcasts: return left == right || left == 1 || right == 1;
    case Relation::kMultipleOf: break;
  }
  return right != 0 && floor_div(left, right) * right == left;
}

std::optional<Ints> shape_for_sizes(const Type& type) {
  std::optional<Ints> shape = constant_sizes(type.shape);
  const bool holds_sizes =
      type.elements.empty() && (type.dtype == DType::kInt32 || type.dtype == DType::kInt64);
  return shape && holds_sizes && !type.is_array && element_count(*shape) <= kMostSizes ? shape : std::nullopt;
}

}  // namespace

Graph& Value::graph() const { return *node_->graph; }
int Value::id() const { return node_->id; }
const Type& Value::type() const { return node_->type; }
const std::shared_ptr<const Primitive>& Value::primitive() const { return node_->primitive; }
const std::vector<Value>& Value::operands() const { return node_->operands; }
const std::vector<Value>& Value::users() const { return node_->users; }
int Value::use_count() const { return static_cast<int>(node_->users.size()) + node_->output_uses; }
const std::shared_ptr<const Origin>& Value::origin() const { return node_->origin; }

void no_gradient_for(std::string_view primitive) { unimplemented("{} has no gradient", primitive); }

Type Constant::type(Graph& /*graph*/, Operands /*operands*/) const {
  return {tensor.dtype(), Shape(tensor.shape().begin(), tensor.shape().end())};
}

std::string Constant::describe() const {
  const bool is_number = tensor.count() == 1 && !is_complex(tensor.dtype());
  return is_number ? text("{}", load_element<double>(tensor.dtype(), tensor.data(), 0)) : "";
}

bool Constant::operator==(const Constant& other) const {
  if (tensor.dtype() != other.tensor.dtype() || tensor.shape() != other.tensor.shape()) return false;
  return tensor.data() == other.tensor.data() ||
         (tensor.count() <= kMostSizes &&
          std::memcmp(tensor.data(), other.tensor.data(), tensor.bytes()) == 0);
}

Type Sizes::type(Graph& /*graph*/, Operands /*operands*/) const {
  SAMPAN_ASSERT(element_count(shape) == std::ssize(values));
  return {dtype, Shape(shape.begin(), shape.end())};
}

std::optional<Shape> known_sizes(Value value) {
  if (const auto* sizes = value.as<Sizes>()) return sizes->values;
  const auto* constant = value.as<Constant>();
  if (constant == nullptr || !shape_for_sizes(value.type())) return std::nullopt;
  Shape values;
  for (int64_t i = 0; i < constant->tensor.count(); ++i) {
    values.emplace_back(load_element<int64_t>(value.dtype(), constant->tensor.data(), i));
  }
  return values;
}

Dim Graph::add_symbol(int64_t declared) {
  declared_sizes_->push_back(declared);
  return Dim::symbol(static_cast<int>(declared_sizes_->size()) - 1);
}

Dim Graph::add_signed_symbol() {
  declared_sizes_->push_back(-1);
  return Dim::signed_symbol(static_cast<int>(declared_sizes_->size()) - 1);
}

std::shared_ptr<Graph> Graph::make_body() const {
  auto body = std::make_shared<Graph>();
  body->declared_sizes_ = declared_sizes_;
  body->origin_ = origin_;
  return body;
}

std::optional<int64_t> Graph::declared_value(const Dim& dim) const {
  if (std::unordered_set<uint64_t> seen; has_signed_symbol(dim, seen)) return std::nullopt;
  // Two very different guesses at the unknown sizes agree only if `dim` does not depend on them.
  const auto guess = [&](int64_t unknown) {
    Ints symbols = *declared_sizes_;
    std::ranges::replace(symbols, -1, unknown);
    return evaluate(dim, symbols);
  };
  const std::optional<int64_t> value = guess(1);
  return value == guess(10007) ? value : std::nullopt;
}

Value Graph::add_input(Type type) { return inputs_.emplace_back(add(Input{std::move(type)})); }

void Graph::add_output(Value value) {
  outputs_.push_back(value);
  ++value.node_->output_uses;
}

Value Graph::add_primitive(std::shared_ptr<const Primitive> primitive, std::vector<Value> operands) {
  for (const Value operand : operands)
    SAMPAN_ASSERT(operand && &operand.graph() == this && !is_erased(operand));
  Type type = primitive->type(*this, operands);

  if (!operands.empty() &&
      std::ranges::all_of(operands, [](Value x) { return known_sizes(x).has_value(); })) {
    const std::optional<Ints> shape = shape_for_sizes(type);
    std::optional<Shape> values = shape ? primitive->sizes(operands) : std::nullopt;
    if (shape && values) return add_sizes(type.dtype, *shape, *std::move(values));
  }

  const Value value(&nodes_.emplace_back(
      Node{this, id_count(), std::move(primitive), std::move(operands), std::move(type), origin_}));
  for (const Value operand : value.operands()) operand.node_->users.push_back(value);
  if (!value.primitive()->finds().empty()) finders_.push_back(value);
  return value;
}

Value Graph::add_sizes(DType dtype, Ints shape, Shape values) {
  if (const auto numbers = constant_sizes(values))
    return add(Constant{Tensor::of(dtype, std::move(shape), *numbers)});
  return add(Sizes{dtype, std::move(shape), std::move(values)});
}

void Graph::require(Relation relation, const Dim& left, const Dim& right, std::string_view complaint) {
  const bool decided = left.constant() && right.constant();
  if (decided ? holds(relation, left.offset(), right.offset()) : always_holds(relation, left, right)) return;
  Guard guard{relation, left, right, std::string(complaint), origin_};
  if (decided) invalid("{}", guard.explain(left.offset(), right.offset()));
  if (guarded_.emplace(relation, left, right).second) guards_.push_back(std::move(guard));
}

Dim Graph::unify(const Dim& left, const Dim& right, std::string_view complaint) {
  require(Relation::kEqual, left, right, complaint);
  return right.constant() ? right : left;
}

std::vector<Value> Graph::sorted() const {
  std::vector<Value> roots = finders_;
  roots.insert(roots.end(), outputs_.begin(), outputs_.end());
  return sorted(roots);
}

std::vector<Value> Graph::sorted(Operands roots) const {
  std::vector<Value> order;
  ValueMap<char> seen(*this);
  std::vector<std::pair<Value, size_t>> path;  // Each node, and how many of its operands were entered.
  const auto enter = [&](Value value) {
    if (std::exchange(seen[value], 1) == 0) path.emplace_back(value, 0);
  };
  for (const Value root : roots) {
    for (enter(root); !path.empty();) {
      auto& [value, entered] = path.back();
      if (entered < value.operands().size()) {
        enter(value.operands()[entered++]);
      } else {
        order.push_back(value);
        path.pop_back();
      }
    }
  }
  return order;
}

void Graph::replace(Value old, Value replacement) {
  SAMPAN_ASSERT(old != replacement && old.dtype() == replacement.dtype() && old.rank() == replacement.rank());
  for (const Value user : std::exchange(old.node_->users, {})) {
    *std::ranges::find(user.node_->operands, old) = replacement;
    replacement.node_->users.push_back(user);
  }
  if (old.node_->output_uses > 0) std::ranges::replace(outputs_, old, replacement);
  replacement.node_->output_uses += std::exchange(old.node_->output_uses, 0);
  erase_if_unused(old);
}

void Graph::erase_unused() {
  for (Node& node : nodes_) erase_if_unused(Value(&node));
}

void Graph::erase_if_unused(Value value) {
  if (value.use_count() > 0 || is_erased(value)) return;
  std::vector<Value> pending{value};
  while (!pending.empty()) {
    const Value unused = pending.back();
    pending.pop_back();
    if (unused.as<Input>() != nullptr || !unused.primitive()->finds().empty()) continue;
    for (const Value operand : std::exchange(unused.node_->operands, {})) {
      std::vector<Value>& users = operand.node_->users;
      *std::ranges::find(users, unused) = users.back();
      users.pop_back();
      if (operand.use_count() == 0) pending.push_back(operand);
    }
    unused.node_->primitive = nullptr;
  }
}

std::vector<Value> results_of(Value tuple) {
  std::vector<Value> results;
  results.reserve(tuple.type().elements.size());
  for (int index = 0; index < std::ssize(tuple.type().elements); ++index)
    results.push_back(emit(Result{index}, {tuple}));
  return results;
}

std::vector<Value> inline_graph(const Graph& source, Graph& target, Operands inputs) {
  ValueMap<Value> copy(source);
  const auto copies = [&](Operands values) {
    std::vector<Value> result;
    for (const Value value : values) result.push_back(copy[value]);
    return result;
  };
  for (size_t i = 0; i < inputs.size(); ++i) copy[source.inputs().at(i)] = inputs[i];
  for (const Guard& guard : source.guards()) {
    target.set_origin(guard.origin);
    target.require(guard.relation, guard.left, guard.right, guard.complaint);
  }
  for (const Value value : source.sorted()) {
    target.set_origin(value.origin());
    if (!copy[value]) copy[value] = target.add_primitive(value.primitive(), copies(value.operands()));
  }
  return copies(source.outputs());
}

}  // namespace sampan
