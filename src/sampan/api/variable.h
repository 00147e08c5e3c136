// What a scope holds under a name.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "sampan/base/tensor.h"

#pragma GCC visibility push(default)
namespace sampan {

// Levels of offsets that cut a tensor's rows into sequences, outermost first. The last level counts rows,
// and each other counts the sequences of the next.
using Lod = std::vector<Ints>;

// Throws unless each level ascends from 0 and ends at the size of the next, the last at `rows` if known.
void check_lod(const Lod& lod, std::optional<int64_t> rows);
// Throws for a negative length.
Lod lod_of_lengths(const std::vector<Ints>& lengths);
std::vector<Ints> lengths_of(const Lod& lod);

// The elements are replaced and never written, so compiled plans and other variables may share them.
struct LodTensor {
  Tensor tensor;  // Undefined until it is set.
  Lod lod;

  std::optional<int64_t> rows() const;
};

using NamedTensors = std::vector<std::pair<std::string, Tensor>>;
using NamedLodTensors = std::vector<std::pair<std::string, LodTensor>>;

// The first gives each an empty LoD, and the second drops theirs.
NamedLodTensors as_lod_tensors(const NamedTensors& tensors);
std::vector<Tensor> as_tensors(std::vector<LodTensor> values);

// Some rows of a matrix that has `height` of them.
struct SelectedRows {
  Ints rows;
  int64_t height = 0;
  LodTensor value;
};

using TensorArray = std::vector<std::shared_ptr<LodTensor>>;

// Starts empty. The first accessor that is called fixes its kind, and the others then throw.
class Variable {
 public:
  bool is_initialized() const { return value_.index() != 0; }
  // For errors: "a LoDTensor".
  std::string_view kind_name() const;

  LodTensor& tensor();
  SelectedRows& selected_rows();
  TensorArray& tensor_array();
  int64_t& integer();
  double& number();

  // Null when it holds something else.
  template <class Kind>
  const Kind* get_if() const {
    return std::get_if<Kind>(&value_);
  }

 private:
  template <class Kind>
  Kind& as();

  std::variant<std::monostate, LodTensor, SelectedRows, TensorArray, int64_t, double> value_;
};

}  // namespace sampan
#pragma GCC visibility pop
