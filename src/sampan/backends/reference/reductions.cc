// Everything that sums along axes, matrix products included.
#include <cmath>

#include "sampan/backends/reference/support.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/matmul.h"
#include "sampan/primitives/reduction.h"
#include "sampan/primitives/scan.h"

namespace sampan::reference {
namespace {

template <class Number>
Number combine(Function function, Number a, Number b) {
  if constexpr (std::is_floating_point_v<Number>) {
    return definition_of(function).real(a, b, 0);
  } else {
    return definition_of(function).integer(a, b, 0);
  }
}

template <class Number>
void reduce_element(Reduction reduction, const Args& args, int64_t position) {
  const View& input = args.inputs[0];
  const View& output = args.output();
  Ints box(input.rank());  // The shape of what goes into one element.
  for (int axis = 0; axis < input.rank(); ++axis) box[axis] = output.size(axis) == 1 ? input.size(axis) : 1;
  const int64_t count = element_count(box);
  const int64_t corner = position_of(index_of(position, output.shape), input.shape);
  const Function function = reduction == Reduction::kMax       ? Function::kMax
                            : reduction == Reduction::kMin     ? Function::kMin
                            : reduction == Reduction::kProduct ? Function::kMultiply
                                                               : Function::kAdd;

  Number total = reduction == Reduction::kProduct ? 1 : 0;
  for (int64_t i = 0; i < count; ++i) {
    const auto x = get<Number>(input, corner + position_of(index_of(i, box), input.shape));
    total = i == 0 ? x : combine(function, total, x);
  }
  put(output, position,
      reduction == Reduction::kMean ? combine(Function::kDivide, total, static_cast<Number>(count)) : total);
}

template <class Number>
Number scan_step(Scan::Combine how, Number total, Number x) {
  switch (how) {
    case Scan::Combine::kSum: return combine(Function::kAdd, total, x);
    case Scan::Combine::kProduct: return combine(Function::kMultiply, total, x);
    case Scan::Combine::kMax: return combine(Function::kMax, total, x);
    case Scan::Combine::kMin: return combine(Function::kMin, total, x);
    default: return static_cast<Number>(log_add_exp(total, x));
  }
}

template <class Number>
void scan_all(const Scan& scan, const Args& args) {
  const View& input = args.inputs[0];
  const int64_t count = input.size(scan.axis);
  const int64_t inner = element_count(input.shape.subspan(scan.axis + 1));
  for (int64_t line = 0; line < input.count() / count; ++line) {
    auto total = static_cast<Number>(scan.empty_total());
    for (int64_t i = 0; i < count; ++i) {
      const int64_t position =
          (line / inner * count + (scan.reverse ? count - 1 - i : i)) * inner + line % inner;
      const auto x = get<Number>(input, position);
      const Number before = std::exchange(total, i == 0 ? x : scan_step(scan.combine, total, x));
      put(args.output(), position, scan.exclusive ? before : total);
    }
  }
}

template <class Number>
void matmul_element(const Args& args, int64_t position) {
  const View& a = args.inputs[0];
  const View& b = args.inputs[1];
  Index in_a = index_of(position, args.output().shape);
  Index in_b = in_a;
  in_a[a.rank() - 1] = in_b[b.rank() - 2] = 0;
  const int64_t row = position_of(in_a, a.shape);
  const int64_t column = position_of(in_b, b.shape);
  using Sum = std::conditional_t<std::is_integral_v<Number>, uint64_t, double>;  // Integers wrap.
  Sum total = 0;
  for (int64_t k = 0; k < a.size(-1); ++k) {
    total +=
        static_cast<Sum>(get<Number>(a, row + k)) * static_cast<Sum>(get<Number>(b, column + k * b.size(-1)));
  }
  put(args.output(), position, static_cast<Number>(total));
}

std::vector<double> row_of(const View& view, int64_t row) {
  std::vector<double> values(view.size(-1));
  for (int64_t i = 0; i < view.size(-1); ++i) values[i] = get(view, row * view.size(-1) + i);
  return values;
}

void softmax_row(bool logarithm, const Args& args, int64_t row) {
  const std::vector<double> x = row_of(args.inputs[0], row);
  const double largest = std::ranges::max(x);
  double total = 0;
  for (const double value : x) total += std::exp(value - largest);
  for (int64_t i = 0; i < std::ssize(x); ++i) {
    put(args.output(), row * std::ssize(x) + i,
        logarithm ? x[i] - largest - std::log(total) : std::exp(x[i] - largest) / total);
  }
}

void normalize_row(double epsilon, const Args& args, int64_t row) {
  const std::vector<double> x = row_of(args.inputs[0], row);
  const auto count = static_cast<double>(x.size());
  double mean = 0;
  double variance = 0;
  for (const double value : x) mean += value / count;
  for (const double value : x) variance += (value - mean) * (value - mean) / count;
  for (int64_t i = 0; i < std::ssize(x); ++i) {
    const double normal = (x[i] - mean) / std::sqrt(variance + epsilon);
    put(args.output(), row * std::ssize(x) + i, normal * get(args.inputs[1], i) + get(args.inputs[2], i));
  }
}

}  // namespace

void add_reductions(KernelRegistry& registry) {
  registry.add<Reduce>(kLibrary, [](const Reduce& reduce, Value node) {
    return computed_as(node.dtype(), [&]<class Number>(Number) {
      return for_each_element(std::bind_front(reduce_element<Number>, reduce.reduction));
    });
  });
  registry.add<Scan>(kLibrary, [](const Scan& scan, Value node) {
    return computed_as(node.dtype(), [&]<class Number>(Number) {
      return all_at_once(std::bind_front(scan_all<Number>, scan));
    });
  });
  registry.add<MatMul>(kLibrary, [](const MatMul&, Value node) {
    return computed_as(node.dtype(),
                       []<class Number>(Number) { return for_each_element(matmul_element<Number>); });
  });
  registry.add<Softmax>(kLibrary, [](const Softmax& softmax, Value) {
    return for_each_row(std::bind_front(softmax_row, softmax.logarithm));
  });
  registry.add<Normalize>(kLibrary, [](const Normalize& normalize, Value) {
    return for_each_row(std::bind_front(normalize_row, normalize.epsilon));
  });
}

}  // namespace sampan::reference
