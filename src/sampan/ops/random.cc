// Random tensors. Each is a function of uniform or normal numbers, so with a seed the real distributions give
// what Paddle gives on the CPU.
#include "sampan/primitives/random.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "sampan/base/error.h"
#include "sampan/ops/numerics.h"
#include "sampan/primitives/call.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/indexing.h"
#include "sampan/primitives/scan.h"

namespace sampan::numerics {
namespace {

using enum Random::Distribution;
using Sampler = Value (*)(const Lowering& op, const Type& type);

constexpr int kFloat32Code = static_cast<int>(DType::kFloat32);
constexpr int kInt64Code = static_cast<int>(DType::kInt64);

Value draw(const Lowering& op, const Type& type, Random::Distribution distribution) {
  if (type.dtype != DType::kFloat32 && type.dtype != DType::kFloat64)
    invalid("the result must be floating-point, but it is {}", name_of(type.dtype));
  return op.graph().add(Random{type.shape, op.integer("seed"), type.dtype, distribution});
}

Type type_asked(const Lowering& op, Shape shape) { return {op.dtype("dtype"), std::move(shape)}; }

// In [0, 1), and new on every run.
Value fractions_like(Value x) {
  require_floating(x);
  return x.graph().add(Random{x.shape(), 0, x.dtype()});
}

// The first `diag_num` elements at multiples of `diag_step` + 1 are `diag_val`.
Value uniform(const Lowering& op, const Type& type) {
  const Value fractions = draw(op, type, kUniform);
  const Value low = op.scalar("min", fractions.dtype());
  const Value numbers = fractions * (op.scalar("max", fractions.dtype()) - low) + low;
  if (op.integer("diag_num") <= 0) return numbers;
  if (op.integer("diag_step") < 0) invalid("'diag_step' is {}, which is negative", op.integer("diag_step"));
  const double period = op.real("diag_step") + 1;
  const Value position = reshape(iota(op.graph(), product(type.shape)), type.shape);
  const Value is_fixed = both(equal(map(Function::kRemainder, {position, period}), 0),
                              less(position / period, op.real("diag_num")));
  return select(is_fixed, op.real("diag_val"), numbers);
}

Value gaussian(const Lowering& op, const Type& type) {
  return draw(op, type, kNormal) * op.real("std") + op.real("mean");
}

// Between `a` and `b`. ProgramDesc has neither, and means two deviations from the mean.
Value truncated_gaussian(const Lowering& op, const Type& type) {
  const double mean = op.real("mean");
  const double deviation = op.real("std");
  const bool is_bounded = op.real("a") != op.real("b");
  const double low = is_bounded ? op.real("a") : mean - 2 * deviation;
  const double high = is_bounded ? op.real("b") : mean + 2 * deviation;
  const double width = deviation * std::numbers::sqrt2;
  const auto level = [&](double bound) { return width == 0 ? 0 : std::erf((bound - mean) / width); };
  const Value levels = draw(op, type, kUniform) * (level(high) - level(low)) + level(low);
  return clamp(map(Function::kErfInverse, {levels}) * width + mean, low, high);
}

Value integers(const Lowering& op, const Type& type) {
  const double low = op.real("low");
  const double high = op.real("high");
  if (!(low < high)) invalid("'low' is {}, which is not less than 'high', {}", low, high);
  const Value fractions = op.graph().add(Random{type.shape, op.integer("seed"), DType::kFloat64});
  return cast(floor(fractions * (high - low)) + low, type.dtype);
}

OpSchema& shaped_by_argument(OpRegistry& ops, std::string_view type, Sampler sampler,
                             int dtype = kFloat32Code) {
  return ops.define(type)
      .out("Out")
      .attr("shape", AttrType::kLongs, Ints{})
      .or_tensor("ShapeTensor")
      .or_tensor_list("ShapeTensorList")
      .attr("dtype", dtype)
      .attr("seed", 0)
      .lower([sampler](Lowering& op) { op.out("Out", sampler(op, type_asked(op, op.sizes("shape")))); });
}

// One size of `shape` is replaced by one of the input's.
OpSchema& shaped_by_batch(OpRegistry& ops, std::string_view type, Sampler sampler) {
  return ops.define(type)
      .in("Input")
      .out("Out")
      .required("shape", AttrType::kInts)
      .attr("input_dim_idx", 0)
      .attr("output_dim_idx", 0)
      .attr("dtype", kFloat32Code)
      .attr("seed", 0)
      .lower([sampler](Lowering& op) {
        const Value like = op.in("Input");
        const int axis = op.axis("input_dim_idx", like.rank());
        const std::vector<Value> lod = op.lod("Input");
        Shape shape = op.sizes("shape");
        shape[op.axis("output_dim_idx", static_cast<int>(shape.size()))] =
            axis == 0 && !lod.empty() ? lod.back().size(0) - 1 : like.size(axis);
        op.out("Out", sampler(op, type_asked(op, shape)));
      });
}

// The result takes only the type of the input.
OpSchema& refilling(OpSchema& schema, Sampler sampler) {
  return schema.attr("seed", 0).lower([sampler, from = schema.inputs[0].name, to = schema.outputs[0].name](
                                          Lowering& op) { op.out(to, sampler(op, op.in(from).type())); });
}

OpSchema& with_diagonal(OpSchema& schema) {
  return schema.attr("diag_num", 0).attr("diag_step", 0).attr("diag_val", 1.0F);
}

// With a mean of 1.
Value exponentials_like(Value x) { return -log_1p(-fractions_like(x)); }

// A hard sample is 1 at the largest share and 0 elsewhere, but has the gradient of the shares.
Value gumbel_softmax(Value x, const Lowering& op) {
  if (!(op.real("temperature") > 0))
    invalid("'temperature' must be positive, but it is {}", op.real("temperature"));
  const int axis = op.axis("axis", at_least_vector(x).rank());
  const Value noise = -log(maximum(exponentials_like(x), std::numeric_limits<float>::min()));
  const Value logits = move_axis(at_least_vector((x + noise) / op.real("temperature")), axis, -1);
  Value shares = emit(Softmax{}, {logits});
  if (op.flag("hard")) {
    const int last = logits.rank() - 1;
    const Value leads = cast(equal(logits, reduce(Reduction::kMax, logits, {last})), x.dtype());
    const Value first = select(equal(scan(leads, {.axis = last}), 1), leads, 0);
    const Value held = clamp(shares, shares, shares);  // The same numbers, through which no gradient passes.
    shares = first + (shares - held);
  }
  return reshape(move_axis(shares, -1, axis), x.shape());
}

// Fisher and Yates's shuffle, from a fraction for each place.
std::vector<Tensor> permutation(const CallArgs& args) {
  const Tensor& fractions = args.inputs[0];
  const Tensor order(DType::kInt64, fractions.shape());
  auto* const items = order.as<int64_t>();
  for (int64_t i = 0; i < order.count(); ++i) {
    items[i] = i;
    std::swap(items[i], items[static_cast<int64_t>(fractions.as<double>()[i] * static_cast<double>(i + 1))]);
  }
  return {order};
}

// From float64 rows of weights, and a fraction for each sample.
std::vector<Tensor> categories(bool replaces, const CallArgs& args) {
  const Tensor& fractions = args.inputs[1];
  const Tensor chosen(DType::kInt64, fractions.shape());
  const int64_t samples = fractions.shape().back();
  std::vector<double> weights(args.inputs[0].shape().back());
  std::vector<double> totals(weights.size());
  for (int64_t i = 0; i < chosen.count(); ++i) {
    if (i % samples == 0) {
      std::copy_n(args.inputs[0].as<double>() + i / samples * std::ssize(weights), weights.size(),
                  weights.begin());
      for (const double weight : weights) {
        if (!(weight >= 0)) invalid("a weight is {}, but none may be negative", weight);
      }
    }
    if (i % samples == 0 || !replaces) std::partial_sum(weights.begin(), weights.end(), totals.begin());
    if (totals.empty() || !std::isnormal(totals.back()))
      invalid("the weights that are left for sample {} of row {} have no positive, finite sum", i % samples,
              i / samples);
    const auto found =
        std::upper_bound(totals.begin(), totals.end() - 1, fractions.as<double>()[i] * totals.back());
    chosen.as<int64_t>()[i] = found - totals.begin();
    if (!replaces) weights[found - totals.begin()] = 0;
  }
  return {chosen};
}

Value multinomial(Value x, const Lowering& op) {
  require_floating(x);
  const Shape samples = op.sizes("num_samples");
  if (samples.size() != 1) invalid("'num_samples' must be one number, but it has {}", samples.size());
  Shape shape = x.shape();
  shape[checked_axis(-1, x.rank())] = samples[0];
  return call(
      {"multinomial", {{DType::kInt64, shape}}, {}, std::bind_front(categories, op.flag("replacement"))},
      {cast(x, DType::kFloat64), op.graph().add(Random{shape, 0, DType::kFloat64})})[0];
}

// For each row of probabilities, the first place where their sum passes a random number, or else the last.
Value sampled_index(Value x, const Lowering& op) {
  require_rank(x, 2, "X");
  require_floating(x);
  const Value fractions = op.graph().add(Random{{x.size(0), 1}, op.integer("seed"), x.dtype()});
  const Value target = fractions * (op.real("max") - op.real("min")) + op.real("min");
  const Value totals = scan(slice_axis(x, 1, 0, x.size(1) - 1), {.axis = 1});
  return flattened(reduce(Reduction::kSum, cast(less_equal(totals, target), DType::kInt64), {1}));
}

}  // namespace

void define_random(OpRegistry& ops) {
  with_diagonal(shaped_by_argument(ops, "uniform_random", uniform))
      .attr("min", -1.0F)
      .or_operand("MinTensor")
      .attr("max", 1.0F)
      .or_operand("MaxTensor")
      .pir("uniform", {"shape", "min", "max"})
      .pir_dtype("dtype")
      .pir_place()
      .pir_lacks({"diag_num", "diag_step", "diag_val"});
  with_diagonal(shaped_by_batch(ops, "uniform_random_batch_size_like", uniform))
      .attr("min", -1.0F)
      .attr("max", 1.0F)
      .pir("uniform_random_batch_size_like")
      .pir_dtype("dtype");
  shaped_by_argument(ops, "gaussian_random", gaussian)
      .attr("mean", 0.0F)
      .attr("std", 1.0F)
      .pir("gaussian", {"shape"})
      .pir_dtype("dtype")
      .pir_place();
  shaped_by_batch(ops, "gaussian_random_batch_size_like", gaussian).attr("mean", 0.0F).attr("std", 1.0F);
  ops.define("truncated_gaussian_random")
      .out("Out")
      .required("shape", AttrType::kInts)
      .attr("dtype", kFloat32Code)
      .attr("seed", 0)
      .attr("mean", 0.0F)
      .attr("std", 1.0F)
      .attr("a", 0.0F)
      .attr("b", 0.0F)
      .pir("truncated_gaussian_random")
      .pir_dtype("dtype")
      .pir_place()
      .lower([](Lowering& op) { op.out("Out", truncated_gaussian(op, type_asked(op, op.sizes("shape")))); });
  shaped_by_argument(ops, "randint", integers, kInt64Code)
      .required("low", AttrType::kInt)
      .required("high", AttrType::kInt)
      .pir("randint", {"shape"})
      .pir_dtype("dtype")
      .pir_place()
      .pir_lacks({"seed"});

  ops.define("randperm")
      .out("Out")
      .required("n", AttrType::kInt)
      .attr("dtype", kInt64Code)
      .attr("seed", 0)
      .pir("randperm")
      .pir_dtype("dtype")
      .pir_place()
      .pir_lacks({"seed"})
      .lower([](Lowering& op) {
        const Value fractions =
            op.graph().add(Random{{op.integer("n")}, op.integer("seed"), DType::kFloat64});
        op.out("Out",
               cast(call({"randperm", {{DType::kInt64, fractions.shape()}}, {}, permutation}, {fractions})[0],
                    op.dtype("dtype")));
      });
  unary(ops, "bernoulli", "bernoulli", [](Value x, const Lowering&) {
    return cast(less(fractions_like(x), x), x.dtype());
  }).impure();
  unary(ops, "multinomial", "", multinomial)
      .impure()
      .attr("num_samples", 1)
      .or_operand("CountTensor")
      .attr("replacement", false)
      .pir("multinomial", {"X", "num_samples"});
  with_diagonal(
      refilling(ops.define("uniform_random_inplace").in("X").out("Out").pir("uniform_inplace"), uniform))
      .attr("min", -1.0F)
      .attr("max", 1.0F);
  refilling(ops.define("gaussian_inplace").in("x").out("out").pir("gaussian_inplace"), gaussian)
      .attr("mean", 0.0F)
      .attr("std", 1.0F);
  unary(ops, "exponential", "exponential",
        [](Value x, const Lowering& op) { return exponentials_like(x) / op.real("lambda"); })
      .impure()
      .attr("lambda", 1.0F)
      .pir_attr("lam", "lambda")
      .pir_in_place();
  unary(ops, "gumbel_softmax", "gumbel_softmax", gumbel_softmax)
      .impure()
      .attr("temperature", 1.0F)
      .attr("hard", false)
      .attr("axis", -1);
  unary(ops, "sampling_id", "", sampled_index).attr("min", 0.0F).attr("max", 1.0F).attr("seed", 0);
}

}  // namespace sampan::numerics
