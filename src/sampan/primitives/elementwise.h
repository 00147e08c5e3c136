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

// Uniform float32 in [0, 1), drawn as Paddle's CPU generator draws them. Seed 0 is new on every run.
struct Random {
  static constexpr std::string_view kName = "random";
  static constexpr bool kVaries = true;
  Shape shape;
  int64_t seed;

  Type type(Graph& /*graph*/, Operands /*operands*/) const { return {DType::kFloat32, shape}; }
};

// The shape to which operands of one rank broadcast.
Shape broadcast_shape(Graph& graph, Operands operands);

// A constant of one element, with the dtype and rank of `like`.
Value scalar_like(Value like, double value);
Value full_like(Value like, double value);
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
inline Value clamp(Value x, Argument low, Argument high) { return map(Function::kClamp, {x, low, high}); }
inline Value select(Value condition, Argument a, Argument b) {
  return map(Function::kSelect, {condition, a, b});
}
inline Value sqrt(Value x) { return map(Function::kSqrt, {x}); }
inline Value exp(Value x) { return map(Function::kExp, {x}); }
inline Value log(Value x) { return map(Function::kLog, {x}); }
inline Value tanh(Value x) { return map(Function::kTanh, {x}); }
inline Value sigmoid(Value x) { return map(Function::kSigmoid, {x}); }

}  // namespace sampan
