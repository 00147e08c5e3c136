// Between float32 and the 16-bit formats. Highway's own conversions truncate on some targets and know no
// infinity, so these work on the bits, and round alike everywhere: to nearest, with ties to even.

constexpr hn::RebindToSigned<decltype(kTag)> kBitsTag;
constexpr hn::Rebind<uint16_t, decltype(kTag)> kHalfTag;
using Bits = hn::Vec<decltype(kBitsTag)>;

constexpr int32_t kFloatInfinity = 0x7F800000;
constexpr int32_t kFloat16Infinity = 0x7C00;
constexpr int32_t kFloat16Rebias = (127 - 15) << 23;
constexpr int32_t kFloat16LeastNormal = (127 - 14) << 23;  // As a float32.
constexpr int kFloat16Dropped = 13;                        // The bits of the fraction that it lacks.

HWY_INLINE Bits bits(int32_t value) { return hn::Set(kBitsTag, value); }
HWY_INLINE Bits bits_of(Vector x) { return hn::BitCast(kBitsTag, x); }
HWY_INLINE Vector float_of(Bits x) { return hn::BitCast(kTag, x); }

template <int kDropped>
HWY_INLINE Bits shift_to_nearest(Bits x) {
  const Bits is_odd = hn::And(hn::ShiftRight<kDropped>(x), bits(1));
  return hn::ShiftRight<kDropped>(x + bits((1 << (kDropped - 1)) - 1) + is_odd);
}

// A subnormal float16 counts units of 2^-24. So does the fraction of a float32 just above a half, which lets
// the processor's addition do the rounding.
HWY_INLINE Bits float16_magnitude(Bits size) {
  const Bits subnormal = bits_of(float_of(size) + splat(0.5F)) - bits_of(splat(0.5F));
  const Bits normal = shift_to_nearest<kFloat16Dropped>(size - bits(kFloat16Rebias));
  return hn::IfThenElse(size < bits(kFloat16LeastNormal), subnormal, hn::Min(normal, bits(kFloat16Infinity)));
}

HWY_INLINE Bits narrowed(DType half, Vector x) {
  const Bits size = bits_of(hn::Abs(x));
  const bool is_float16 = half == DType::kFloat16;
  const Bits magnitude = hn::IfThenElse(size > bits(kFloatInfinity), bits(is_float16 ? 0x7E00 : 0x7FC0),
                                        is_float16 ? float16_magnitude(size) : shift_to_nearest<16>(size));
  return hn::Or(magnitude, hn::And(hn::ShiftRight<16>(bits_of(x)), bits(0x8000)));
}

HWY_INLINE Vector widened(DType half, Bits x) {
  const Vector as_bfloat16 = float_of(hn::ShiftLeft<16>(x));
  if (half == DType::kBFloat16) return as_bfloat16;
  const Bits size = hn::And(x, bits(0x7FFF));
  const Bits shifted = hn::ShiftLeft<kFloat16Dropped>(size);
  const Bits subnormal = bits_of(hn::ConvertTo(kTag, size) * splat(0x1p-24F));
  const Bits finite = hn::IfThenElse(size < bits(0x400), subnormal, shifted + bits(kFloat16Rebias));
  const Bits any =
      hn::IfThenElse(size < bits(kFloat16Infinity), finite, hn::Or(shifted, bits(kFloatInfinity)));
  return hn::CopySignToAbs(float_of(any), as_bfloat16);
}

void widen(DType half, const uint16_t* input, float* output, int64_t count) {
  std::array<uint16_t, kLanes> tail{};
  std::copy_n(input + count / kLanes * kLanes, count % kLanes, tail.data());
  for (int64_t i = 0; i < count; i += kLanes) {
    const uint16_t* const source = i + kLanes <= count ? input + i : tail.data();
    store(widened(half, hn::PromoteTo(kBitsTag, hn::LoadU(kHalfTag, source))), output + i, count - i);
  }
}

void narrow(DType half, const float* input, uint16_t* output, int64_t count) {
  std::array<uint16_t, kLanes> tail{};
  for (int64_t i = 0; i < count; i += kLanes) {
    uint16_t* const target = i + kLanes <= count ? output + i : tail.data();
    hn::StoreU(hn::DemoteTo(kHalfTag, narrowed(half, load(input + i, count - i))), kHalfTag, target);
  }
  std::copy_n(tail.data(), count % kLanes, output + count / kLanes * kLanes);
}
