// Between a caller's named values and the inputs and outputs of a compiled graph, among which each tensor is
// followed by the offsets of its LoD.
#pragma once

#include <string_view>
#include <unordered_map>

#include "sampan/api/model.h"

namespace sampan {

// Throws, naming the input, unless `lod` is empty, or is valid and has the levels that the input declares.
void check_feed_lod(const TensorSpec& input, const Lod& lod, std::optional<int64_t> rows);

class FeedOrder {
 public:
  // `inputs` must outlive this.
  explicit FeedOrder(const std::vector<TensorSpec>& inputs);

  // The graph's inputs. Throws unless every input is fed, with the right dtype, rank and LoD.
  std::vector<Tensor> arrange(const NamedLodTensors& feeds) const;
  // The input that the graph's input at `position` is, or is a level of.
  const TensorSpec& input_at(size_t position) const { return inputs_[owners_[position]]; }
  // For errors: "'image' [1,3,8,8], 'scale' [1]".
  std::string describe(std::span<const Tensor> arranged) const;

 private:
  const std::vector<TensorSpec>& inputs_;
  std::unordered_map<std::string_view, size_t> by_name_;
  std::vector<size_t> owners_;
};

// From the graph's outputs.
std::vector<LodTensor> gather_results(const std::vector<TensorSpec>& outputs, std::vector<Tensor> tensors);

}  // namespace sampan
