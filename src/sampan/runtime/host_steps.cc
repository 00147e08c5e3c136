// What the primitives that work on whole tensors do. None of it belongs to a back end: bodies are plans of
// their own, on whichever kernels the outer plan has.
#include <algorithm>

#include "sampan/base/error.h"
#include "sampan/primitives/array.h"
#include "sampan/primitives/call.h"
#include "sampan/primitives/loop.h"
#include "sampan/runtime/plan.h"

namespace sampan {
namespace {

using Array = std::vector<Tensor>;

int64_t integer_at(const Datum& datum, int64_t position = 0) {
  const auto& tensor = std::get<Tensor>(datum);
  return load_element<int64_t>(tensor.dtype(), tensor.data(), position);
}

// Unlike a braced list, this moves.
Data only(Datum datum) {
  Data data;
  data.push_back(std::move(datum));
  return data;
}

Data moved(Data& data, size_t first, size_t count) {
  const auto begin = std::make_move_iterator(data.begin()) + static_cast<int64_t>(first);
  return {begin, begin + static_cast<int64_t>(count)};
}

void append(Data& data, Data more) { std::ranges::move(more, std::back_inserter(data)); }

// Calls

Data run(const Call& call, Data operands, Host& host) {
  std::vector<Tensor> inputs;
  for (Datum& operand : operands) inputs.push_back(std::get<Tensor>(std::move(operand)));
  const std::vector<Tensor> results = call.function({inputs, host.threads()});
  return {results.begin(), results.end()};
}

Data run(const Measure& measure, Data operands, Host& host) {
  for (int64_t position = 0; const Dim& symbol : measure.finds)
    host.set_symbol(symbol.symbol_index().value(), integer_at(operands[0], position++));
  return operands;
}

// Loops and branches, without their graphs

struct Loop {
  size_t carried;

