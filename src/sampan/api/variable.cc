#include "sampan/api/variable.h"

#include <algorithm>
#include <array>

#include "sampan/base/error.h"

namespace sampan {

void check_lod(const Lod& lod, std::optional<int64_t> rows) {
  for (size_t level = 0; level < lod.size(); ++level) {
    const Ints& offsets = lod[level];
    if (offsets.size() < 2 || offsets[0] != 0 || !std::ranges::is_sorted(offsets)) {
      invalid("level {} of the LoD must be two or more offsets that ascend from 0, but it is {}", level,
              to_string(offsets));
    }
    const bool is_last = level + 1 == lod.size();
    const int64_t end = is_last ? rows.value_or(offsets.back()) : std::ssize(lod[level + 1]) - 1;
    if (offsets.back() != end) {
      invalid("level {} of the LoD must end at {}, the number of {}, but it ends at {}", level, end,
              is_last ? "rows" : "sequences in the next", offsets.back());
    }
  }
}

Lod lod_of_lengths(const std::vector<Ints>& lengths) {
  Lod lod;
  for (const Ints& level : lengths) {
    Ints& offsets = lod.emplace_back(Ints{0});
    for (const int64_t length : level) {
      int64_t end = 0;
      if (length < 0 || __builtin_add_overflow(offsets.back(), length, &end))
        invalid("{} are not the lengths of sequences", to_string(level));
      offsets.push_back(end);
    }
  }
  return lod;
}

std::vector<Ints> lengths_of(const Lod& lod) {
  std::vector<Ints> lengths;
  for (const Ints& offsets : lod) {
    Ints& level = lengths.emplace_back();
    for (size_t i = 1; i < offsets.size(); ++i) level.push_back(offsets[i] - offsets[i - 1]);
  }
  return lengths;
}

std::optional<int64_t> LodTensor::rows() const {
  if (tensor.shape().empty()) return std::nullopt;
  return tensor.shape()[0];
}

NamedLodTensors as_lod_tensors(const NamedTensors& tensors) {
  NamedLodTensors values;
  values.reserve(tensors.size());
  for (const auto& [name, tensor] : tensors) values.emplace_back(name, LodTensor{tensor});
  return values;
}

std::vector<Tensor> as_tensors(std::vector<LodTensor> values) {
  std::vector<Tensor> tensors;
  tensors.reserve(values.size());
  for (LodTensor& value : values) tensors.push_back(std::move(value.tensor));
  return tensors;
}

std::string_view Variable::kind_name() const {
  constexpr std::array kNames{"nothing",          "a LoDTensor", "a SelectedRows",
                              "a LoDTensorArray", "an int",      "a float"};
  return kNames[value_.index()];
}

template <class Kind>
Kind& Variable::as() {
  if (!is_initialized()) value_.emplace<Kind>();
  if (auto* value = std::get_if<Kind>(&value_)) return *value;
  Variable wanted;
  wanted.value_.emplace<Kind>();
  invalid("the variable must hold {}, but it holds {}", wanted.kind_name(), kind_name());
}

LodTensor& Variable::tensor() { return as<LodTensor>(); }
SelectedRows& Variable::selected_rows() { return as<SelectedRows>(); }
TensorArray& Variable::tensor_array() { return as<TensorArray>(); }
int64_t& Variable::integer() { return as<int64_t>(); }
double& Variable::number() { return as<double>(); }

}  // namespace sampan
