// Reductions, and the normalisations that are built on them.

// A NaN on either side is the result.
template <Reduction kReduction>
HWY_INLINE Vector combine(Vector total, Vector x) {
  if constexpr (kReduction == Reduction::kSum) return total + x;
  return hn::IfThenElse(hn::IsNaN(x), x,
                        kReduction == Reduction::kMax ? at_least(total, x) : at_most(total, x));
}

template <Reduction kReduction>
HWY_INLINE Vector identity() {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  return splat(kReduction == Reduction::kSum ? 0 : kReduction == Reduction::kMax ? -kInfinity : kInfinity);
}

// Combines `count` vectors that lie `stride` apart into `total`. Four chains hide the latency, and joining
// them every so often keeps the rounding error of a long sum small.
template <Reduction kReduction>
HWY_INLINE Vector combine_strided(Vector total, const float* input, int64_t stride, int64_t count,
                                  int64_t lanes) {
  constexpr int kChains = 4;
  constexpr int64_t kLongestChain = 64;
  while (count >= kChains) {
    std::array<Vector, kChains> chains;
    SAMPAN_UNROLL for (Vector& chain : chains)
      chain = identity<kReduction>();
    for (int64_t turn = 0; turn < kLongestChain && count >= kChains; ++turn, count -= kChains) {
      SAMPAN_UNROLL for (Vector& chain : chains) {
        chain = combine<kReduction>(chain, load(input, lanes));
        input += stride;
      }
    }
    total = combine<kReduction>(total, combine<kReduction>(combine<kReduction>(chains[0], chains[1]),
                                                           combine<kReduction>(chains[2], chains[3])));
  }
  for (int64_t i = 0; i < count; ++i) total = combine<kReduction>(total, load(input + i * stride, lanes));
  return total;
}

template <Reduction kReduction>
void reduce_box_as(const Box& box, Range channels, float factor, float* output) {
  for (int64_t channel = channels.begin; channel < channels.end; channel += kLanes) {
    const int64_t lanes = channels.end - channel;
    Vector total = identity<kReduction>();
    for (const float* row : box.rows) {
      total = combine_strided<kReduction>(total, row + box.columns.begin * box.pixel_stride + channel,
                                          box.pixel_stride, box.columns.size(), lanes);
    }
    store(kReduction == Reduction::kSum ? total * splat(factor) : total, output + channel, lanes);
  }
}

void reduce_box(Reduction reduction, const Box& box, Range channels, float factor, float* output) {
  if (reduction == Reduction::kMax) return reduce_box_as<Reduction::kMax>(box, channels, factor, output);
  if (reduction == Reduction::kMin) return reduce_box_as<Reduction::kMin>(box, channels, factor, output);
  reduce_box_as<Reduction::kSum>(box, channels, factor, output);
}

HWY_INLINE float sum_of_lanes(Vector x) { return hn::GetLane(hn::SumOfLanes(kTag, x)); }

template <Reduction kReduction>
HWY_INLINE float reduce_run_as(const float* input, int64_t count) {
  const int64_t rest = count % kLanes;
  const Vector tail =
      hn::IfThenElse(hn::FirstN(kTag, rest), load(input + count - rest, rest), identity<kReduction>());
  const Vector total = combine_strided<kReduction>(tail, input, kLanes, count / kLanes, kLanes);
  if (kReduction == Reduction::kSum) return sum_of_lanes(total);
  if (!hn::AllFalse(kTag, hn::IsNaN(total))) return std::numeric_limits<float>::quiet_NaN();
  return hn::GetLane(kReduction == Reduction::kMax ? hn::MaxOfLanes(kTag, total)
                                                   : hn::MinOfLanes(kTag, total));
}

float reduce_run(Reduction reduction, const float* input, int64_t count) {
  if (reduction == Reduction::kMax) return reduce_run_as<Reduction::kMax>(input, count);
  if (reduction == Reduction::kMin) return reduce_run_as<Reduction::kMin>(input, count);
  return reduce_run_as<Reduction::kSum>(input, count);
}

// Combines each run of `width` lanes into all of its lanes. `width` is 2, 4 or 8, and less than kLanes.
template <Reduction kReduction>
HWY_INLINE Vector combine_runs(Vector x, int64_t width) {
  if constexpr (kLanes > 2) x = combine<kReduction>(x, hn::Reverse2(kTag, x));
  if constexpr (kLanes > 4) x = width > 2 ? combine<kReduction>(x, hn::Reverse4(kTag, x)) : x;
  if constexpr (kLanes > 8) x = width > 4 ? combine<kReduction>(x, hn::Reverse8(kTag, x)) : x;
  return x;
}

// Rows much narrower than a vector share vectors for the exponential, which is most of the work.
void narrow_softmax(const float* input, float* output, int64_t rows, int64_t width) {
  const int64_t count = rows * width;
  if (width == 2 || width == 4 || width == 8) {
    for (int64_t i = 0; i < count; i += kLanes) {
      const Vector x = load(input + i, count - i);
      const Vector powers = exponential(x - combine_runs<Reduction::kMax>(x, width));
      store(powers / combine_runs<Reduction::kSum>(powers, width), output + i, count - i);
    }
    return;
  }
  for (int64_t first = 0; first < count; first += width) {
    float largest = input[first];
    for (int64_t i = first + 1; i < first + width; ++i) largest = std::max(largest, input[i]);
    for (int64_t i = first; i < first + width; ++i) output[i] = input[i] - largest;
  }
  for (int64_t i = 0; i < count; i += kLanes)
    store(exponential(load(output + i, count - i)), output + i, count - i);
  for (int64_t first = 0; first < count; first += width) {
    float total = 0;
    for (int64_t i = first; i < first + width; ++i) total += output[i];
    for (int64_t i = first; i < first + width; ++i) output[i] /= total;
  }
}

void softmax(const float* input, float* output, int64_t rows, int64_t width, bool logarithm) {
  if (width <= kLanes / 2 && !logarithm) return narrow_softmax(input, output, rows, width);
  for (int64_t row = 0; row < rows; ++row, input += width, output += width) {
    const Vector largest = splat(reduce_run_as<Reduction::kMax>(input, width));
    for (int64_t i = 0; i < width; i += kLanes)
      store(exponential(load(input + i, width - i) - largest), output + i, width - i);
    const float total = reduce_run_as<Reduction::kSum>(output, width);
    const Vector correction = splat(logarithm ? std::log(total) : 1 / total);
    for (int64_t i = 0; i < width; i += kLanes) {
      const int64_t lanes = width - i;
      store(logarithm ? load(input + i, lanes) - largest - correction : load(output + i, lanes) * correction,
            output + i, lanes);
    }
  }
}

void normalize(const float* input, const float* scale, const float* shift, float epsilon, float* output,
               int64_t width) {
  const Vector mean = splat(reduce_run_as<Reduction::kSum>(input, width) / static_cast<float>(width));
  for (int64_t i = 0; i < width; i += kLanes) {
    const Vector centred = load(input + i, width - i) - mean;
    store(centred * centred, output + i, width - i);
  }
  const Vector factor = splat(
      1 / std::sqrt(reduce_run_as<Reduction::kSum>(output, width) / static_cast<float>(width) + epsilon));
  for (int64_t i = 0; i < width; i += kLanes) {
    const int64_t lanes = width - i;
    store(
        hn::MulAdd((load(input + i, lanes) - mean) * factor, load(scale + i, lanes), load(shift + i, lanes)),
        output + i, lanes);
  }
}
