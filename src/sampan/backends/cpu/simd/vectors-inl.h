// What all the loops share. Like the other -inl.h files, this is included by loops.cc once for each
// instruction set, inside that set's namespace, and so has no guard and no includes.

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kTag;
using Vector = hn::Vec<decltype(kTag)>;
constexpr int64_t kLanes = hn::MaxLanes(kTag);
constexpr int kRegisters = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 32 : 16;

// Arrays of vectors stay in registers only if every loop over them is unrolled.
#undef SAMPAN_UNROLL
#define SAMPAN_UNROLL _Pragma("GCC unroll 32")

HWY_INLINE Vector splat(float value) { return hn::Set(kTag, value); }
HWY_INLINE Vector load(const float* source) { return hn::LoadU(kTag, source); }
HWY_INLINE void store(Vector value, float* target) { hn::StoreU(value, kTag, target); }

// The first `count` lanes, at most; the others load as zero.
HWY_INLINE Vector load(const float* source, int64_t count) {
  if (HWY_LIKELY(count >= kLanes)) return load(source);
#if HWY_TARGET == HWY_AVX3
  return hn::MaskedLoad(hn::FirstN(kTag, count), kTag, source);
#else
  std::array<float, kLanes> lanes{};
  std::copy_n(source, count, lanes.data());
  return load(lanes.data());
#endif
}

HWY_INLINE void store(Vector value, float* target, int64_t count) {
  if (HWY_LIKELY(count >= kLanes)) return store(value, target);
#if HWY_TARGET == HWY_AVX3
  hn::BlendedStore(value, hn::FirstN(kTag, count), kTag, target);
#else
  std::array<float, kLanes> lanes;
  store(value, lanes.data());
  std::copy_n(lanes.data(), count, target);
#endif
}

// Stops the compiler from loading `x` again for each instruction that uses it.
HWY_INLINE void keep_in_register([[maybe_unused]] Vector& x) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4
  asm("" : "+v"(x.raw));
#endif
}

// Each keeps a NaN in `x`. On x86 that takes only this order of operands.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4
HWY_INLINE Vector at_least(Vector x, Vector low) { return hn::Max(low, x); }
HWY_INLINE Vector at_most(Vector x, Vector high) { return hn::Min(high, x); }
#else
HWY_INLINE Vector at_least(Vector x, Vector low) { return hn::IfThenElse(x < low, low, x); }
HWY_INLINE Vector at_most(Vector x, Vector high) { return hn::IfThenElse(high < x, high, x); }
#endif
HWY_INLINE Vector clamped(Vector x, Vector low, Vector high) { return at_most(at_least(x, low), high); }

HWY_INLINE Vector polynomial(Vector x, std::initializer_list<float> highest_first) {
  Vector sum = splat(*highest_first.begin());
  SAMPAN_UNROLL for (const float coefficient : std::span(highest_first).subspan(1))
    sum = hn::MulAdd(sum, x, splat(coefficient));
  return sum;
}

// x · 2^n, for a whole n of at most 250 either way.
HWY_INLINE Vector times_power_of_two(Vector x, Vector n) {
#if HWY_TARGET == HWY_AVX3
  return Vector{_mm512_scalef_ps(x.raw, n.raw)};
#else
  constexpr hn::RebindToSigned<decltype(kTag)> kIntegers;
  const auto power = [&](auto exponent) HWY_ATTR {
    return hn::BitCast(kTag, hn::ShiftLeft<23>(exponent + hn::Set(kIntegers, 127)));
  };
  const auto whole = hn::ConvertTo(kIntegers, n);
  const auto half = hn::ShiftRight<1>(whole);
  return x * power(half) * power(whole - half);
#endif
}

// e^x = (1 + fraction) · 2^n, to a relative error of 1e-7: a minimax polynomial over one doubling.
struct SplitExponential {
  Vector n;
  Vector fraction;
};

