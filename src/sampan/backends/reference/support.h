// What the reference kernels share.
#pragma once

#include <array>

#include "sampan/runtime/kernel.h"

namespace sampan::reference {

constexpr std::string_view kLibrary = "reference";

// Computes the output element, or row, at a position.
using Body = std::function<void(const Args& args, int64_t position)>;

std::unique_ptr<Kernel> for_each_element(Body body, Shape sizes = {});
// A row is a run along the output's last axis.
std::unique_ptr<Kernel> for_each_row(Body body);
// On one thread, in one call.
std::unique_ptr<Kernel> all_at_once(std::function<void(const Args&)> body, Shape sizes = {});

// A lowering may add axes to those of the program's own tensors.
using Index = std::array<int64_t, size_t{2} * kMaxRank>;

Index index_of(int64_t position, std::span<const int64_t> shape);
// Any index is 0 on an axis of size 1, which is all that broadcasting takes.
int64_t position_of(const Index& index, std::span<const int64_t> shape);

template <class Number = double>
Number get(const View& view, int64_t position) {
  if (view.dtype == DType::kFloat32 && std::is_same_v<Number, double>) return view.as<float>()[position];
  return load_element<Number>(view.dtype, view.data, position);
}

template <class Number>
void put(const View& view, int64_t position, Number value) {
  store_element(view.dtype, view.data, position, value);
}

// Calls `make` with a zero of the type in which `dtype` is computed: double or int64_t.
template <class Make>
std::unique_ptr<Kernel> computed_as(DType dtype, Make make) {
  return is_floating(dtype) ? make(double{}) : make(int64_t{});
}

}  // namespace sampan::reference
