// Named rules, and the one driver that applies them until none does.
#pragma once

#include <span>
#include <string_view>

#include "sampan/base/error.h"
#include "sampan/pattern/pattern.h"

namespace sampan::pattern {

// Why a rule that matched leaves the graph alone.
struct Declined {
  std::string_view reason;
};

// NOLINTBEGIN(google-explicit-constructor)
template <class Handle>
struct Outcome {
  Outcome(Handle value) : replacement(value) {}
  Outcome(Declined declined) : reason(declined.reason) {}

  Handle replacement{};
  std::string_view reason;
};
// NOLINTEND(google-explicit-constructor)

// `rewrite` builds a replacement for the root and leaves the editing to the driver. It builds nothing
// when it declines.
template <class Handle>
struct Rule {
  std::string_view name;
  Pattern<Handle> pattern;
  std::function<Outcome<Handle>(const Match<Handle>&)> rewrite;
};

// Told of each rule that matched: `reason` is empty when it was applied.
template <class Handle>
using Observer = std::function<void(std::string_view rule, Handle root, std::string_view reason)>;

// Sweeps the graph, operands first, until nothing changes. The first rule that applies to a node wins.
// `editor` has `sorted()`, `is_erased(node)`, `begin_rewrite(node)` and `replace(node, replacement)`.
// Rules that never settle are an error of the kind `unsettled`.
template <class Handle, class Editor>
void apply_rules(Editor& editor, std::span<const Rule<Handle>> rules, const Observer<Handle>& observer = {},
                 ErrorKind unsettled = ErrorKind::kFatal) {
  // A sweep carries a change through the whole graph, so rules that settle need only a few.
  constexpr int kMaxSweeps = 256;
  std::string_view last_applied;
  for (int sweep = 0; sweep < kMaxSweeps; ++sweep) {
    last_applied = {};
    for (const Handle node : editor.sorted()) {
      for (const Rule<Handle>& rule : rules) {
        if (editor.is_erased(node)) break;
        Match<Handle> match{node};
        if (!rule.pattern.matches(node, match)) continue;
        editor.begin_rewrite(node);
        const Outcome<Handle> outcome = rule.rewrite(match);
        if (observer) observer(rule.name, node, outcome.reason);
        if (!outcome.replacement) continue;
        editor.replace(node, outcome.replacement);
        last_applied = rule.name;
        break;
      }
    }
    if (last_applied.empty()) return;
  }
  fail(unsettled, "the rewrite rule '{}' still applies after {} sweeps", last_applied, kMaxSweeps);
}

}  // namespace sampan::pattern