// The results for larger sizes of `x` would be infinite or zero in any case.
HWY_INLINE SplitExponential split_exponential(Vector x, float largest = 104) {
  x = clamped(x, splat(-largest), splat(largest));
  const Vector n = hn::Round(x * splat(std::numbers::log2e));
  // The first part of log 2 has so few bits that its product is exact.
  constexpr double kFirstPart = 0x1.62e4p-1;
  const Vector rest =
      hn::NegMulAdd(n, splat(std::numbers::ln2 - kFirstPart), hn::NegMulAdd(n, splat(kFirstPart), x));
  return {n,
          rest * polynomial(rest, {0.00829030667F, 0.0418979749F, 0.166676372F, 0.499991506F, 0.999999702F})};
}

HWY_INLINE Vector exponential(Vector x) {
  const auto [n, fraction] = split_exponential(x);
  return times_power_of_two(fraction + splat(1), n);
}

// (e^2x - 1) / (e^2x + 1), with a numerator that keeps its precision near zero.
HWY_INLINE Vector hyperbolic_tangent(Vector x) {
  const auto [n, fraction] = split_exponential(x + x, 20);
  const Vector power = times_power_of_two(splat(1), n);
  const Vector less_one = hn::MulAdd(fraction, power, power - splat(1));
  return less_one / (less_one + splat(2));
}

// In place, on whole vectors. It is too long to repeat for each sum of each loop.
HWY_NOINLINE void apply_smooth(Activation::Kind kind, float* values, int64_t count);

// Applies the epilogue to `sums` and stores them. Vector i goes `place(i).offset` floats past the
// destination, in `place(i).lanes` lanes; one with no lanes is dropped.
struct Place {
  int64_t offset;
  int64_t lanes;
  int64_t channel = 0;  // Counted from the destination's.
};

template <size_t kCount, class PlaceOf>
HWY_INLINE void finish(std::array<Vector, kCount>& sums, const Destination& destination, PlaceOf place) {
  const Epilogue& epilogue = *destination.epilogue;
  const Activation& activation = epilogue.activation;
  const auto add_residual = [&]() HWY_ATTR __attribute__((always_inline)) {
    SAMPAN_UNROLL for (size_t i = 0; i < kCount; ++i) {
      if (place(i).lanes > 0)
        sums[i] = sums[i] + load(destination.residual + place(i).offset, place(i).lanes);
    }
  };

  if (epilogue.residual == Epilogue::Residual::kBeforeActivation) add_residual();
  if (activation.is_smooth()) {
    std::array<float, kCount * kLanes> spilled;
    SAMPAN_UNROLL for (size_t i = 0; i < kCount; ++i)
      store(sums[i], &spilled[i * kLanes]);
    apply_smooth(activation.kind, spilled.data(), kCount * kLanes);
    SAMPAN_UNROLL for (size_t i = 0; i < kCount; ++i)
      sums[i] = load(&spilled[i * kLanes]);
  } else if (activation.kind == Activation::Kind::kLeaky) {
    SAMPAN_UNROLL for (size_t i = 0; i < kCount; ++i) {
      const Vector x = sums[i];
      sums[i] = hn::IfThenElse(hn::Zero(kTag) < x, x, x * load(destination.slopes + place(i).channel));
    }
  } else if (activation.kind != Activation::Kind::kNone) {
    const Vector slope = splat(activation.slope);
    const Vector offset = splat(activation.offset);
    const Vector low = splat(activation.low);
    const Vector high = splat(activation.high);
    if (activation.kind == Activation::Kind::kClamp) {
      SAMPAN_UNROLL for (Vector& x : sums)
        x = clamped(hn::MulAdd(x, slope, offset), low, high);
    } else {
      const Vector shift = splat(activation.shift);
      SAMPAN_UNROLL for (Vector& x : sums)
        x = hn::MulAdd(x, clamped(hn::MulAdd(x, slope, offset), low, high), shift);
    }
  }
  if (epilogue.residual == Epilogue::Residual::kAfterActivation) add_residual();

  float* const output = destination.output;
  SAMPAN_UNROLL for (size_t i = 0; i < kCount; ++i) {
    if (place(i).lanes > 0) store(sums[i], output + place(i).offset, place(i).lanes);
  }
}

HWY_INLINE Vector bias_at(const Destination& destination, int64_t channel) {
  return destination.bias != nullptr ? load(destination.bias + channel) : hn::Zero(kTag);
}
