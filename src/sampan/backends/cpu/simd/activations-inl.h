// The smooth activations of an epilogue, on the vector forms in maps-inl.h.

HWY_INLINE Vector times_sigmoid(Vector x, Vector of) { return x / (splat(1) + exponential(hn::Neg(of))); }

void apply_smooth(Activation::Kind kind, float* values, int64_t count) {
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  for (int64_t i = 0; i < count; i += kLanes) {
    const Vector x = load(values + i);
    if (kind == Activation::Kind::kSwish) {
      store(times_sigmoid(x, x), values + i);
    } else if (kind == Activation::Kind::kGelu) {
      store(x * hn::MulAdd(error_function(x * splat(1 / sqrt2)), splat(0.5F), splat(0.5F)), values + i);
    } else {
      // (1 + tanh u) / 2 = sigmoid 2u
      constexpr double kSlope = 2 * sqrt2 * inv_sqrtpi;
      store(times_sigmoid(x, x * hn::MulAdd(x * x, splat(kSlope * 0.044715), splat(kSlope))), values + i);
    }
  }
}
