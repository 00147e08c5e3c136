// The work behind `to_paddle2`. What follows from the schemas is in respeller.cc, and the operators that need
// more are in respeller_operators.cc.
#pragma once

#include <algorithm>
#include <unordered_set>

#include "sampan/ops/schema.h"
#include "sampan/program/edit.h"

namespace sampan::paddle2 {

using Names = std::vector<std::string>;

inline Attribute dtype_attribute(std::string name, DType dtype) {
  return {std::move(name), AttrType::kInt, static_cast<int64_t>(dtype)};
}

template <class T>
T* value_of(OpDesc& op, std::string_view name) {
  const auto found = std::ranges::find(op.attributes.edit(), name, &Attribute::name);
  return found == op.attributes.edit().end() ? nullptr : std::get_if<T>(&found->value);
}

class Respeller {
 public:
  explicit Respeller(Program program);

  Program respell() &&;

 private:
  BlockDesc& block() { return program_.blocks[block_]; }

  // Variables

  std::string fresh_name(const std::string& wanted);

  std::string declare(const std::string& wanted, std::optional<TensorDesc> type,
                      VarKind kind = VarKind::kDenseTensor) {
    return block().vars.push_back({fresh_name(wanted), kind, std::move(type)}).name;
  }

  VarDesc& variable(std::span<const std::string> names);
  TensorDesc type_of(std::span<const std::string> names) { return tensor_of(variable(names)); }

  std::string cast(const std::string& name, DType dtype);
  // A tensor for each element of a vector.
  Names unpack(const std::string& name);
  // Drops what no operator names any more, and gives "%12" a name that is an identifier, "tmp_12".
  void tidy_variables();
  void stamp();

  // What holds for every operator

  void respell(OpDesc op);
  // A computed value that has no slot in Paddle 2 goes, element by element, to the attribute's list slot if
  // it has one. Otherwise the attribute itself names the variables.
  void conform_attributes(OpDesc& op, const OpSchema& schema);
  // Paddle's kernels write every output, read or not.
  void complete_outputs(OpDesc& op, const OpSchema& schema);

  // Single operators

  // What Paddle 2 or OpenVINO looks at, though it adds nothing to the meaning.
  void add_what_paddle_requires(OpDesc& op);
  void shape64(OpDesc op);
  void full_int_array(OpDesc op);
  // `slice` gives an element or an array, as its result is declared.
  void slice_array(OpDesc op);
  // Only `fill_constant` has a slot for a computed value.
  void fill_like(OpDesc op);
  // The attribute `value` is a float, so a number that needs more goes in `str_value` as well.
  static void keep_digits(OpDesc& op);
  // Paddle 2 knows no `qmax`, and takes the highest level from `bit_length`.
  static void count_bits(OpDesc& op);
  // The bounds have 32 bits, and the largest stands for the end of any axis.
  static void respell_bounds(OpDesc& op);
  void list_values_by_type(OpDesc& op);
  void cast_inputs_to_result(OpDesc& op);
  // Paddle 2's `where` does not broadcast.
  void masked_fill(OpDesc op);
  static void narrow_histogram(OpDesc& op);
  // Paddle 2 demands that the running statistics leave in the variables that they came in. Returns the
  // copies to PIR's own results, where those are read.
  std::vector<OpDesc> update_statistics_in_place(OpDesc& op);

  Program program_;
  int block_ = 0;
  std::unordered_set<std::string> taken_;
  std::unordered_set<std::string> read_;
  int64_t repeats_ = 0;
};

}  // namespace sampan::paddle2
