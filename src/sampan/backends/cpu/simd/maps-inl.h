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

// For the rare vectors that a vector form does not cover.
HWY_NOINLINE Vector lane_by_lane(Function function, Vector a, Vector b) {
  std::array<float, kLanes> left;
  std::array<float, kLanes> right;
  store(a, left.data());
  store(b, right.data());
  const auto scalar = definition_of(function).real;
  for (int64_t i = 0; i < kLanes; ++i) left[i] = static_cast<float>(scalar(left[i], right[i], 0));
  return load(left.data());
}

HWY_INLINE Vector infinity() { return splat(std::numeric_limits<float>::infinity()); }

// Highway's is defined for positive, finite numbers alone.
HWY_INLINE Vector natural_log(Vector x) {
  const Vector zero = hn::Zero(kTag);
  const Vector outside =
      hn::IfThenElse(x == zero, hn::Neg(infinity()), splat(std::numeric_limits<float>::quiet_NaN()));
  return hn::IfThenElse(x > zero, hn::IfThenElse(x < infinity(), hn::Log(kTag, x), x), outside);
}

// The quotient undoes the rounding of 1 + x.
HWY_INLINE Vector log_of_one_plus(Vector x) {
  const Vector sum = x + splat(1);
  const auto is_own_result = hn::Or(sum == splat(1), x == infinity());
  return hn::IfThenElse(is_own_result, x, natural_log(sum) * (x / (sum - splat(1))));
}

HWY_INLINE Vector exponential_less_one(Vector x) {
  return hn::IfThenElse(hn::IsNaN(x), x, hn::Expm1(kTag, clamped(x, splat(-104), splat(104))));
}

// Highway's sine and cosine are accurate up to this size.
HWY_INLINE bool is_small_angle(Vector x) { return hn::AllTrue(kTag, hn::Abs(x) < splat(39000)); }

// exp(exponent·log(base)), in float64: in float32 the exponential would magnify the logarithm's rounding.
HWY_INLINE Vector power_of_positive(Vector base, Vector exponent) {
  constexpr hn::ScalableTag<double> kWide;
  constexpr hn::Rebind<float, decltype(kWide)> kNarrow;
  std::array<float, kLanes> bases;
  std::array<float, kLanes> lanes;
  store(base, bases.data());
  store(exponent, lanes.data());
  for (size_t i = 0; i < lanes.size(); i += hn::MaxLanes(kWide)) {
    const auto scaled = hn::PromoteTo(kWide, hn::LoadU(kNarrow, &lanes[i])) *
                        hn::Log(kWide, hn::PromoteTo(kWide, hn::LoadU(kNarrow, &bases[i])));
    const auto bounded = hn::Min(hn::Max(scaled, hn::Set(kWide, -110)), hn::Set(kWide, 110));
    hn::StoreU(hn::DemoteTo(kNarrow, hn::Exp(kWide, bounded)), kNarrow, &lanes[i]);
  }
  return load(lanes.data());
}

HWY_INLINE Vector power(Vector base, Vector exponent) {
  const Vector zero = hn::Zero(kTag);
  const Vector largest = splat(std::numeric_limits<float>::max());
  const Vector size = hn::IfThenZeroElse(base == zero, power_of_positive(hn::Abs(base), exponent));
  const auto is_finite =
      hn::And(hn::And(hn::Abs(base) < largest, hn::Abs(exponent) < largest), size < largest);
  const auto is_real = hn::Or(base > zero, hn::IfThenElse(base == zero, truth(exponent > zero),
                                                          truth(hn::Floor(exponent) == exponent)) > zero);
  if (!hn::AllTrue(kTag, hn::And(is_finite, is_real))) return lane_by_lane(Function::kPower, base, exponent);
  const auto is_odd = exponent - hn::Floor(exponent * splat(0.5F)) * splat(2) == splat(1);
  return hn::IfThenElse(is_odd, hn::CopySignToAbs(size, base), size);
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
  if constexpr (kFunction == kNotEqual) return truth(hn::Not(a == b));
  if constexpr (kFunction == kAnd) return truth(hn::Not(hn::Or(a == hn::Zero(kTag), b == hn::Zero(kTag))));
  if constexpr (kFunction == kOr) return truth(hn::Not(hn::And(a == hn::Zero(kTag), b == hn::Zero(kTag))));
  if constexpr (kFunction == kNot) return truth(a == hn::Zero(kTag));
  if constexpr (kFunction == kPower) return power(a, b);
  if constexpr (kFunction == kAbs) return hn::Abs(a);
  if constexpr (kFunction == kFloor) return hn::Floor(a);
  if constexpr (kFunction == kRoundEven) return hn::Round(a);
  // The addend is the float just under a half, so that the sum cannot round up to the next integer.
  if constexpr (kFunction == kRound) return hn::Trunc(a + hn::CopySign(splat(0x1.fffffep-2F), a));
  if constexpr (kFunction == kSqrt) return hn::Sqrt(a);
  if constexpr (kFunction == kExp) return exponential(a);
  if constexpr (kFunction == kTanh) return hyperbolic_tangent(a);
  if constexpr (kFunction == kExpm1) return exponential_less_one(a);
  if constexpr (kFunction == kLog) return natural_log(a);
  if constexpr (kFunction == kLog1p) return log_of_one_plus(a);
  if constexpr (kFunction == kSin) return is_small_angle(a) ? hn::Sin(kTag, a) : lane_by_lane(kSin, a, a);
  if constexpr (kFunction == kCos) return is_small_angle(a) ? hn::Cos(kTag, a) : lane_by_lane(kCos, a, a);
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
                    kLessEqual, kNotEqual, kAnd, kOr, kNot, kPower, kExpm1, kLog, kLog1p, kSin, kCos, kAbs,
                    kFloor, kRound, kRoundEven, kSqrt, kExp, kTanh, kSigmoid, kErf>(function);
}