  // Gives the last state. Keeps the inputs of each step in `history`, if there is one.
  Data iterate(Data operands, Host& host, std::vector<Data>* history) const {
    Data state = moved(operands, 0, carried);
    if (integer_at(state[0]) == 0) return state;
    const Data beginning = host.begin_body(0, operands);
    while (integer_at(state[0]) != 0) {
      if (history != nullptr) std::ranges::copy(state, history->emplace_back(operands).begin());
      Data registers = beginning;
      std::ranges::move(state, registers.begin());
      state = host.finish_body(0, std::move(registers));
    }
    return state;
  }
};

Data run(const Loop& loop, Data operands, Host& host) {
  return loop.iterate(std::move(operands), host, nullptr);
}

struct LoopBack {
  Loop forward;
  size_t gradients;
};

Data run(const LoopBack& loop, Data operands, Host& host) {
  Data gradients = moved(operands, operands.size() - loop.gradients, loop.gradients);
  operands.resize(operands.size() - loop.gradients);
  std::vector<Data> history;
  loop.forward.iterate(std::move(operands), host, &history);
  for (; !history.empty(); history.pop_back()) {
    append(history.back(), std::move(gradients));
    gradients = host.run_body(1, std::move(history.back()));
  }
  return gradients;
}

struct Branch {
  size_t inputs_when_true;
};

Data run(const Branch& branch, Data operands, Host& host) {
  const size_t second = 1 + branch.inputs_when_true;
  return integer_at(operands[0]) != 0 ? host.run_body(0, moved(operands, 1, branch.inputs_when_true))
                                      : host.run_body(1, moved(operands, second, operands.size() - second));
}

// Arrays

int64_t existing_index(const Array& array, int64_t index) {
  if (index < -std::ssize(array) || index >= std::ssize(array))
    invalid("the index {} is out of range for an array of {} tensors", index, array.size());
  return index < 0 ? index + std::ssize(array) : index;
}

const Tensor& element(const Array& array, int64_t index) {
  const Tensor& tensor = array[existing_index(array, index)];
  if (!tensor.defined()) invalid("element {} of the array was never written", index);
  return tensor;
}

Data run(const EmptyArray& /*empty*/, const Data& /*operands*/, Host& /*host*/) { return only(Array()); }

Data run(const ArrayWrite& /*write*/, Data operands, Host& /*host*/) {
  // Keeps a wrong index from asking for gigabytes of empty elements.
  constexpr int64_t kLongestGap = int64_t{1} << 20;
  auto& array = std::get<Array>(operands[0]);
  const int64_t index = integer_at(operands[1]);
  if (index >= std::ssize(array) && index - std::ssize(array) <= kLongestGap) array.resize(index + 1);
  array[existing_index(array, index)] = std::get<Tensor>(std::move(operands[2]));
  return only(std::move(array));
}

Data run(const ArrayRead& /*read*/, const Data& operands, Host& /*host*/) {
  return only(element(std::get<Array>(operands[0]), integer_at(operands[1])));
}

Data run(const ArraySlice& /*slice*/, const Data& operands, Host& /*host*/) {
  const auto& array = std::get<Array>(operands[0]);
  const auto bound = [&](int64_t index) {
    return array.begin() +
           std::clamp<int64_t>(index < 0 ? index + std::ssize(array) : index, 0, std::ssize(array));
  };
  const auto first = bound(integer_at(operands[1]));
  return only(Array(first, std::max(first, bound(integer_at(operands[2])))));
}

Data run(const ArrayErase& /*erase*/, Data operands, Host& /*host*/) {
  auto& array = std::get<Array>(operands[0]);
  array.erase(array.begin() + existing_index(array, integer_at(operands[1])));
  return only(std::move(array));
}

Data run(const ArrayLength& /*length*/, const Data& operands, Host& /*host*/) {
  return only(
      Tensor::of(DType::kInt64, {1}, std::array<int64_t, 1>{std::ssize(std::get<Array>(operands[0]))}));
}

Data run(const ArrayJoin& join, const Data& operands, Host& /*host*/) {
  const auto& array = std::get<Array>(operands[0]);
  if (array.empty()) invalid("the array is empty, so there is nothing to join");
  const size_t rank = join.finds.size() - (join.stacks ? 2 : 1);
  Ints sizes;
  Ints shape;
  for (int64_t index = 0; index < std::ssize(array); ++index) {
    Ints part = element(array, index).shape();
    if (part.size() == rank && join.stacks) part.insert(part.begin() + join.axis, 1);
    if (array[index].shape().size() == rank) sizes.push_back(std::exchange(part[join.axis], 0));
    if (index == 0) shape = part;
    if (std::ssize(sizes) <= index || part != shape || array[index].dtype() != array[0].dtype()) {
      invalid("element {} of the array is {} {}, and does not fit element 0, which is {} {}", index,
              name_of(array[index].dtype()), to_string(array[index].shape()), name_of(array[0].dtype()),
              to_string(array[0].shape()));
    }
  }
  for (const int64_t size : sizes) shape[join.axis] += size;

  const Tensor joined(array[0].dtype(), shape);
  const int64_t outer = joined.count() > 0 ? element_count(std::span(shape).first(join.axis)) : 0;
  std::byte* target = joined.data();
  for (int64_t row = 0; row < outer; ++row) {
    for (const Tensor& part : array) {
      const int64_t bytes = part.bytes() / outer;
      target = std::copy_n(part.data() + row * bytes, bytes, target);
    }
  }
  return {joined, Tensor::of(DType::kInt32, {std::ssize(sizes)}, sizes)};
}

LoopState state_of(const While& loop) {
  LoopState state{loop.carried};
  for (int index = 0; index < loop.carried; ++index) {
    const Shape& shape = loop.step->inputs()[index].shape();
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] != loop.results[index].shape[axis]) state.symbols.push_back(shape[axis]);
    }
  }
  return state;
}

template <class Attributes>
void set_function(HostStep& step, Attributes attributes) {
  step.function = [attributes = std::move(attributes)](Data&& operands, Host& host) {
    return run(attributes, std::move(operands), host);
  };
}

template <class... Primitives>
void set_function_among(HostStep& step, Value value) {
  ((value.as<Primitives>() != nullptr ? set_function(step, *value.as<Primitives>()) : void()), ...);
}

}  // namespace

HostStep make_host_step(Value value, const PlanOptions& options) {
  const Type& type = value.type();
  HostStep step{
      .results = type.elements.empty() ? std::vector{type} : type.elements,
      .name = std::string(value.as<Call>() != nullptr ? value.as<Call>()->name : value.primitive()->name()),
      .origin = value.origin()};

  if (const auto* loop = value.as<While>()) {
    step.bodies.emplace_back(*loop->step, options, state_of(*loop));
    set_function(step, Loop{static_cast<size_t>(loop->carried)});
  } else if (const auto* back = value.as<WhileGradient>()) {
    step.bodies.emplace_back(*back->loop.step, options, state_of(back->loop));
    step.bodies.emplace_back(*back->step_back, options);
    set_function(step, LoopBack{{static_cast<size_t>(back->loop.carried)}, back->wanted.size()});
  } else if (const auto* branch = value.as<If>()) {
    for (const Graph* body : branch->bodies()) step.bodies.emplace_back(*body, options);
    set_function(step, Branch{branch->when_true->inputs().size()});
  } else {
    set_function_among<Call, Measure, EmptyArray, ArrayWrite, ArrayRead, ArraySlice, ArrayErase, ArrayLength,
                       ArrayJoin>(step, value);
  }
  SAMPAN_ASSERT(step.function != nullptr);
  return step;
}

}  // namespace sampan
