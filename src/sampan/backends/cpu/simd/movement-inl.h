// Copies of runs too short to be worth a call of memcpy each, and resizing.

HWY_INLINE void copy_run(const float* input, float* output, int64_t length) {
  int64_t i = 0;
  for (; i + kLanes <= length; i += kLanes) store(load(input + i), output + i);
  if (i < length) store(load(input + i, length - i), output + i, length - i);
}

void copy_runs(const float* input, int64_t input_stride, float* output, int64_t output_stride, int64_t length,
               int64_t runs) {
  for (int64_t run = 0; run < runs; ++run)
    copy_run(input + run * input_stride, output + run * output_stride, length);
}

void resize_nearest(const ResizedRow& row) {
  const int64_t depth = row.depth;
  const float* const input = row.upper;
  float* output = row.output;
  for (const Resize::Sample& column : row.columns) {
    copy_run(input + column.low * depth, output, depth);
    output += depth;
  }
}

HWY_INLINE Vector blend(Vector low, Vector high, float weight) {
  return hn::MulAdd(low, splat(1 - weight), high * splat(weight));
}

void resize_linear(const ResizedRow& given) {
  const ResizedRow row = given;  // A copy cannot alias the output.
  float* output = row.output;
  for (const Resize::Sample& column : row.columns) {
    for (int64_t channel = 0; channel < row.depth; channel += kLanes) {
      const int64_t lanes = row.depth - channel;
      const int64_t low = column.low * row.depth + channel;
      const int64_t high = column.high * row.depth + channel;
      const Vector upper = blend(load(row.upper + low, lanes), load(row.upper + high, lanes), column.weight);
      const Vector lower = blend(load(row.lower + low, lanes), load(row.lower + high, lanes), column.weight);
      store(blend(upper, lower, row.lower_weight), output + channel, lanes);
    }
    output += row.depth;
  }
}
