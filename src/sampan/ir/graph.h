// The compiler's graph. It is valid after every call: a node is typed as it is added, and rewrites go
// through `replace`. It has no stored order; what no output needs is not part of it.
#pragma once

#include <deque>
#include <set>
#include <tuple>

#include "sampan/ir/value.h"

namespace sampan {

// The three primitives without operands that every graph is made from.

struct Input {
  static constexpr std::string_view kName = "input";
  Type given;

  Type type(Graph& /*graph*/, Operands /*operands*/) const { return given; }
};

struct Constant {
  static constexpr std::string_view kName = "constant";
  Tensor tensor;

  Type type(Graph& graph, Operands operands) const;
  std::string describe() const;
  // Small constants compare by content, large ones by address.
  bool operator==(const Constant& other) const;
};

// A small integer tensor of sizes. Arithmetic on these happens while compiling, which is how the
// shape, slice and concat operators in front of a reshape vanish.
struct Sizes {
  static constexpr std::string_view kName = "sizes";
  DType dtype;
  Ints shape;
  Shape values;

  Type type(Graph& graph, Operands operands) const;
  std::string describe() const { return to_string(values); }
  bool operator==(const Sizes&) const = default;
};

// The elements of `value`, if it is a Sizes or a small integer Constant.
std::optional<Shape> known_sizes(Value value);

struct Node {
  Graph* graph;
  int id;
  std::shared_ptr<const Primitive> primitive;  // Null once the node is erased.
  std::vector<Value> operands;
  Type type;
  std::shared_ptr<const Origin> origin;
  std::vector<Value> users;
  int output_uses = 0;
};

class Graph {
 public:
  Graph() = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  // A new size that only a run knows: that of an input, or one that a primitive finds. `declared` is what
  // the file says, or -1: a hint, which no feed has to meet.
  Dim add_symbol(int64_t declared = -1);
  Dim add_signed_symbol();
  // An empty graph that shares these symbols, for a loop's body or a branch.
  std::shared_ptr<Graph> make_body() const;
  const Ints& declared_sizes() const { return *declared_sizes_; }
  // The value of `dim` when the inputs have their declared sizes, if those settle it.
  std::optional<int64_t> declared_value(const Dim& dim) const;

  Value add_input(Type type);
  void add_output(Value value);
  const std::vector<Value>& inputs() const { return inputs_; }
  const std::vector<Value>& outputs() const { return outputs_; }

  template <class P>
  Value add(P primitive, std::vector<Value> operands = {}) {
    return add_primitive(std::make_shared<PrimitiveOf<P>>(std::move(primitive)), std::move(operands));
  }
  Value add_primitive(std::shared_ptr<const Primitive> primitive, std::vector<Value> operands);
  // A Constant when all `values` are, else a Sizes.
  Value add_sizes(DType dtype, Ints shape, Shape values);

  // New nodes and guards are ascribed to this operator.
  void set_origin(std::shared_ptr<const Origin> origin) { origin_ = std::move(origin); }
  const std::shared_ptr<const Origin>& origin() const { return origin_; }

  // Throws now if the relation can never hold, and keeps a guard unless it always does. `complaint` is a
  // format string that takes `left` and `right`.
  void require(Relation relation, const Dim& left, const Dim& right, std::string_view complaint);
  // Requires equality, and gives the side that tells more.
  Dim unify(const Dim& left, const Dim& right, std::string_view complaint);
  const std::vector<Guard>& guards() const { return guards_; }

  // What the outputs need, operands before their users. A node that finds a size is always needed, and
  // comes before all that have the size in their types or attributes.
  std::vector<Value> sorted() const;
  std::vector<Value> sorted(Operands roots) const;
  int id_count() const { return static_cast<int>(nodes_.size()); }

  // Gives the uses of `old` to `replacement`, and erases what that leaves unused.
  void replace(Value old, Value replacement);
  void erase_unused();
  static bool is_erased(Value value) { return value.primitive() == nullptr; }

 private:
  static void erase_if_unused(Value value);

  std::deque<Node> nodes_;
  std::vector<Value> inputs_;
  std::vector<Value> outputs_;
  std::vector<Value> finders_;
  std::shared_ptr<Ints> declared_sizes_ = std::make_shared<Ints>();
  std::vector<Guard> guards_;
  std::set<std::tuple<Relation, Dim, Dim>> guarded_;
  std::shared_ptr<const Origin> origin_;
};

// A `T` for each value that a graph has now.
template <class T>
class ValueMap {
 public:
  explicit ValueMap(const Graph& graph, const T& initial = {}) : items_(graph.id_count(), initial) {}

  decltype(auto) operator[](Value value) { return items_.at(value.id()); }
  decltype(auto) operator[](Value value) const { return items_.at(value.id()); }

 private:
  std::vector<T> items_;
};

// Adds `primitive` to the graph of its operands.
template <class P>
Value emit(P primitive, std::vector<Value> operands) {
  Graph& graph = operands.at(0).graph();
  return graph.add(std::move(primitive), std::move(operands));
}

// One element of a tuple.
struct Result {
  static constexpr std::string_view kName = "result";
  int index;

  Type type(Graph& /*graph*/, Operands operands) const { return operands[0].type().elements.at(index); }
  std::string describe() const { return std::to_string(index); }
  bool operator==(const Result&) const = default;
};

std::vector<Value> results_of(Value tuple);

// Repeats the computation of `source` in `target`, on `inputs`. Gives its outputs.
std::vector<Value> inline_graph(const Graph& source, Graph& target, Operands inputs);

// One line for each node.
std::string to_string(const Graph& graph);

// Throws kFatal if use lists, operands or types disagree: a rewrite of ours is wrong.
void verify(Graph& graph);

}  // namespace sampan
