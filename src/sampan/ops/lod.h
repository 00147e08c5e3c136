// A LoD cuts a variable's rows into sequences. In the compiler it lies beside the value, as one int64 vector
// of offsets for each level. Those of a feed that came without the LoD that it declares are empty.
#pragma once

#include "sampan/ops/block_scope.h"
#include "sampan/ops/schema.h"

namespace sampan {

// A new input of the graph for each level.
std::vector<Value> add_lod_inputs(Graph& graph, int levels);

// A variable's LoD, for an operator that computes with it: a run fails unless its feed has come with one.
std::vector<Value> needed_lod(BlockScope& scope, std::string_view name);

// The LoDs of an operator's inputs, taken before it is lowered, since it may overwrite them.
class InputLods {
 public:
  InputLods(BlockScope& scope, const OpSchema& schema, const OpDesc& desc);

  // Gives each output whose LoD the lowering has not stated that of the first input with as many rows.
  void pass_on() const;

 private:
  struct Source {
    std::string_view name;
    Dim rows;
    std::vector<Value> levels;
  };

  bool keeps_rows(const Source& source, const Dim& rows) const;

  BlockScope& scope_;
  const OpDesc& desc_;
  std::vector<Source> sources_;
};

}  // namespace sampan
