// A Graph in Graphviz's language. One box for every node would be unreadable, so variables become edges,
// weights and constants become lines in the operator that reads them, and a layer's operators stack up in one
// card.
#include <algorithm>
#include <iterator>
#include <unordered_set>

#include "sampan/base/error.h"
#include "sampan/graph/algorithms.h"
#include "sampan/graph/captions.h"

namespace sampan::core {
namespace {

constexpr std::string_view kPreamble = R"(digraph model {
  graph [ranksep=0.22, nodesep=0.3, pad=0.2, fontname="Helvetica", fontsize=12]
  node [shape=plain, fontname="Helvetica", fontsize=11]
  edge [color="#59636e", fontcolor="#454c54", arrowsize=0.7, fontname="Helvetica", fontsize=10]
)";
constexpr std::string_view kFeedColour = "#1a7f37";
constexpr std::string_view kFetchColour = "#0550ae";
constexpr std::string_view kOutsideColour = "#6e7781";
constexpr std::string_view kMarkColour = "#e5202e";
constexpr size_t kLineBytes = 40;
constexpr size_t kMaxListed = 4;
constexpr size_t kMaxTextBytes = 96;  // Graphviz refuses very long tokens.

// Text for a label or a quoted string, in both of which Graphviz reads entities and backslashes.
std::string escaped(std::string_view raw) {
  size_t length = std::min(raw.size(), kMaxTextBytes);
  while (length > 0 && length < raw.size() && (raw[length] & 0xC0) == 0x80) --length;  // Within UTF-8.
  std::string safe;
  for (const char c : raw.substr(0, length)) {
    switch (c) {
      case '&': safe += "&amp;"; break;
      case '<': safe += "&lt;"; break;
      case '>': safe += "&gt;"; break;
      case '"': safe += "&quot;"; break;
      case '\\': safe += "\\\\"; break;
      default: safe += static_cast<unsigned char>(c) < ' ' ? '?' : c;
    }
  }
  return length < raw.size() ? safe + "…" : safe;
}

// As many to a line as fit.
std::string wrapped(const std::vector<std::string>& phrases) {
  std::string lines;
  size_t used = 0;
  for (const std::string& phrase : phrases) {
    if (used > 0) {
      const bool fits = used + phrase.size() <= kLineBytes;
      lines += fits ? " · " : "<br/>";
      if (!fits) used = 0;
    }
    lines += escaped(phrase);
    used += phrase.size() + 3;
  }
  return lines;
}

std::string id_of(const Node& node) { return text("b{}n{}", node.graph().block(), node.id()); }

bool is_operator(const Node* node) { return node && node->is_op() && node->in_graph(); }

std::string_view type_of(const Node& op) { return op.op() ? op.op()->type : op.name(); }

const Node* writer_of(const Node& variable) {
  return is_operator(variable.inputs().front()) ? variable.inputs().front() : nullptr;
}

bool is_weight(const Node& variable) {
  return variable.var() && variable.var()->persistable && !writer_of(variable);
}

std::string caption_of(const Node& variable) { return variable.var() ? type_caption(*variable.var()) : ""; }

// The only variable of `edges` that passes `test`, however often it is listed; else null.
template <class Test>
const Node* only_value(const Edges& edges, Test test) {
  const Node* found = nullptr;
  for (const Node* node : edges) {
    if (!node->holds_value() || !test(*node)) continue;
    if (found && found != node) return nullptr;
    found = node;
  }
  return found;
}

class BlockDrawing {
 public:
  BlockDrawing(const Graph& graph, std::string& out)
      : graph_(graph), out_(out), nodes_(graph.nodes()), places_(graph.id_limit()) {
    if (graph.has(kMarkedNodes)) {
      for (const Node* node : graph.get<std::vector<Node*>>(kMarkedNodes)) marked_.insert(node);
    }
    for (const Node* node : nodes_) {
      if (node->is_op()) examine(*node);
    }
    for (const Node* node : nodes_) {
      if (node->is_op() && !place(*node).folded) stack(*node);
    }
  }

  void draw() {
    for (const Node* node : nodes_) {
      if (node->is_op() && place(*node).top == node) draw_card(*node);
    }
    for (const Node* node : nodes_) {
      if (node->holds_value() && !is_constant(*node)) draw_value(*node);
    }
    for (const Node* node : nodes_) {
      if (node->is_ctrl_var()) draw_control(*node);
    }
  }

