// Lowers one block of a program into one graph. Descs are not SSA: each write gives a name a new value.
#pragma once

#include <string_view>
#include <unordered_map>

#include "sampan/ir/graph.h"
#include "sampan/program/program.h"

namespace sampan {

// They mark the ends of a program, and compute nothing.
inline bool is_feed_or_fetch(const OpDesc& op) { return op.type == "feed" || op.type == "fetch"; }

// "conv2d (block 0, op 14)", or without a position "conv2d (block 0)"
std::string operator_label(const OpDesc& op, int64_t block, std::optional<size_t> position);

// Lowering, compiling and running all recurse into nested blocks.
constexpr int kMaxNesting = 32;

// Present when an operator is lowered only for the types of its results. Sizes that depend on the values of
// a tensor are then new symbols, and no error.
struct Typing {
  // Exporters repeat in an attribute the constants among the tensors that replace it. Where the operators
  // that make those tensors are out of sight, the attribute is believed.
  bool takes_hints = false;

  // What the lowering reports.
  bool guessed = false;           // It needed an integer that is not known, such as an axis.
  bool scalar_as_vector = false;  // See Lowering::out_scalar_as_declared.
};

class BlockScope {
 public:
  // Block 0. A variable that nothing has written is looked for in `weights`. All three must outlive this.
  BlockScope(const Program& program, const Weights& weights, Graph& graph);
  // A child block of `outer`, in a graph of its own. What it reads from outside is captured as an input.
  BlockScope(BlockScope& outer, int64_t block, Graph& graph);
  // For the types of single operators of any block, whose inputs the caller writes.
  BlockScope(const Program& program, int block, Graph& graph, Typing& typing);

  Graph& graph() const { return graph_; }
  const Weights& weights() const { return weights_; }
  // Null when compiling.
  Typing* typing() const { return typing_; }

  // Null when neither this block nor one around it declares the variable.
  const VarDesc* find_desc(std::string_view name) const;
  bool has_value(std::string_view name) const;
  // A tensor array that nothing has written is empty.
  Value read(std::string_view name);
  // Refuses a tensor array.
  Value read_tensor(std::string_view name);
  // Whether the variable is declared as a tensor array.
  bool is_array(std::string_view name) const;
  Value empty_array(std::string_view name) const;
  // `name` is a string of the program.
  void write(std::string_view name, Value value);

  // The offsets of each level of a variable's LoD, outermost first. Writing the variable clears them.
  std::vector<Value> lod(std::string_view name);
  void set_lod(std::string_view name, std::vector<Value> levels);
  // Whether `set_lod` has been called since the variable was written, even if with no levels.
  bool states_lod(std::string_view name) const { return lods_.contains(name); }

  // Lowers all operators but `feed` and `fetch`.
  void lower_operators();
  // `position` is for messages.
  void lower_operator(const OpDesc& desc, std::optional<size_t> position);

  // The variables that a child block writes and does not declare, in order.
  std::vector<std::string_view> outer_writes(int64_t child) const;
  // Whether a child block writes the variable before it reads it.
  bool overwrites(int64_t child, std::string_view name) const;
  // A loop's body is lowered again whenever a type must be widened, and nesting multiplies the turns. Throws
  // when the program has had too many.
  void count_retry();
  // The outer values behind the inputs that `read` has added, in order.
  const std::vector<Value>& captures() const { return captures_; }
  // The weights that were read and then overwritten, with their first values.
  std::vector<std::pair<std::string_view, Value>> overwritten_weights() const;

 private:
  BlockScope(const Program& program, const Weights& weights, Graph& graph, BlockScope* outer, int64_t block);

  void check_child(int64_t child) const;
  // Whether it is a tensor array that no block around this one could have written.
  bool owns_array(std::string_view name) const;
  // `outer` as a value of this block's graph.
  Value capture(Value outer);

  const Program& program_;
  const Weights& weights_;
  Graph& graph_;
  BlockScope* outer_;
  int64_t block_;
  int depth_;
  int retries_ = 0;
  Typing* typing_ = nullptr;
  std::unordered_map<std::string_view, Value> values_;
  std::vector<std::pair<std::string_view, Value>> weights_read_;
  std::unordered_map<std::string_view, std::vector<Value>> lods_;
  std::vector<Value> captures_;
};

}  // namespace sampan
