// Reductions, running totals and softmax.
#include "sampan/base/error.h"
#include "sampan/ops/numerics.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/indexing.h"
#include "sampan/primitives/scan.h"

namespace sampan::numerics {
namespace {

// As bool, a sum says whether any element is true, and a product whether all are.
enum class Elements : uint8_t { kNumbers, kSharingTies, kTruths };

void lower_reduction(const Lowering& op, Reduction reduction, Elements elements) {
  Value x = op.in("X");
  if (elements == Elements::kTruths) {
    x = cast(x, DType::kBool);
  } else if (op.integer("out_dtype") >= 0) {
    x = cast(x, op.dtype("out_dtype"));
  } else if (reduction == Reduction::kSum && (x.dtype() == DType::kBool || x.dtype() == DType::kInt32)) {
    x = cast(x, DType::kInt64);
  }
  const ReducedAxes over(op, "dim", "keep_dim");
  const Value y = reduce(reduction, x, over.axes());
  op.out_scalar_as_declared("Out", over.finish(elements == Elements::kSharingTies && y != x
                                                   ? emit(Reduce{reduction, y.shape(), true}, {x})
                                                   : y));
}

// How PIR gives the axes.
enum class AxesAs : uint8_t { kOperand, kAttribute };

OpSchema& reduction_operator(OpRegistry& ops, std::string_view type, std::string_view pir_name,
                             Reduction reduction, AxesAs form = AxesAs::kOperand,
                             Elements elements = Elements::kNumbers) {
  OpSchema& schema = over_axes(ops, type).attr("out_dtype", -1).lower([=](Lowering& op) {
    lower_reduction(op, reduction, elements);
  });
  if (form == AxesAs::kOperand) {
    schema.pir(pir_name, {"X", "dim"});
  } else {
    schema.pir(pir_name).pir_type("dim", AttrType::kLongs);
  }
  schema.pir_attr("axis", "dim").pir_attr("keepdim", "keep_dim").pir_lacks({"reduce_all"});
  return type == "reduce_sum" ? schema.pir_attr("dtype", "out_dtype").pir_dtype("out_dtype")
                              : schema.pir_lacks({"out_dtype"});
}

void lower_log_sum_exp(Lowering& op) {
  const Value x = op.in("X");
  const ReducedAxes over(op, "axis", "keepdim");
  const Value largest = reduce(Reduction::kMax, x, over.axes());
  const Value shift = select(less(abs(largest), kInfinity), largest, 0);
  op.out_scalar_as_declared("Out",
                            over.finish(log(reduce(Reduction::kSum, exp(x - shift), over.axes())) + shift));
}

void lower_variance(Lowering& op) {
  const Value x = op.in("X");
  require_floating(x);
  const ReducedAxes over(x, op.integers("axis"), op.flag("keepdim"));
  op.out("Out", over.finish(Moments(x, over.axes()).variance));
}

void lower_trace(Lowering& op) {
  const Value x = op.in("Input");
  const Axes plane{op.axis("axis1", x.rank()), op.axis("axis2", x.rank())};
  if (plane[0] == plane[1]) invalid("'axis1' and 'axis2' are both axis {}", plane[0]);
  const Value diagonal = diagonal_along(x, plane[0], plane[1], op.integer("offset"));
  op.out_scalar_as_declared("Out", without_axes(reduce(Reduction::kSum, diagonal, plane), plane));
}

Value running_total(const Lowering& op, Value x, std::string_view axis, Scan::Combine combine) {
  if (!op.knows(axis)) return x;  // Only its type is wanted, and that is the same along any axis.
  const Value vector = at_least_vector(x);
  const Scan how{op.axis(axis, vector.rank()), combine, op.flag("exclusive"), op.flag("reverse")};
  const Value totals = reshape(scan(vector, how), x.shape());
  if (combine != Scan::Combine::kLogSumExp || !how.exclusive) return totals;
  // For the logarithm of an empty sum, Paddle gives the lowest finite number.
  return maximum(totals, x.dtype() == DType::kFloat32 ? std::numeric_limits<float>::lowest()
                                                      : std::numeric_limits<double>::lowest());
}

OpSchema& running_sum_operator(OpRegistry& ops, std::string_view type, Scan::Combine combine) {
  return ops.define(type)
      .in("X")
      .out("Out")
      .attr("axis", -1)
      .or_operand("AxisTensor")
      .attr("flatten", false)
      .attr("exclusive", false)
      .attr("reverse", false)
      .lower([combine](Lowering& op) {
        op.out("Out",
               running_total(op, op.flag("flatten") ? flattened(op.in("X")) : op.in("X"), "axis", combine));
      });
}

// Of equal elements, and of NaNs, the latest is named.
void lower_running_extreme(Scan::Combine combine, Lowering& op) {
  const Value x = at_least_vector(op.in("x"));
  const int axis = op.axis("axis", x.rank());
  const DType dtype = op.dtype("dtype");
  if (dtype != DType::kInt32 && dtype != DType::kInt64)
    invalid("'dtype' must be int32 or int64, but it is {}", name_of(dtype));
  const Value leads = either(equal(x, scan(x, {axis, combine})), is_nan(x));
  const Value indices = scan(select(leads, positions_along(x, axis), 0), {axis, Scan::Combine::kMax});
  op.out("out", reshape(gather(x, indices, axis), op.in("x").shape()));
  op.out("indices", reshape(cast(indices, dtype), op.in("x").shape()));
}

void define_scans(OpRegistry& ops) {
  using enum Scan::Combine;
  running_sum_operator(ops, "cumsum", kSum).pir("cumsum", {"X", "axis"});
  running_sum_operator(ops, "logcumsumexp", kLogSumExp).pir("logcumsumexp");
  ops.define("cumprod")
      .in("X")
      .out("Out")
      .required("dim", AttrType::kInt)
      .attr("exclusive", false)
      .attr("reverse", false)
      .pir("cumprod")
      .lower([](Lowering& op) { op.out("Out", running_total(op, op.in("X"), "dim", kProduct)); });
  for (const auto& [type, combine] : {std::pair("cummax", kMax), std::pair("cummin", kMin)}) {
    ops.define(type)
        .in("x")
        .out("out")
        .out("indices")
        .attr("axis", -1)
        .attr("dtype", static_cast<int>(DType::kInt64))
        .pir(type)
        .pir_dtype("dtype")
        .lower(std::bind_front(lower_running_extreme, combine));
  }
}

void softmax_operator(OpRegistry& ops, std::string_view type, Softmax softmax) {
  ops.define(type).in("X").out("Out").attr("axis", -1).pir(type).lower([softmax](Lowering& op) {
    const Value x = at_least_vector(op.in("X"));
    const int axis = op.axis("axis", x.rank());
    op.out("Out", reshape(move_axis(emit(softmax, {move_axis(x, axis, -1)}), -1, axis), op.in("X").shape()));
  });
}

}  // namespace

void define_reductions(OpRegistry& ops) {
  using enum Reduction;
  reduction_operator(ops, "reduce_sum", "sum", kSum);
  reduction_operator(ops, "reduce_mean", "mean", kMean);
  reduction_operator(ops, "reduce_max", "max", kMax);
  reduction_operator(ops, "reduce_min", "min", kMin);
  reduction_operator(ops, "reduce_prod", "prod", kProduct).pir_type("reduce_all", AttrType::kBool);
  reduction_operator(ops, "reduce_amax", "amax", kMax, AxesAs::kAttribute, Elements::kSharingTies);
  reduction_operator(ops, "reduce_amin", "amin", kMin, AxesAs::kAttribute, Elements::kSharingTies);
  reduction_operator(ops, "reduce_any", "any", kSum, AxesAs::kAttribute, Elements::kTruths);
  reduction_operator(ops, "reduce_all", "all", kProduct, AxesAs::kAttribute, Elements::kTruths);

  ops.define("mean").in("X").out("Out").pir("mean_all").lower([](Lowering& op) {
    op.out_scalar_as_declared("Out", reduce_whole(kMean, op.in("X")));
  });
  ops.define("logsumexp")
      .in("X")
      .out("Out")
      .attr("axis", Ints{0})
      .attr("keepdim", false)
      .attr("reduce_all", false)
      .pir("logsumexp")
      .lower(lower_log_sum_exp);
  ops.define("variance")
      .in("X")
      .out("Out")
      .attr("axis", AttrType::kLongs, Ints{})
      .attr("keepdim", false)
      .pir("variance")
      .lower(lower_variance);
  ops.define("trace")
      .in("Input")
      .out("Out")
      .attr("offset", 0)
      .attr("axis1", 0)
      .attr("axis2", 1)
      .pir("trace")
      .lower(lower_trace);

  define_scans(ops);
  softmax_operator(ops, "softmax", {});
  softmax_operator(ops, "log_softmax", {.logarithm = true});
}

}  // namespace sampan::numerics
