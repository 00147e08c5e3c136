// Casts, and the maps that no formula takes: those on integers, bools and float64, and comparisons whose bool
// result is kept. The rows of the work are strips of the output, into which broadcast operands are expanded.
#include <algorithm>
#include <array>

#include "sampan/backends/cpu/kernels.h"
#include "sampan/backends/cpu/strides.h"
#include "sampan/backends/cpu/typed.h"
#include "sampan/base/convert.h"

namespace sampan::cpu {
namespace {

constexpr int64_t kStrip = 1024;
constexpr int64_t kStripBytes = kStrip * int64_t{sizeof(int64_t)};

// An operand that a function lacks repeats the first.
using Sources = std::array<const std::byte*, 3>;
using StripLoop = std::function<void(const Sources& sources, std::byte* output, int64_t count)>;

// The loop that applies `function` to elements of the types `In`.
template <class Out, class... In, class Function>
StripLoop strip_loop(Function function) {
  return [function](const Sources& sources, std::byte* output, int64_t count) {
    const auto on_stored = [function](Stored<In>... x) -> Stored<Out> {
      return static_cast<Out>(function(static_cast<In>(x)...));
    };
    [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      transform(on_stored, count, reinterpret_cast<Stored<Out>*>(output),
                reinterpret_cast<const Stored<In>*>(sources[kIndex])...);
    }(std::index_sequence_for<In...>());
  };
}

// For any function, at the cost of a call for each element.
template <class T>
StripLoop table_loop(const ScalarFunction& row) {
  return strip_loop<T, T, T, T>([&row](T a, T b, T c) {
    if constexpr (std::is_floating_point_v<T>) {
      return row.real(a, b, row.arity > 2 ? c : 0);
    } else {
      return row.integer(a, b, row.arity > 2 ? c : 0);
    }
  });
}

template <class T>
StripLoop map_loop(Function function) {
  using enum Function;
  if (std::is_same_v<T, bool> && function == kMultiply) function = kAnd;  // How masks are often joined.
  switch (function) {
    case kEqual: return strip_loop<bool, T, T>(std::equal_to());
    case kNotEqual: return strip_loop<bool, T, T>(std::not_equal_to());
    case kLess: return strip_loop<bool, T, T>(std::less());
    case kLessEqual: return strip_loop<bool, T, T>(std::less_equal());
    case kAnd: return strip_loop<bool, T, T>([](bool a, bool b) { return Product()(a, b); });
    case kOr: return strip_loop<bool, T, T>([](bool a, bool b) { return Sum()(a, b); });
    case kNot: return strip_loop<bool, T>(std::logical_not());
    case kSelect:
      return strip_loop<T, bool, T, T>([](bool condition, T a, T b) { return condition ? a : b; });
    default: break;
  }
  if constexpr (sizeof(T) >= 4 && !std::is_same_v<T, float>) {
    switch (function) {
      case kAdd: return strip_loop<T, T, T>(Sum());
      case kSubtract: return strip_loop<T, T, T>([](Wrapping<T> a, Wrapping<T> b) { return a - b; });
      case kMultiply: return strip_loop<T, T, T>(Product());
      case kMax: return strip_loop<T, T, T>(Larger());
      case kMin: return strip_loop<T, T, T>(Smaller());
      default: break;
    }
  }
  return table_loop<T>(definition_of(function));
}

template <class From, class To>
StripLoop cast_loop() {
  return strip_loop<To, From>([](From x) {
    if constexpr (std::is_same_v<To, bool>) {
      return x != 0;
    } else {
      return convert<To>(x);
    }
  });
}

// Copies the elements `span` of a broadcast operand into `strip`.
template <class T>
void expand(const View& operand, const Strides& strides, Range span, std::byte* strip) {
  const auto [run, step] = strides.inner();
  for (int64_t position = span.begin; position < span.end;) {
    const T* const from = operand.as<T>() + strides.offset_of(position);
    T* const to = reinterpret_cast<T*>(strip) + (position - span.begin);
    const int64_t length = std::min(run - position % run, span.end - position);
    if (step == 0) {
      transform([element = *from] { return element; }, length, to);
    } else {
      std::copy_n(from, length, to);
    }
    position += length;
  }
}

class StripKernel final : public Kernel {
 public:
  StripKernel(std::string name, StripLoop loop) : name_(std::move(name)), loop_(std::move(loop)) {}

  std::string name() const override { return name_; }

  Work work(const Args& args) const override {
    const View& output = args.output();
    const auto strides = std::make_shared<std::vector<Strides>>();
    for (const View& input : args.inputs) strides->emplace_back(output.shape, Strides::of_dense(input.shape));
    return {.rows = ceil_div(output.count(), kStrip),
            .cycles = static_cast<double>(output.count()),
            .scratch = std::ssize(args.inputs) * kStripBytes,
            .setup = strides};
  }

  void run(const Args& args, const Tile& tile) const override {
    const View& output = args.output();
    Sources sources{};
    for (int64_t strip = tile.rows.begin; strip < tile.rows.end; ++strip) {
      const Range span = Range{strip * kStrip, (strip + 1) * kStrip}.clipped(0, output.count());
      for (size_t i = 0; i < sources.size(); ++i) {
        const bool is_expanded =
            i < args.inputs.size() && args.inputs[i].count() == 1 && sources[i] != nullptr;
        if (!is_expanded) sources[i] = i < args.inputs.size() ? source(args, i, span) : sources[0];
      }
      loop_(sources, output.data + span.begin * size_of(output.dtype), span.size());
    }
  }

 private:
  static const std::byte* source(const Args& args, size_t index, Range span) {
    const View& operand = args.inputs[index];
    if (operand.count() == args.output().count()) return operand.data + span.begin * size_of(operand.dtype);
    std::byte* const strip = args.scratch + index * kStripBytes;
    visit_dtype(operand.dtype, [&]<class T>(T) {
      expand<T>(operand, args.setup_as<std::vector<Strides>>()[index], span, strip);
    });
    return strip;
  }

  std::string name_;
  StripLoop loop_;
};

}  // namespace

void add_typed_maps(KernelRegistry& registry) {
  registry.add<Map>(kLibrary, [](const Map& map, Value node) -> std::unique_ptr<Kernel> {
    const DType dtype = node.operands().back().dtype();
    if (!has_typed_loops(dtype)) return nullptr;
    return std::make_unique<StripKernel>(
        "map " + map.describe(), visit_typed(dtype, [&]<class T>(T) { return map_loop<T>(map.function); }));
  });
  registry.add<Cast>(kLibrary, [](const Cast& cast, Value node) -> std::unique_ptr<Kernel> {
    const DType from = node.operand(0).dtype();
    if (!has_typed_loops(from) || !has_typed_loops(cast.to)) return nullptr;
    return std::make_unique<StripKernel>("cast", visit_typed(from, [&]<class From>(From) {
                                           return visit_typed(
                                               cast.to, []<class To>(To) { return cast_loop<From, To>(); });
                                         }));
  });
}

}  // namespace sampan::cpu
