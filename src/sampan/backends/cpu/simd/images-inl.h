// Weighted sums of pixels, the places of maxima, and changes of layout.

template <int kVectors>
HWY_INLINE void sum_terms(std::span<const Term> terms, int64_t first, float* output, int64_t lanes) {
  std::array<Vector, kVectors> sums;
  SAMPAN_UNROLL for (Vector& sum : sums)
    sum = hn::Zero(kTag);
  for (const Term& term : terms) {
    SAMPAN_UNROLL for (int i = 0; i < kVectors; ++i)
      sums[i] = hn::MulAdd(load(term.values + first + i * kLanes, lanes), splat(term.weight), sums[i]);
  }
  SAMPAN_UNROLL for (int i = 0; i < kVectors; ++i)
    store(sums[i], output + first + i * kLanes, lanes);
}

void weighted_sum(std::span<const Term> terms, float* output, int64_t count) {
  int64_t i = 0;
  for (; i + 4 * kLanes <= count; i += 4 * kLanes) sum_terms<4>(terms, i, output, kLanes);
  for (; i < count; i += kLanes) sum_terms<1>(terms, i, output, count - i);
}

void find_maxima(const float* image, int64_t width, int64_t channels, Range rows, Range columns,
                 int32_t* pixels) {
  constexpr hn::RebindToSigned<decltype(kTag)> kIndexTag;
  const auto as_bits = [&](int64_t pixel) HWY_ATTR {
    return hn::BitCast(kTag, hn::Set(kIndexTag, static_cast<int32_t>(pixel)));
  };
  for (int64_t channel = 0; channel < channels; channel += kLanes) {
    Vector largest = splat(std::numeric_limits<float>::lowest());
    Vector found = as_bits(-1);
    for (int64_t y = rows.begin; y < rows.end; ++y) {
      for (int64_t pixel = y * width + columns.begin; pixel < y * width + columns.end; ++pixel) {
        const Vector x = load(image + pixel * channels + channel, channels - channel);
        found = hn::IfThenElse(largest < x, as_bits(pixel), found);
        largest = hn::IfThenElse(largest < x, x, largest);
      }
    }
    store(found, reinterpret_cast<float*>(pixels + channel), channels - channel);
  }
}

// Four floats, which every instruction set shuffles well.
using Quad = float __attribute__((vector_size(16)));

HWY_INLINE Quad load_quad(const float* source) {
  Quad quad;
  std::memcpy(&quad, source, sizeof(quad));
  return quad;
}

HWY_INLINE void transpose_quads(const float* input, int64_t input_stride, float* output,
                                int64_t output_stride) {
  std::array<Quad, 4> quads;
  SAMPAN_UNROLL for (int i = 0; i < 4; ++i)
    quads[i] = load_quad(input + i * input_stride);
  // Interleaving rows that lie two apart, twice over, is a transpose.
  SAMPAN_UNROLL for (int round = 0; round < 2; ++round) {
    quads = {__builtin_shufflevector(quads[0], quads[2], 0, 4, 1, 5),
             __builtin_shufflevector(quads[0], quads[2], 2, 6, 3, 7),
             __builtin_shufflevector(quads[1], quads[3], 0, 4, 1, 5),
             __builtin_shufflevector(quads[1], quads[3], 2, 6, 3, 7)};
  }
  SAMPAN_UNROLL for (int i = 0; i < 4; ++i)
    std::memcpy(output + i * output_stride, &quads[i], sizeof(Quad));
}

// Calls `action` at every `step` up to `count`, which is at least that. The last call may overlap the one
// before.
template <class Action>
HWY_INLINE void in_whole_steps(int64_t count, int64_t step, Action action) {
  for (int64_t first = 0; first + step < count; first += step) action(first);
  action(count - step);
}

void transpose_plane(const float* input, int64_t input_stride, float* output, int64_t output_stride,
                     int64_t rows, int64_t columns) {
  if (rows >= 4 && columns >= 4) {
    in_whole_steps(columns, 4, [&](int64_t x) HWY_ATTR {
      in_whole_steps(rows, 4, [&](int64_t y) HWY_ATTR {
        transpose_quads(input + y * input_stride + x, input_stride, output + x * output_stride + y,
                        output_stride);
      });
    });
  } else if (rows == 2 && output_stride == 2 && columns >= kLanes) {
    in_whole_steps(columns, kLanes, [&](int64_t x) HWY_ATTR {
      hn::StoreInterleaved2(load(input + x), load(input + input_stride + x), kTag, output + 2 * x);
    });
  } else if (rows > columns) {
    for (int64_t x = 0; x < columns; ++x) {
      for (int64_t y = 0; y < rows; ++y) output[x * output_stride + y] = input[y * input_stride + x];
    }
  } else {
    for (int64_t y = 0; y < rows; ++y) {
      for (int64_t x = 0; x < columns; ++x) output[x * output_stride + y] = input[y * input_stride + x];
    }
  }
}