  // From each operator that has a sub-block to its cluster. These lie outside every cluster.
  std::string block_edges() const {
    std::string edges;
    for (const Node* node : nodes_) {
      const Attribute* attribute = node->op() ? node->op()->find_attribute("sub_block") : nullptr;
      const int64_t* block = attribute ? std::get_if<int64_t>(&attribute->value) : nullptr;
      if (!block || *block <= 0 || *block >= std::ssize(graph_.frame().blocks) || !place(*node).top) continue;
      edges +=
          text("  {} -> block{} [style=dashed, penwidth=1.5, color=\"#bf3989\"]\n", card_of(*node), *block);
    }
    return edges;
  }

 private:
  struct Place {
    const Node* result = nullptr;  // The only output that anything reads.
    bool folded = false;           // Shown as a constant of its one reader.
    const Node* top = nullptr;     // The first operator of its card.
    const Node* below = nullptr;
  };

  Place& place(const Node& op) { return places_[op.id()]; }
  const Place& place(const Node& op) const { return places_[op.id()]; }
  std::string card_of(const Node& op) const { return id_of(*place(op).top); }

  // Whether it has a row, or a card, of its own.
  bool is_drawn(const Node* op) const { return is_operator(op) && !place(*op).folded; }

  bool is_constant(const Node& variable) const {
    return is_weight(variable) || (writer_of(variable) && place(*writer_of(variable)).folded);
  }

  // A sub-block's writes to the variables around it are its results.
  bool is_used(const Node& variable) const {
    return !variable.outputs().empty() || variable.declaring_block() != graph_.block();
  }

  void examine(const Node& op) {
    const Node* result = only_value(op.outputs(), [&](const Node& output) { return is_used(output); });
    place(op).result = result;
    place(op).folded = op.op() && result && result->var() && result->outputs().size() == 1 &&
                       result->declaring_block() == graph_.block() &&
                       is_operator(result->outputs().front()) &&
                       type_of(*result->outputs().front()) != "fetch" && may_prepare_constant(type_of(op)) &&
                       !marked_.contains(&op) &&
                       std::ranges::all_of(op.inputs(), [](const Node* input) { return is_weight(*input); });
  }

  void stack(const Node& op) {
    place(op).top = &op;
    if (!family_of(type_of(op)).stacks) return;
    const Node* input = only_value(op.inputs(), [&](const Node& value) { return !is_constant(value); });
    const Node* above = input ? writer_of(*input) : nullptr;
    if (!above || above == &op || type_of(*above) == "feed" || marked_.contains(input)) return;
    Place& upper = place(*above);
    if (!upper.top || upper.below || upper.result != input || input->outputs().size() != 1) return;
    upper.below = &op;
    place(op).top = upper.top;
  }

  // "Filter [8,3,3,3]". Several of one type in a row share it: "Bias, Mean, Scale, Variance [8]".
  std::vector<std::string> constants_of(const Node& op) const {
    std::map<std::string_view, std::string> captions;
    for (const Node* input : op.inputs()) {
      if (!input->holds_value() || !is_constant(*input)) continue;
      const Node* maker = writer_of(*input);
      captions[input->name()] =
          maker && input->var() ? constant_caption(*maker->op(), *input->var()) : caption_of(*input);
    }
    std::vector<std::string> phrases;
    std::string previous;
    for (const Slot& slot : op.op()->inputs) {
      std::vector<std::string> types;
      for (const std::string& name : slot.variables) {
        if (const auto found = captions.find(name); found != captions.end()) types.push_back(found->second);
      }
      if (types.empty()) continue;
      const std::string caption =
          types.size() > kMaxListed ? text(" ({} constants)", types.size()) : " " + join(types);
      if (caption == previous) {
        phrases.back().insert(phrases.back().size() - caption.size(), ", " + slot.name);
      } else {
        phrases.push_back(slot.name + caption);
      }
      previous = caption;
    }
    return phrases;
  }

  std::string row_of(const Node& op) const {
    std::string details;
    if (op.op()) {
      std::vector<std::string> phrases = constants_of(op);
      std::ranges::move(key_attributes(*op.op()), std::back_inserter(phrases));
      details = wrapped(phrases);
    }
    const std::string mark = marked_.contains(&op) ? text(R"( border="3" color="{}")", kMarkColour) : "";
    std::string row = text(R"(<tr><td bgcolor="{}"{}{}><b>{} </b></td>)", family_of(type_of(op)).colour, mark,
                           details.empty() ? R"( colspan="2")" : "", escaped(type_of(op)));
    if (!details.empty()) {
      row += text(R"(<td align="left" balign="left"><font point-size="9">{}</font></td>)", details);
    }
    return row + "</tr>";
  }

