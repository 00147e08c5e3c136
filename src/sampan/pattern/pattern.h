// Patterns over any graph whose `Handle` is a cheap, comparable, nullable value with `operands()`.
// They know nothing of what a node means: each graph brings its own tests.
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

constexpr int kMaxCaptures = 8;

template <class Handle>
struct Match {
  Handle root;
  std::array<Handle, kMaxCaptures> captured{};

  Handle operator[](Capture capture) const { return captured[capture.index]; }
};

template <class Handle>
class Pattern {
 public:
  using Test = std::function<bool(Handle)>;

  // Any node.
  Pattern(Capture capture) : capture_(capture.index) {}  // NOLINT(google-explicit-constructor)
  // A node that passes `test` and whose first operands match. With `commutes` its two may be swapped.
  explicit Pattern(Test test, std::vector<Pattern> operands = {}, bool commutes = false)
      : test_(std::move(test)), operands_(std::move(operands)), commutes_(commutes) {}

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
  bool matches_operands(Handle node, Match<Handle>& match, bool swapped) const {
    const auto& operands = node.operands();
    if (operands.size() < operands_.size()) return false;
    Match<Handle> trial = match;
    for (size_t i = 0; i < operands_.size(); ++i) {
      if (!operands_[i].matches(operands[swapped ? 1 - i : i], trial)) return false;
    }
    match = trial;
    return true;
  }

  Test test_;
  std::vector<Pattern> operands_;
  bool commutes_ = false;
  int capture_ = -1;
};

}  // namespace sampan::pattern
