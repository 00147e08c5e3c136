// The vocabulary in which rules over the compiler's graph are written, and the rule sets.
#pragma once

#include "sampan/passes/optimize.h"
#include "sampan/pattern/rewrite.h"
#include "sampan/primitives/elementwise.h"

namespace sampan::rules {

using Pattern = pattern::Pattern<Value>;
using Match = pattern::Match<Value>;
using Outcome = pattern::Outcome<Value>;
using Rule = pattern::Rule<Value>;
using Rules = std::vector<Rule>;
using pattern::Capture;
using pattern::Declined;

constexpr Capture kX{0};
constexpr Capture kY{1};
constexpr Capture kA{2};
constexpr Capture kB{3};
constexpr Capture kLow{4};
constexpr Capture kHigh{5};

template <class P>
Pattern is(std::vector<Pattern> operands = {}) {
  return Pattern([](Value value) { return value.as<P>() != nullptr; }, std::move(operands));
}

// A map of `function`. The operands of a sum or a product match in either order.
Pattern call(Function function, std::vector<Pattern> operands);
inline Pattern operator+(Pattern a, Pattern b) { return call(Function::kAdd, {std::move(a), std::move(b)}); }
inline Pattern operator*(Pattern a, Pattern b) {
  return call(Function::kMultiply, {std::move(a), std::move(b)});
}
// A constant of one element.
Pattern scalar(Capture capture);
// The element of what `scalar` matched.
double number(const Match& match, Capture capture);

void apply(Graph& graph, const Rules& rules);

// Identities that put the exports of every generation into one spelling.
Rules algebra();
// Moves transposes towards the outputs, where they meet and cancel.
Rules layout();
// Once nothing is left to cancel: a transpose that moves no element is a reshape.
Rules free_transposes();
// Keeps what follows the convolution of a sequence or a volume on the image that the convolution made.
Rules image_views();
// Layer norm, where it is spelled out.
Rules normalizations();
// Attention, together with the movements that split and join its heads.
Rules attention();
// Shortens the steps that simulate quantisation.
Rules quantization();
// Lookups that are pooled and put side by side.
Rules slots();
// Makes layers of convolutions and products by constants.
Rules layers();
// Makes matrix products of the convolutions that would not make good layers.
Rules convolutions_as_products();
// Folds the neighbours of layers into them.
Rules epilogues();
// Cuts reductions into the one-axis ones that have tuned kernels.
Rules reductions();

}  // namespace sampan::rules

namespace sampan {

// The passes that need more than one node's neighbourhood.
void fold_constants(Graph& graph, const Evaluator& evaluate);
void merge_common_subexpressions(Graph& graph);
void fuse_formulas(Graph& graph, bool across_operators);

}  // namespace sampan
