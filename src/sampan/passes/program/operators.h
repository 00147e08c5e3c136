// What the program passes ask about an operator. The answers come from its schema, so an operator that Sampan
// does not know is never taken to be harmless.
#pragma once

#include "sampan/graph/rewriter.h"
#include "sampan/ops/type_trace.h"

namespace sampan::core {

// Whether Sampan implements it, with these inputs and attributes.
bool is_supported(const OpDesc& op);

// Whether it does nothing but compute its outputs from its input slots, the same each time.
bool is_pure(const OpDesc& op);
bool is_pure_node(const Node& op);

// The operator's own attribute, or else its default. Absent when there is neither.
std::optional<Attribute> attribute_or_default(const OpDesc& op, std::string_view name);
// Absent unless it is one number.
std::optional<double> number_attribute(const OpDesc& op, std::string_view name);
// A condition for `Pattern::where`. Defaults count, and reals are compared as float32, in which files hold
// them.
NodeTest attribute_is(std::string name, AttrValue value);

// The outputs of a rule's root that need a replacement: its result, and those that are read or needed.
bool is_wanted(const Rewrite& match, const Node& output);

// Declares the types of a new operator's outputs, if its schema and the types of its inputs settle them.
void infer_output_types(const Node& op);

// The attribute of every pass that rewrites: the variables that will be fetched, besides those that the
// program fetches itself.
PassAttributeSchema keep_attribute();
// Takes `keep` from the pass's attributes, and lets pure operators go once nothing reads them.
RewriteOptions rewrite_options(const PassContext& context);
// A pass that applies `rules`.
PassDefinition rewrite_pass(std::string name, std::string description, std::vector<Rule> rules);

}  // namespace sampan::core
