// Quantisation, simulated in floating point: a quantised tensor holds whole numbers, its levels, and a scale
// is the magnitude of the highest level. The arithmetic is in Paddle's order, so that ties fall the same way.
#include <cmath>

#include "sampan/base/error.h"
#include "sampan/ops/block_scope.h"
#include "sampan/ops/layout.h"
#include "sampan/ops/shapes.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/indexing.h"
#include "sampan/primitives/reduction.h"

namespace sampan {
namespace {

enum class Gives : uint8_t { kLevels, kValues };
enum class Scales : uint8_t { kOne, kPerChannel };

double highest_level(int64_t bits) {
  constexpr int64_t kMostBits = 16;
  if (bits < 1 || bits > kMostBits)
    invalid("the bit length must be from 1 to {}, but it is {}", kMostBits, bits);
  return std::ldexp(1, static_cast<int>(bits) - 1) - 1;
}

Value one_scale(Value scales) {
  scales.graph().require(Relation::kAtLeast, product(scales.shape()), 1, "the scale has {0} elements");
  return reshape(slice_axis(flattened(scales), 0, 0, 1), {});
}

Value levels_of(const Lowering& op, Value x, Value scale, double highest) {
  const int64_t rounding = op.integer("round_type");
  if (rounding != 0 && rounding != 1)
    invalid("attribute 'round_type' must be 0 or 1, but it is {}", rounding);
  require_floating(x);
  const Value factor = 1 / select(less_equal(scale, 1e-30), scale + 1e-6, scale) * highest;
  return rounding == 0 ? clamp(map(Function::kRoundEven, {x * factor}), -highest - 1, highest)
                       : map(Function::kRound, {clamp(x, -scale, scale) * factor});
}

Value values_of(Value levels, Value scale, double highest) {
  require_floating(scale);
  return cast(levels, scale.dtype()) * scale / highest;
}

void write_quantized(const Lowering& op, Value scale, Gives gives) {
  const double highest = highest_level(op.integer("bit_length"));
  const Value levels = levels_of(op, op.in("X"), scale, highest);
  op.out("Out", gives == Gives::kLevels ? levels : values_of(levels, scale, highest));
}

// Finding scales

// Also writes them to OutScale.
Value largest_magnitudes(const Lowering& op, Scales scales) {
  const Value x = op.in("X");
  Axes axes = identity_permutation(x.rank());
  if (scales == Scales::kPerChannel) axes.erase(axes.begin() + op.axis("quant_axis", x.rank()));
  const Value largest = reduce(Reduction::kMax, abs(x), axes);
  op.out("OutScale", flattened(largest));
  return largest;
}

// One step of training: the average of the largest magnitudes so far, in which the older fade by `rate`.
Value update_average(const Lowering& op, double rate) {
  const Value sum = one_scale(op.in("InAccum")) * rate + reshape(largest_magnitudes(op, Scales::kOne), {});
  const Value weight = one_scale(op.in("InState")) * rate + 1;
  const Value scale = sum / weight;
  op.out("OutAccum", reshape(sum, {1}));
  op.out("OutState", reshape(weight, {1}));
  op.out("OutScale", reshape(scale, {1}));
  return scale;
}

// At inference the outputs that carry state from step to step stay as they are.
void keep_state(const Lowering& op) {
  for (const char* slot : {"OutScale", "OutAccum", "OutState"}) op.out_type(slot, {DType::kFloat32, {1}});
}

Value trained_scale(const Lowering& op) {
  keep_state(op);
  op.out("OutScale", op.in("InScale"));
  return one_scale(op.in("InScale"));
}

// The fake_ operators

OpSchema& quantizer(OpRegistry& ops, std::string_view type) {
  return ops.define(type).in("X").out("Out").attr("bit_length", 8).attr("round_type", 1).pir(type);
}

OpSchema& with_average(OpSchema& schema) {
  return schema.in("InAccum", Arity::kOptional)
      .in("InState", Arity::kOptional)
      .out("OutScale", Arity::kOptional)
      .out("OutState", Arity::kOptional)
      .out("OutAccum", Arity::kOptional)
      .attr("moving_rate", 0.9F)
      .attr("is_test", false);
}

void by_largest(OpRegistry& ops, std::string_view type, Scales scales, Gives gives) {
  OpSchema& schema = quantizer(ops, type).out("OutScale", Arity::kOptional);
  if (scales == Scales::kPerChannel) schema.attr("quant_axis", 0);
  schema.lower([=](Lowering& op) { write_quantized(op, largest_magnitudes(op, scales), gives); });
}

void by_average(OpRegistry& ops, std::string_view type, Gives gives) {
  with_average(quantizer(ops, type).in("InScale")).lower([gives](Lowering& op) {
    write_quantized(op, op.flag("is_test") ? trained_scale(op) : update_average(op, op.real("moving_rate")),
                    gives);
  });
}

// At inference, OutScale is a weight that holds the scales of the last step of training.
void lower_channel_quantize(Lowering& op) {
  const Value x = op.in("X");
  const bool is_trained = op.flag("is_test") && op.scope().has_value(op.variable("OutScale"));
  write_quantized(op,
                  is_trained ? per_channel(op.in("OutScale"), x, op.axis("quant_axis", x.rank()))
                             : largest_magnitudes(op, Scales::kPerChannel),
                  Gives::kLevels);
}

void lower_range_abs_max(Lowering& op) {
  if (!op.flag("is_test"))
    unimplemented("a window of scales is kept only in training, and 'is_test' is false");
  op.out_type("OutScales", {DType::kFloat32, {op.integer("window_size")}});
  write_quantized(op, trained_scale(op), Gives::kLevels);
}

void lower_observer(Lowering& op) {
  if (op.flag("is_test")) {
    keep_state(op);
  } else {
    update_average(op, op.real("moving_rate"));
  }
  op.out("Out", op.in("X"));
}

// One scale is a weight's. Two are for the result of a layer: its weight's, and then its input's.
void lower_channel_dequantize(Lowering& op) {
  const Value x = op.in("X");
  const std::vector<Value> scales = op.ins("Scales");
  const Ints bits = op.integers("quant_bits");
  if (scales.size() > 2 || bits.size() < scales.size())
    invalid("there must be 1 or 2 scales, each with its 'quant_bits', but there are {} and {}", scales.size(),
            bits.size());
  const int axis = op.axis(scales.size() == 1 ? "quant_axis" : "x_num_col_dims", x.rank());
  const Value scale = per_channel(scales[0], x, axis);
  op.out("Out", scales.size() == 1 ? values_of(x, scale, highest_level(bits[0]))
                                   : values_of(x * scale, one_scale(scales[1]),
                                               highest_level(bits[0]) * highest_level(bits[1])));
}

void lower_dequantize(Lowering& op) {
  op.out("Out", values_of(op.in("X"), one_scale(op.in("Scale")), op.real("max_range")));
}

// The low seven bits of a code pick a magnitude from the table, and the top one is the sign.
void lower_dequantize_log(Lowering& op) {
  const Value codes = cast(op.in("X"), DType::kInt32);
  const Value table = flattened(op.in("Dict"));
  const Value negative = less(codes, 0);
  const Value magnitudes = take(table, select(negative, codes + 128, codes), 0);
  op.out("Out", select(negative, -magnitudes, magnitudes));
}

// The _linear operators. Paddle reads neither ZeroPoint nor 'qmin'.

double linear_highest_level(const Lowering& op) {
  const int64_t given = op.integer("qmax");
  if (given < 0) invalid("attribute 'qmax' must be positive, but it is {}", given);
  return given > 0 ? static_cast<double>(given) : highest_level(op.integer("bit_length"));
}

Value linear_scale(const Lowering& op) {
  const Value x = op.in("X");
  keep_state(op);
  if (op.integer("quant_axis") < 0) return one_scale(op.in("Scale"));
  return per_channel(op.in("Scale"), x, op.axis("quant_axis", x.rank()));
}

void lower_quantize_linear(Lowering& op) {
  constexpr double kRate = 0.9;  // Whatever 'moving_rate' says.
  const Value scale = op.flag("is_test")             ? linear_scale(op)
                      : op.integer("quant_axis") < 0 ? update_average(op, kRate)
                                                     : largest_magnitudes(op, Scales::kPerChannel);
  if (op.flag("only_observer")) return op.out("Y", op.in("X"));
  const double highest = linear_highest_level(op);
  if (highest == 448 || highest == 57344) unimplemented("a 'qmax' of {} asks for float8 levels", highest);
  op.out("Y", levels_of(op, op.in("X"), scale, highest));
}

void lower_dequantize_linear(Lowering& op) {
  const Value scale = linear_scale(op);
  op.out("Y", op.flag("only_observer") ? op.in("X") : values_of(op.in("X"), scale, linear_highest_level(op)));
}

OpSchema& linear(OpRegistry& ops, std::string_view type) {
  return ops.define(type)
      .in("X")
      .in("Scale")
      .in("ZeroPoint", Arity::kOptional)
      .in("InAccum", Arity::kOptional)
      .in("InState", Arity::kOptional)
      .out("Y")
      .out("OutState", Arity::kOptional)
      .out("OutAccum", Arity::kOptional)
      .out("OutScale", Arity::kOptional)
      .attr("quant_axis", 0)
      .attr("bit_length", 8)
      .attr("qmin", -128)
      .attr("qmax", 0)  // Before Paddle 3 there was none, and 'bit_length' decided.
      .attr("round_type", 0)
      .attr("is_test", true)
      .attr("only_observer", false)
      .pir(type);
}

}  // namespace

void define_quantization(OpRegistry& ops) {
  using enum Gives;
  using enum Scales;
  by_largest(ops, "fake_quantize_abs_max", kOne, kLevels);
  by_largest(ops, "fake_quantize_dequantize_abs_max", kOne, kValues);
  by_largest(ops, "fake_channel_wise_quantize_dequantize_abs_max", kPerChannel, kValues);
  by_average(ops, "fake_quantize_moving_average_abs_max", kLevels);
  by_average(ops, "fake_quantize_dequantize_moving_average_abs_max", kValues);

  quantizer(ops, "fake_channel_wise_quantize_abs_max")
      .out("OutScale")
      .attr("quant_axis", 0)
      .attr("is_test", false)
      .lower(lower_channel_quantize);

  quantizer(ops, "fake_quantize_range_abs_max")
      .in("InScale")
      .in("Iter", Arity::kOptional)
      .usually(DType::kInt64)
      .out("OutScale", Arity::kOptional)
      .out("OutScales", Arity::kOptional)
      .attr("window_size", 10000)
      .attr("is_test", false)
      .lower(lower_range_abs_max);

  with_average(ops.define("moving_average_abs_max_scale").in("X").out("Out", Arity::kOptional))
      .pir("moving_average_abs_max_scale")
      .lower(lower_observer);

  for (const char* type : {"fake_dequantize_max_abs", "dequantize_abs_max"}) {
    ops.define(type)
        .in("X")
        .in("Scale")
        .out("Out")
        .required("max_range", AttrType::kFloat)
        .pir(type)
        .lower(lower_dequantize);
  }

  ops.define("fake_channel_wise_dequantize_max_abs")
      .in("X")
      .in("Scales", Arity::kList)
      .out("Out")
      .attr("quant_bits", Ints{8})
      .attr("quant_axis", 0)
      .attr("x_num_col_dims", 1)
      .pir("fake_channel_wise_dequantize_max_abs")
      .lower(lower_channel_dequantize);

  ops.define("dequantize_log")
      .in("X")
      .usually(DType::kInt8)
      .in("Dict")
      .out("Out")
      .pir("dequantize_log")
      .lower(lower_dequantize_log);

  linear(ops, "quantize_linear").lower(lower_quantize_linear);
  linear(ops, "dequantize_linear").lower(lower_dequantize_linear);
}

}  // namespace sampan
