// Patterns of Paddle's operators, which compile to those of pattern/pattern.h.
//
//   op("elementwise_add").in("X", op("mul").in("X", var("x")).in("Y", weight("w")).named("product"))
//                        .in("Y", weight("bias"))
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sampan/graph/rewriter_slots.h"
#include "sampan/pattern/pattern.h"

// Every operator of a pattern takes one, named or not.
template <>
inline constexpr int sampan::pattern::kMaxCaptures<sampan::core::Node*> = 32;

namespace sampan::core {

using NodeTest = std::function<bool(const Node&)>;

struct CompiledPattern {
  struct Capture {
    std::string name;  // Empty for an operator without one.
    bool is_op;
  };

  pattern::Pattern<Node*> matcher;
  std::vector<Capture> captures;  // By the matcher's indices.
};

// A value: each member gives a copy with one more condition. A name that appears twice must be one node.
class Pattern {
 public:
  // Any variable.
  friend Pattern var(std::string name);
  // A persistable variable that no operator changes. Where the pass has weights, it is among them.
  friend Pattern weight(std::string name);
  // An operator of one of these types, or of any if there are none. In a slot, it stands for its result.
  friend Pattern op(std::vector<std::string> types);

  // The slot must hold exactly these. An operator with any `in` must have no other input, so that a rule
  // cannot overlook a `Bias` or a `ShapeTensor`, unless the pattern says `with_other_inputs`.
  Pattern in(const std::string& slot, std::vector<Pattern> variables) const;
  Pattern in(const std::string& slot, Pattern variable) const;
  Pattern with_other_inputs() const;
  // Its first two variables may be swapped.
  Pattern commutes() const;
  // In a slot, it stands for a variable of this output slot.
  Pattern output(std::string slot) const;
  Pattern where(NodeTest test) const;
  Pattern named(std::string name) const;

  // The result refers to this pattern. Throws unless that is an operator, with few enough names, each of
  // which means one kind of node.
  CompiledPattern compile(const NodeTest& is_weight) const;

 private:
  enum class Kind : uint8_t { kVariable, kWeight, kOperator };
  struct Operand {
    std::string slot;
    size_t index;
    size_t count;  // In the slot.
  };
  using Captures = std::vector<CompiledPattern::Capture>;

  Pattern(Kind kind, std::string name) : kind_(kind), name_(std::move(name)) {}
  Pattern operator_copy(std::string_view member) const;
  bool accepts(const Node& node) const;
  pattern::Capture capture(Captures& captures) const;
  pattern::Pattern<Node*> as_operator(const NodeTest& is_weight, Captures& captures) const;
  pattern::Pattern<Node*> as_variable(const NodeTest& is_weight, Captures& captures) const;

  Kind kind_;
  std::string name_;
  std::vector<std::string> types_;
  std::vector<Operand> operands_;
  std::vector<Pattern> operand_patterns_;
  std::vector<NodeTest> tests_;
  std::string output_;
  size_t size_ = 1;  // Of the whole tree.
  bool other_inputs_ = false;
  bool commutes_ = false;
};

Pattern var(std::string name);
Pattern weight(std::string name);
Pattern op(std::vector<std::string> types = {});
inline Pattern op(const char* type) { return op(std::vector<std::string>{type}); }

}  // namespace sampan::core