  void draw_card(const Node& top) {
    const std::string_view type = type_of(top);
    if (type == "feed" || type == "fetch") {
      const Edges& edges = type == "feed" ? top.outputs() : top.inputs();
      if (const Node* value = only_value(edges, [](const Node&) { return true; });
          value && !place(top).below) {
        draw_terminal(top, type, *value, type == "feed" ? kFeedColour : kFetchColour);
        return;
      }
    }
    out_ += text(R"(  {} [tooltip="node {}", label=<<table border="0" cellborder="1" cellspacing="0" )"
                 R"(cellpadding="3" color="#8c959f" bgcolor="white">)",
                 id_of(top), top.id());
    for (const Node* op = &top; op; op = place(*op).below) out_ += "\n    " + row_of(*op);
    out_ += "</table>>]\n";
  }

  // Where a value enters or leaves the block.
  void draw_terminal(const Node& node, std::string_view role, const Node& value, std::string_view colour) {
    out_ += text(R"(  {} [shape=box, style="rounded,filled", height=0.3, color="{}", fillcolor="{}", )"
                 R"(fontcolor=white, label=<{} <b>{} </b>>])"
                 "\n",
                 id_of(node), marked_.contains(&node) ? kMarkColour : colour, colour, role,
                 escaped(value.name()));
  }

  void draw_value(const Node& value) {
    const Node* writer = writer_of(value);
    const bool is_outer = value.declaring_block() != graph_.block();
    if (!writer && !value.outputs().empty()) draw_terminal(value, "in", value, kOutsideColour);
    const std::string source = writer ? card_of(*writer) : id_of(value);
    for (const Node* reader : value.outputs()) {
      if (!is_drawn(reader) || (writer && place(*writer).below == reader)) continue;
      draw_edge(source, card_of(*reader), value);
    }
    if (writer && is_outer && value.outputs().empty()) {
      draw_terminal(value, "out", value, kOutsideColour);
      draw_edge(source, id_of(value), value);
    }
  }

  void draw_edge(const std::string& from, const std::string& to, const Node& value) {
    const std::string ends = text("{} -> {}", from, to);
    joined_.insert(ends);
    const std::string mark = marked_.contains(&value) ? text(R"(, penwidth=3, color="{}")", kMarkColour) : "";
    out_ += text(R"(  {0} [label=" {1} ", tooltip="{2}", labeltooltip="{2}"{3}])"
                 "\n",
                 ends, escaped(caption_of(value)), escaped(value.name()), mark);
  }

  // Only where nothing else shows the order. Fetches are ordered just because they all write one list.
  void draw_control(const Node& control) {
    const Node* earlier = control.inputs().front();
    const Node* later = control.outputs().front();
    if (!is_drawn(earlier) || !is_drawn(later) || place(*earlier).top == place(*later).top) return;
    if (type_of(*earlier) == "fetch" && type_of(*later) == "fetch") return;
    const std::string ends = text("{} -> {}", card_of(*earlier), card_of(*later));
    if (joined_.insert(ends).second) out_ += text("  {} [style=dotted, arrowhead=empty]\n", ends);
  }

  const Graph& graph_;
  std::string& out_;
  std::vector<Node*> nodes_;
  std::vector<Place> places_;  // By id.
  std::unordered_set<const Node*> marked_;
  std::unordered_set<std::string> joined_;
};

}  // namespace

std::string to_dot(const Graph& graph) {
  std::string out(kPreamble);
  BlockDrawing outermost(graph, out);
  outermost.draw();
  if (!graph.is_main()) return out + "}\n";

  std::string block_edges = outermost.block_edges();
  for (size_t block = 1; block < graph.sub_graph_size(); ++block) {
    out += text(R"(  subgraph cluster{0} {{
  graph [style="rounded,filled", color="#bf3989", fillcolor="#fdf3f9"]
  block{0} [fontcolor="#bf3989", fontsize=13, label=<<b>block {0}</b>>]
)",
                block);
    BlockDrawing inner(graph.sub_graph(block), out);
    inner.draw();
    block_edges += inner.block_edges();
    out += "  }\n";
  }
  return out + block_edges + "}\n";
}

}  // namespace sampan::core
