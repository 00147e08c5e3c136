// Patterns over any graph whose `Handle` is a cheap, comparable, nullable value. They know nothing of what a
// node means: each graph brings its own tests, and its own steps unless its handles have `operands()`.
#pragma once

#include <array>
#include <functional>
#include <utility>
#include <vector>

namespace sampan::pattern {

// Names a node of a pattern. One that appears twice must be the same node both times.
struct Capture {
  int index;
};

template <class Handle>
constexpr int kMaxCaptures = 8;

template <class Handle>
struct Match {
  Handle root;
  std::array<Handle, kMaxCaptures<Handle>> captured{};

  Handle operator[](Capture capture) const { return captured[capture.index]; }
};

template <class Handle>
class Pattern {
 public:
  using Test = std::function<bool(Handle)>;
  // Leads from a node to one of its operands, or to null.
  using Step = std::function<Handle(Handle)>;

  // Any node.
  Pattern(Capture capture) : capture_(capture.index) {}  // NOLINT(google-explicit-constructor)
  // A node that passes `test` and whose first operands match. With `commutes` two may be swapped.
  explicit Pattern(Test test, std::vector<Pattern> operands = {}, bool commutes = false)
      : test_(std::move(test)), operands_(std::move(operands)), commutes_(commutes) {}
  // The same where operands have no order: each is reached by its step.
  Pattern(Test test, std::vector<Step> steps, std::vector<Pattern> operands, bool commutes = false)
      : test_(std::move(test)),
        steps_(std::move(steps)),
        operands_(std::move(operands)),
        commutes_(commutes) {}

  Pattern as(Capture capture) const {
    Pattern named = *this;
    named.capture_ = capture.index;
    return named;
  }

  // Leaves `match` as it was on failure.
  bool matches(Handle node, Match<Handle>& match) const {
    if (test_ && !test_(node)) return false;
    if (capture_ >= 0 && match.captured[capture_] && match.captured[capture_] != node) return false;
    if (!matches_operands(node, match, false) && !(commutes_ && matches_operands(node, match, true)))
      return false;
    if (capture_ >= 0) match.captured[capture_] = node;
    return true;
  }

 private:
  Handle operand_of(Handle node, size_t index) const {
    if constexpr (requires { node.operands(); }) {
      return index < node.operands().size() ? node.operands()[index] : Handle{};
    } else {
      return steps_[index](node);
    }
  }

  bool matches_operands(Handle node, Match<Handle>& match, bool swapped) const {
    Match<Handle> trial = match;
    for (size_t i = 0; i < operands_.size(); ++i) {
      const Handle operand = operand_of(node, swapped && i < 2 ? 1 - i : i);
      if (!operand || !operands_[i].matches(operand, trial)) return false;
    }
    match = trial;
    return true;
  }

  Test test_;
  std::vector<Step> steps_;
  std::vector<Pattern> operands_;
  bool commutes_ = false;
  int capture_ = -1;
};

}  // namespace sampan::pattern
