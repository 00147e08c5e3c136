// Scans, and the reductions that the float32 kernel leaves: products, and those of other dtypes.
#include <algorithm>
#include <array>
#include <limits>

#include "sampan/backends/cpu/kernels.h"
#include "sampan/backends/cpu/strides.h"
#include "sampan/backends/cpu/typed.h"
#include "sampan/primitives/scan.h"

namespace sampan::cpu {
namespace {

// What changes no total.
template <class T, class Combine>
constexpr T identity() {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::is_same_v<Combine, Larger>)
    return Limits::has_infinity ? T{} - Limits::infinity() : Limits::lowest();
  if constexpr (std::is_same_v<Combine, Smaller>)
    return Limits::has_infinity ? Limits::infinity() : Limits::max();
  return std::is_same_v<Combine, Product>;
}

template <class T, class Combine>
Stored<T> combined(Stored<T> total, Stored<T> x) {
  return Combine()(static_cast<T>(total), static_cast<T>(x));
}

// totals[i] combines with x[i].
template <class T, class Combine>
[[gnu::noinline]] void accumulate(Stored<T>* __restrict totals, const Stored<T>* __restrict x,
                                  int64_t count) {
  int64_t i = 0;
  for (; i + kBlock <= count; i += kBlock) {
    for (int64_t j = 0; j < kBlock; ++j) totals[i + j] = combined<T, Combine>(totals[i + j], x[i + j]);
  }
  for (; i < count; ++i) totals[i] = combined<T, Combine>(totals[i], x[i]);
}

template <class T, class Combine>
Stored<T> fold(Stored<T> total, const Stored<T>* x, int64_t count) {
  std::array<Stored<T>, 8 * kBlock> partials;
  if (count > 2 * std::ssize(partials)) {
    partials.fill(identity<T, Combine>());
    for (int64_t i = 0; i < count; i += std::ssize(partials))
      accumulate<T, Combine>(partials.data(), x + i, std::min(count - i, std::ssize(partials)));
    x = partials.data();
    count = std::ssize(partials);
  }
  for (int64_t i = 0; i < count; ++i) total = combined<T, Combine>(total, x[i]);
  return total;
}

// Goes through the input in order, whichever axes are reduced.
template <class T, class Combine>
void reduce_all_axes(const View& input, const View& output) {
  std::fill_n(output.as<Stored<T>>(), output.count(), identity<T, Combine>());
  const Strides strides(input.shape, Strides::of_dense(output.shape));
  const auto [run, step] = strides.inner();
  for (int64_t position = 0; position < input.count(); position += run) {
    Stored<T>* const totals = output.as<Stored<T>>() + strides.offset_of(position);
    const Stored<T>* const x = input.as<Stored<T>>() + position;
    if (step == 0) {
      *totals = fold<T, Combine>(*totals, x, run);
    } else {
      accumulate<T, Combine>(totals, x, run);
    }
  }
}

class TypedReduceKernel final : public Kernel {
 public:
  using Loop = void (*)(const View& input, const View& output);

  explicit TypedReduceKernel(Loop loop) : loop_(loop) {}

  Work work(const Args& args) const override {
    return {.cycles = static_cast<double>(args.inputs[0].count())};
  }
  void run(const Args& args, const Tile& /*tile*/) const override { loop_(args.inputs[0], args.output()); }

 private:
  Loop loop_;
};

// The rows of the work are what lies outside the axis, and the columns what lies inside.
template <class T, class Combine>
void scan_tile(const Scan& scan, const Args& args, const Tile& tile) {
  const View& output = args.output();
  const int64_t count = output.size(scan.axis);
  const int64_t inner = element_count(output.shape.subspan(scan.axis + 1));
  const int64_t step = scan.reverse ? -inner : inner;
  const int64_t lag = scan.exclusive ? step : 0;
  const T* const x = args.inputs[0].as<T>();
  T* const totals = output.as<T>();
  for (int64_t row = tile.rows.begin; row < tile.rows.end; ++row) {
    int64_t at = (row * count + (scan.reverse ? count - 1 : 0)) * inner + tile.columns.begin;
    for (int64_t j = 0; j < tile.columns.size(); ++j)
      totals[at + j] = scan.exclusive ? identity<T, Combine>() : x[at + j];
    if (inner == 1) {
      T total = totals[at];
      for (int64_t i = 1; i < count; ++i)
        totals[at + i * step] = total = Combine()(total, x[at + i * step - lag]);
      continue;
    }
    for (int64_t i = 1; i < count; ++i, at += step)
      transform(Combine(), tile.columns.size(), totals + at + step, totals + at, x + at + step - lag);
  }
}

class ScanKernel final : public Kernel {
 public:
  using Loop = void (*)(const Scan& scan, const Args& args, const Tile& tile);

  ScanKernel(const Scan& scan, Loop loop) : scan_(scan), loop_(loop) {}

  Work work(const Args& args) const override {
    const View& output = args.output();
    return {.rows = element_count(output.shape.first(scan_.axis)),
            .columns = element_count(output.shape.subspan(scan_.axis + 1)),
            .cycles = 2 * static_cast<double>(output.count()),
            .column_grain = kBlock};
  }
  void run(const Args& args, const Tile& tile) const override { loop_(scan_, args, tile); }

 private:
  Scan scan_;
  Loop loop_;
};

// Calls `action` with the function object for `how`, a Reduction or a Scan::Combine. Null for any other.
template <class How, class Action>
std::unique_ptr<Kernel> visit_combine(How how, Action action) {
  switch (how) {
    case How::kSum: return action(Sum());
    case How::kProduct: return action(Product());
    case How::kMax: return action(Larger());
    case How::kMin: return action(Smaller());
    default: return nullptr;
  }
}

}  // namespace

void add_typed_reductions(KernelRegistry& registry) {
  registry.add<Reduce>(kLibrary, [](const Reduce& reduce, Value node) -> std::unique_ptr<Kernel> {
    // A float32 sum in order would lose more to rounding than any other kernel does.
    if (!has_typed_loops(node.dtype()) ||
        (node.dtype() == DType::kFloat32 && reduce.reduction == Reduction::kSum))
      return nullptr;
    return visit_combine(reduce.reduction, [&]<class Combine>(Combine) {
      return std::make_unique<TypedReduceKernel>(
          visit_typed(node.dtype(), []<class T>(T) { return &reduce_all_axes<T, Combine>; }));
    });
  });
  registry.add<Scan>(kLibrary, [](const Scan& scan, Value node) {
    return visit_combine(scan.combine, [&]<class Combine>(Combine) {
      return std::make_unique<ScanKernel>(
          scan, visit_dtype(node.dtype(), []<class T>(T) { return &scan_tile<T, Combine>; }));
    });
  });
}

}  // namespace sampan::cpu
