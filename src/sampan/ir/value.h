// The compiler's SSA values, and what a primitive must provide to produce one.
//
// A primitive is a plain struct of attributes with `operator==` and
//   static constexpr std::string_view kName;
//   Type type(Graph&, Operands) const;                 Checks the operands; what it cannot prove, it guards.
// and, where they apply,
//   Value gradient(const Backward&, int operand) const;
//   std::optional<Shape> sizes(Operands) const;        Its result, given operands that hold known sizes.
//   std::string describe() const;                      Its attributes, for the printer.
//   Dim flops(Value) const;                            A multiply-add is two.
//   std::vector<Graph*> bodies() const;                The graphs that it runs.
//   Shape finds;                                       Symbols that get their values when it runs.
//   static constexpr bool kOnHost = true;              It works on whole tensors, between the kernels.
//   static constexpr bool kVaries = true;              Equal operands may give different results.
//   static constexpr bool kPerPosition = true;         Its operands and result line up axis by axis, and
//                                                      it treats all axes alike.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sampan/base/tensor.h"
#include "sampan/ir/guard.h"

namespace sampan {

class Graph;
struct Node;
class Primitive;

struct Type {
  DType dtype = DType::kFloat32;
  Shape shape;
  // A primitive with several results gives one tuple, which `Result` takes apart.
  std::vector<Type> elements;
  // A list of tensors. `shape` has their rank, and -1 for each size: those may differ.
  bool is_array = false;

  bool operator==(const Type&) const = default;
};

std::string to_string(const Type& type);

// A node of a graph, and the value that it computes. A cheap handle, valid as long as the graph.
class Value {
 public:
  Value() = default;
  explicit Value(Node* node) : node_(node) {}

  explicit operator bool() const { return node_ != nullptr; }
  bool operator==(const Value&) const = default;

  Graph& graph() const;
  // Counts from 0 in order of creation; see ValueMap.
  int id() const;

  const Type& type() const;
  DType dtype() const { return type().dtype; }
  const Shape& shape() const { return type().shape; }
  int rank() const { return static_cast<int>(shape().size()); }
  // A negative axis counts from the end.
  const Dim& size(int axis) const { return shape().at(axis < 0 ? axis + rank() : axis); }

  const std::shared_ptr<const Primitive>& primitive() const;
  // The primitive's attributes, or null when it is not a `P`.
  template <class P>
  const P* as() const;

  const std::vector<Value>& operands() const;
  Value operand(int index) const { return operands().at(index); }
  // One entry for each use.
  const std::vector<Value>& users() const;
  // As users, with the graph's outputs counted too.
  int use_count() const;
  const std::shared_ptr<const Origin>& origin() const;

 private:
  friend class Graph;
  Node* node_ = nullptr;
};

using Operands = std::span<const Value>;

// A node, and the gradient of the loss by its result.
struct Backward {
  Value result;
  Value gradient;
  std::vector<Value> element_gradients;  // In place of `gradient` for a tuple; null where there is none.
  mutable Value shared;  // Work that the first call leaves for the calls on the other operands.

  Value operand(int index) const { return result.operand(index); }
};

// Any primitive.
class Primitive {
 public:
  // `kind` is an address that only the primitives of one type share. Comparing it is far quicker than typeid.
  explicit Primitive(const void* kind) : kind_(kind) {}
  Primitive(const Primitive&) = delete;
  Primitive& operator=(const Primitive&) = delete;
  virtual ~Primitive() = default;

  const void* kind() const { return kind_; }
  virtual std::string_view name() const = 0;
  virtual bool equals(const Primitive& other) const = 0;
  virtual Type type(Graph& graph, Operands operands) const = 0;
  // Null for a gradient of zero. Throws when the primitive has no rule.
  virtual Value gradient(const Backward& backward, int operand) const = 0;
  virtual std::optional<Shape> sizes(Operands operands) const = 0;
  virtual std::string describe() const = 0;
  virtual Dim flops(Value result) const = 0;
  virtual std::vector<Graph*> bodies() const = 0;
  virtual std::span<const Dim> finds() const = 0;
  virtual bool on_host() const = 0;
  virtual bool varies() const = 0;
  virtual bool per_position() const = 0;

 private:
  const void* kind_;
};

[[noreturn]] void no_gradient_for(std::string_view primitive);

template <class P>
class PrimitiveOf final : public Primitive {
 public:
  explicit PrimitiveOf(P attributes) : Primitive(&P::kName), attributes_(std::move(attributes)) {}

  static const P* attributes_of(const Primitive& primitive) {
    return primitive.kind() == &P::kName ? &static_cast<const PrimitiveOf&>(primitive).attributes_ : nullptr;
  }

  std::string_view name() const override { return P::kName; }
  bool equals(const Primitive& other) const override {
    if constexpr (std::equality_comparable<P>) {
      const P* theirs = attributes_of(other);
      return theirs != nullptr && *theirs == attributes_;
    }
    return this == &other;
  }
  Type type(Graph& graph, Operands operands) const override { return attributes_.type(graph, operands); }
  Value gradient(const Backward& backward, int operand) const override {
    if constexpr (requires { &P::gradient; }) return attributes_.gradient(backward, operand);
    no_gradient_for(name());
  }
  std::optional<Shape> sizes(Operands operands) const override {
    if constexpr (requires { &P::sizes; }) return attributes_.sizes(operands);
    return std::nullopt;
  }
  std::string describe() const override {
    if constexpr (requires { &P::describe; }) return attributes_.describe();
    return {};
  }
  Dim flops(Value result) const override {
    if constexpr (requires { &P::flops; }) return attributes_.flops(result);
    return 0;
  }
  std::vector<Graph*> bodies() const override {
    if constexpr (requires { &P::bodies; }) return attributes_.bodies();
    return {};
  }
  std::span<const Dim> finds() const override {
    if constexpr (requires { &P::finds; }) return attributes_.finds;
    return {};
  }
  bool on_host() const override {
    return requires { P::kOnHost; };
  }
  bool varies() const override {
    return requires { P::kVaries; } || !finds().empty();
  }
  bool per_position() const override {
    return requires { P::kPerPosition; };
  }

 private:
  P attributes_;
};

template <class P>
const P* Value::as() const {
  return PrimitiveOf<P>::attributes_of(*primitive());
}

}  // namespace sampan
