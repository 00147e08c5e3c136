#include "sampan/api/feeds.h"

#include <algorithm>

#include "sampan/base/error.h"

namespace sampan {
namespace {

void check_feed(const TensorSpec& input, const LodTensor& feed) {
  const Tensor& tensor = feed.tensor;
  if (tensor.dtype() != input.dtype || tensor.shape().size() != input.shape.size()) {
    invalid("the input '{}' must be {} {}, but it is {} {}", input.name, name_of(input.dtype),
            to_string(input.shape), name_of(tensor.dtype()), to_string(tensor.shape()));
  }
  check_feed_lod(input, feed.lod, feed.rows().value_or(0));
}

Tensor as_tensor(std::span<const int64_t> offsets) {
  Tensor tensor(DType::kInt64, {std::ssize(offsets)});
  std::ranges::copy(offsets, tensor.as<int64_t>());
  return tensor;
}

// Offsets are passed on wherever the rows may be the same, and are empty for a feed that came without them.
// An operator that finds nothing may give one row, which is in no sequence.
bool describes_rows(const Ints& offsets, int64_t rows) {
  return !offsets.empty() && (offsets.back() == rows || (offsets.back() == 0 && rows == 1));
}

}  // namespace

void check_feed_lod(const TensorSpec& input, const Lod& lod, std::optional<int64_t> rows) {
  if (!lod.empty() && std::ssize(lod) != input.lod_level) {
    invalid("the input '{}' declares a LoD of {} levels, but it was given {}", input.name, input.lod_level,
            lod.size());
  }
  try {
    check_lod(lod, rows);
  } catch (const Error& error) {
    throw error.within(text("the input '{}'", input.name));
  }
}

FeedOrder::FeedOrder(const std::vector<TensorSpec>& inputs) : inputs_(inputs) {
  for (size_t index = 0; index < inputs.size(); ++index) {
    by_name_.emplace(inputs[index].name, index);
    owners_.insert(owners_.end(), 1 + inputs[index].lod_level, index);
  }
}

std::vector<Tensor> FeedOrder::arrange(const NamedLodTensors& feeds) const {
  std::vector<const LodTensor*> found(inputs_.size());
  for (const auto& [name, feed] : feeds) {
    const auto input = by_name_.find(name);
    if (input == by_name_.end())
      invalid("the model has no input '{}'; its inputs are {}", name, quoted_names(inputs_));
    check_feed(inputs_[input->second], feed);
    found[input->second] = &feed;
  }
  std::vector<Tensor> arranged;
  arranged.reserve(owners_.size());
  for (size_t index = 0; const LodTensor* feed : found) {
    const TensorSpec& input = inputs_[index++];
    if (feed == nullptr)
      invalid("the input '{}' was not fed; the model's inputs are {}", input.name, quoted_names(inputs_));
    arranged.push_back(feed->tensor);
    for (const Ints& offsets : feed->lod) arranged.push_back(as_tensor(offsets));
    if (feed->lod.empty() && input.lod_level > 0)
      arranged.insert(arranged.end(), input.lod_level, as_tensor({}));
  }
  return arranged;
}

std::string FeedOrder::describe(std::span<const Tensor> arranged) const {
  std::vector<std::string> parts;
  for (size_t position = 0; const TensorSpec& input : inputs_) {
    parts.push_back(text("'{}' {}", input.name, to_string(arranged[position].shape())));
    position += 1 + input.lod_level;
  }
  return join(parts);
}

std::vector<LodTensor> gather_results(const std::vector<TensorSpec>& outputs, std::vector<Tensor> tensors) {
  std::vector<LodTensor> results;
  results.reserve(outputs.size());
  for (auto next = tensors.begin(); const TensorSpec& output : outputs) {
    LodTensor& result = results.emplace_back(LodTensor{std::move(*next++)});
    for (int level = 0; level < output.lod_level; ++level, ++next)
      result.lod.emplace_back(next->as<int64_t>(), next->as<int64_t>() + next->count());
    if (!result.lod.empty() && !describes_rows(result.lod.back(), result.rows().value_or(0)))
      result.lod.clear();
  }
  return results;
}

}  // namespace sampan
