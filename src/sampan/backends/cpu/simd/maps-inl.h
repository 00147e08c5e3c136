// The vector forms of the scalar functions.

HWY_INLINE Vector truth(hn::Mask<decltype(kTag)> mask) { return hn::IfThenElseZero(mask, splat(1)); }

// Abramowitz and Stegun's 7.1.26, good to 1.5e-7. Near zero, where that would be a large part of the
// result, the Taylor series.
HWY_INLINE Vector error_function(Vector x) {
  const Vector size = hn::Abs(x);
  const Vector t = splat(1) / hn::MulAdd(size, splat(0.3275911F), splat(1));
  const Vector tail =
      t * polynomial(t, {1.061405429F, -1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F});
  const Vector far = hn::CopySign(hn::NegMulAdd(tail, exponential(hn::Neg(x * x)), splat(1)), x);
  const Vector series = polynomial(x * x, {-1.0F / 1320, 1.0F / 216, -1.0F / 42, 1.0F / 10, -1.0F / 3, 1});
  return hn::IfThenElse(size < splat(0.5F), x * splat(1.1283791671F) * series, far);
}

template <Function kFunction>
HWY_INLINE Vector apply(Vector a, [[maybe_unused]] Vector b, [[maybe_unused]] Vector c) {
  using enum Function;
  if constexpr (kFunction == kAdd) return a + b;
  if constexpr (kFunction == kSubtract) return a - b;
  if constexpr (kFunction == kMultiply) return a * b;
  if constexpr (kFunction == kDivide) return a / b;
  if constexpr (kFunction == kMax) return hn::IfThenElse(hn::IsNaN(b), b, at_least(a, b));
  if constexpr (kFunction == kMin) return hn::IfThenElse(hn::IsNaN(b), b, at_most(a, b));
  if constexpr (kFunction == kClamp) return hn::IfThenElse(a < b, b, at_most(a, c));
  if constexpr (kFunction == kSelect) return hn::IfThenElse(a == hn::Zero(kTag), c, b);
  if constexpr (kFunction == kEqual) return truth(a == b);
  if constexpr (kFunction == kLess) return truth(a < b);
  if constexpr (kFunction == kLessEqual) return truth(a <= b);
  if constexpr (kFunction == kAbs) return hn::Abs(a);
  if constexpr (kFunction == kFloor) return hn::Floor(a);
  if constexpr (kFunction == kRoundEven) return hn::Round(a);
  // The addend is the float just under a half, so that the sum cannot round up to the next integer.
  if constexpr (kFunction == kRound) return hn::Trunc(a + hn::CopySign(splat(0x1.fffffep-2F), a));
  if constexpr (kFunction == kSqrt) return hn::Sqrt(a);
  if constexpr (kFunction == kExp) return exponential(a);
  if constexpr (kFunction == kTanh) return hyperbolic_tangent(a);
  if constexpr (kFunction == kSigmoid) return splat(1) / (splat(1) + exponential(hn::Neg(a)));
  if constexpr (kFunction == kErf) return error_function(a);
}

template <Function kFunction>
void map_strip(const float* a, const float* b, const float* c, float* output, int64_t count) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes)
    store(apply<kFunction>(load(a + i), load(b + i), load(c + i)), output + i);
  if (const int64_t rest = count - i; rest > 0) {
    store(apply<kFunction>(load(a + i, rest), load(b + i, rest), load(c + i, rest)), output + i, rest);
  }
}

template <Function... kFunctions>
MapLoop find_strip(Function function) {
  MapLoop found = nullptr;
  ((found = function == kFunctions ? map_strip<kFunctions> : found), ...);
  return found;
}

MapLoop map_loop(Function function) {
  using enum Function;
  return find_strip<kAdd, kSubtract, kMultiply, kDivide, kMax, kMin, kClamp, kSelect, kEqual, kLess,
                    kLessEqual, kAbs, kFloor, kRound, kRoundEven, kSqrt, kExp, kTanh, kSigmoid, kErf>(
      function);
}
