// Primitives that work element by element, and the scalar functions that they apply.
#pragma once

#include "sampan/ir/graph.h"

namespace sampan {

enum class Function : uint8_t {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kFloorDivide,
  kRemainder,
  kPower,
  kMax,
  kMin,
  kClamp,   // (x, low, high)
  kSelect,  // (condition, if true, if false)
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kAnd,
  kOr,
  kNot,
  kAbs,
  kFloor,
  kSqrt,
  kExp,
  kLog,
  kTanh,
  kSigmoid,
  kErf,
  kRound,      // Ties go away from zero.
  kRoundEven,  // Ties go to the even neighbour.
  kLog1p,
  kExpm1,
  kSin,
  kCos,
  kTan,
  kAsin,
  kAcos,
  kAtan2,  // (y, x)
  kSinh,
  kCosh,
  kAsinh,
  kAcosh,
  kAtanh,
  kErfInverse,
  kLogGamma,
  kDigamma,
  kBitAnd,
  kBitOr,
  kBitXor,
  kShiftLeft,
  kShiftRight,
};

// One row of the table of scalar functions. Unused arguments are 0.
struct ScalarFunction {
  enum class Kind : uint8_t { kArithmetic, kPredicate, kSelection };

  Function function;
  std::string_view name;
  int arity;
  Kind kind;
  double (*real)(double, double, double);
  int64_t (*integer)(int64_t, int64_t, int64_t);  // Null where integers are refused.
  // Before it is summed down to the operand's shape. Null for a gradient of zero.
  Value (*gradient)(const Backward&, int operand);
  Dim (*size)(const Dim&, const Dim&);  // Null where sizes cannot follow.
};

const ScalarFunction& definition_of(Function function);

// The operands have one rank, and on each axis the result's size or 1.
struct Map {
  static constexpr std::string_view kName = "map";
  static constexpr bool kPerPosition = true;
  Function function;

  Type type(Graph& graph, Operands operands) const;
  Value gradient(const Backward& backward, int operand) const;
  std::optional<Shape> sizes(Operands operands) const;
  std::string describe() const { return std::string(definition_of(function).name); }
  bool operator==(const Map&) const = default;
};

struct Cast {
  static constexpr std::string_view kName = "cast";
  static constexpr bool kPerPosition = true;
  DType to;

  Type type(Graph& /*graph*/, Operands operands) const { return {to, operands[0].shape()}; }
  Value gradient(const Backward& backward, int operand) const;
  std::optional<Shape> sizes(Operands operands) const { return known_sizes(operands[0]); }
  bool operator==(const Cast&) const = default;
};

// The shape to which operands of one rank broadcast.
Shape broadcast_shape(Graph& graph, Operands operands);

// A constant of one element, with the dtype and rank of `like`.
Value scalar_like(Value like, double value);
Value full_like(Value like, double value);
// `size` as a 0-D value.
Value value_of(Graph& graph, const Dim& size, DType dtype);
// The element of a real constant that has just one.
std::optional<double> scalar_value(Value value);

// An operand of `map`: a value, or a number that takes the type of the values beside it.
struct Argument {
  Argument(Value given) : value(given) {}    // NOLINT(google-explicit-constructor)
  Argument(double given) : number(given) {}  // NOLINT(google-explicit-constructor)

  Value value;
  double number = 0;
};

// Broadcasts as NumPy does.
Value map(Function function, std::initializer_list<Argument> arguments);
Value cast(Value x, DType to);

inline Value operator+(Value a, Argument b) { return map(Function::kAdd, {a, b}); }
inline Value operator-(Value a, Argument b) { return map(Function::kSubtract, {a, b}); }
inline Value operator-(double a, Value b) { return map(Function::kSubtract, {a, b}); }
inline Value operator*(Value a, Argument b) { return map(Function::kMultiply, {a, b}); }
inline Value operator/(Value a, Argument b) { return map(Function::kDivide, {a, b}); }
inline Value operator/(double a, Value b) { return map(Function::kDivide, {a, b}); }
inline Value operator-(Value x) { return x * -1; }

inline Value less(Argument a, Argument b) { return map(Function::kLess, {a, b}); }
inline Value less_equal(Argument a, Argument b) { return map(Function::kLessEqual, {a, b}); }
inline Value equal(Argument a, Argument b) { return map(Function::kEqual, {a, b}); }
inline Value maximum(Argument a, Argument b) { return map(Function::kMax, {a, b}); }
inline Value minimum(Argument a, Argument b) { return map(Function::kMin, {a, b}); }
inline Value clamp(Value x, Argument low, Argument high) { return map(Function::kClamp, {x, low, high}); }
inline Value select(Value condition, Argument a, Argument b) {
  return map(Function::kSelect, {condition, a, b});
}
inline Value abs(Value x) { return map(Function::kAbs, {x}); }
inline Value floor(Value x) { return map(Function::kFloor, {x}); }
inline Value sqrt(Value x) { return map(Function::kSqrt, {x}); }
inline Value exp(Value x) { return map(Function::kExp, {x}); }
inline Value log(Value x) { return map(Function::kLog, {x}); }
inline Value tanh(Value x) { return map(Function::kTanh, {x}); }
inline Value sigmoid(Value x) { return map(Function::kSigmoid, {x}); }

}  // namespace sampan
