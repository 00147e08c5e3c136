// What the CPU kernels share.
#pragma once

#include "sampan/backends/cpu/loops.h"
#include "sampan/runtime/kernel.h"

namespace sampan::cpu {

constexpr std::string_view kLibrary = "cpu";
constexpr int64_t kFloatBytes = sizeof(float);

// Registers `K`, made from (loops, attributes, node), for the float32 nodes of `P`.
template <class P, class K>
void add_float_kernel(KernelRegistry& registry, const Loops& loops) {
  registry.add<P>(kLibrary, [&loops](const P& attributes, Value node) {
    return node.dtype() == DType::kFloat32 ? std::make_unique<K>(loops, attributes, node) : nullptr;
  });
}

// A rough time to read and write the operands once.
inline double traffic_cycles(const Args& args) {
  constexpr double kFloatsPerCycle = 8;
  int64_t floats = args.output().count();
  for (const View& input : args.inputs) floats += input.count();
  return static_cast<double>(floats) / kFloatsPerCycle;
}

// The input rows that the output `rows` of a batch of images need, where `of_row(y)` gives those that row y
// of one image needs.
template <class OfRow>
Range image_rows(const View& input, const View& output, Range rows, OfRow of_row) {
  const auto in_batch = [&](int64_t row) {
    const Range needed = of_row(row % output.size(1)).clipped(0, input.size(1));
    const int64_t top = row / output.size(1) * input.size(1);
    return Range{top + needed.begin, top + needed.end};
  };
  return {in_batch(rows.begin).begin, in_batch(rows.end - 1).end};
}

}  // namespace sampan::cpu
