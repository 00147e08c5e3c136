// Fourier transforms, and the framing of signals.
#include <algorithm>

#include "sampan/base/error.h"
#include "sampan/ops/lowering.h"
#include "sampan/ops/signals/fourier.h"
#include "sampan/primitives/call.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/complex.h"
#include "sampan/primitives/indexing.h"

namespace sampan {
namespace {

// Transforms

Value complex_input(const Lowering& op) { return as_complex(as_real(op.in("X"))); }

Value as_signal(Value x) {
  require_floating(x);
  return complex_of(x, scalar_like(x, 0));
}

Value transform(Value z, const Axes& axes, bool forward) {
  const auto function = [forward](const CallArgs& args) {
    return std::vector{fourier_transform(args.inputs[0], forward, args.threads)};
  };
  for (const int axis : axes) {
    z.graph().require(Relation::kAtLeast, z.size(axis), 1, "an axis of size {0} has no transform");
    const Value signals = move_axis(z, axis, -1);
    z = move_axis(call({"fourier", {signals.type()}, {}, function}, {signals})[0], -1, axis);
  }
  return z;
}

Axes transformed_axes(const Lowering& op, int rank) {
  Axes axes;
  for (const int64_t given : op.integers("axes")) {
    const int axis = checked_axis(given, rank);
    if (std::ranges::count(axes, axis) > 0) invalid("'axes' names axis {} twice", axis);
    axes.push_back(axis);
  }
  if (axes.empty()) invalid("'axes' is empty");
  return axes;
}

Value divided(Value z, const Dim& count, bool by_root) {
  return on_each_part(z, [&](Value part) {
    const Value divisor = value_of(z.graph(), count, part.dtype());
    return part / (by_root ? sqrt(divisor) : divisor);
  });
}

// 'normalization' names the direction that divides by the number of points in a signal of `shape`.
Value normalized(const Lowering& op, Value z, const Axes& axes, const Shape& shape) {
  enum : uint8_t { kBackward, kForward, kBoth };
  const int divides = op.choice("normalization", {"backward", "forward", "ortho"});
  if (divides == (op.flag("forward") ? kBackward : kForward)) return z;
  return divided(z, product(permuted(shape, axes)), divides == kBoth);
}

// The rest of a real signal's spectrum mirrors this half.
Value first_half(Value spectrum, int axis) {
  return slice_axis(spectrum, axis, 0, floor_div(spectrum.size(axis), 2) + 1);
}

void lower_fft_c2c(Lowering& op) {
  const Value z = complex_input(op);
  const Axes axes = transformed_axes(op, z.rank());
  op.out("Out", normalized(op, transform(z, axes, op.flag("forward")), axes, z.shape()));
}

void lower_fft_r2c(Lowering& op) {
  const Value x = op.in("X");
  const Axes axes = transformed_axes(op, x.rank());
  Value z = transform(as_signal(x), {axes.back()}, op.flag("forward"));
  if (op.flag("onesided")) z = first_half(z, axes.back());
  z = transform(z, {axes.begin(), axes.end() - 1}, op.flag("forward"));
  op.out("Out", normalized(op, z, axes, x.shape()));
}

void lower_fft_c2r(Lowering& op) {
  Value z = complex_input(op);
  const Axes axes = transformed_axes(op, z.rank());
  const int last = axes.back();
  const int64_t given = op.integer("last_dim_size");
  const Dim length = given != 0 ? Dim(given) : 2 * (z.size(last) - 1);
  op.graph().require(Relation::kAtLeast, length, 1, "the signal would have {0} points");
  const Dim half = floor_div(length, 2) + 1;
  z = transform(slice_axis(z, last, 0, half), {axes.begin(), axes.end() - 1}, op.flag("forward"));

  const Value mirrored = value_of(op.graph(), length - half, DType::kInt64) - iota(op.graph(), length - half);
  z = transform(concat({z, conjugate(take(z, mirrored, last))}, last), {last}, op.flag("forward"));
  op.out("Out", normalized(op, parts_of(z).real, axes, z.shape()));
}

OpSchema& fft(OpRegistry& ops, std::string_view type, DType usual) {
  return ops.define(type)
      .in("X")
      .usually(usual)
      .out("Out")
      .required("axes", AttrType::kLongs)
      .required("normalization", AttrType::kString)
      .required("forward", AttrType::kBool)
      .pir(type);
}

// Frames

// Whether time runs along the first axis, or else along the last.
bool time_is_first(const Lowering& op) {
  const int64_t axis = op.integer("axis");
  if (axis != 0 && axis != -1) invalid("attribute 'axis' must be 0 or -1, but it is {}", axis);
  return axis == 0;
}

// [count, length]: the time of each sample of each frame.
Value sample_times(const Lowering& op, const Dim& count, const Dim& length) {
  const Value hop = value_of(op.graph(), op.positive("hop_length"), DType::kInt64);
  return reshape(iota(op.graph(), count), {count, 1}) * hop + iota(op.graph(), length);
}

Value frame_times(const Lowering& op, const Dim& samples, int64_t length) {
  op.graph().require(Relation::kAtLeast, samples, length, "the signal has {} samples, but a frame takes {}");
  return sample_times(op, floor_div(samples - length, op.positive("hop_length")) + 1, length);
}

void lower_frame(Lowering& op) {
  const Value x = op.in("X");
  const bool first = time_is_first(op);
  const int axis = checked_axis(first ? 0 : -1, x.rank());
  const Value times = frame_times(op, x.size(axis), op.positive("frame_length"));
  op.out("Out", take(x, first ? times : transpose(times, {1, 0}), axis));
}

void lower_overlap_add(Lowering& op) {
  Value frames = op.in("X");
  if (frames.rank() < 2) invalid("the frames must have at least rank 2, but have rank {}", frames.rank());
  const bool first = time_is_first(op);
  const int axis = first ? 0 : frames.rank() - 2;
  if (!first) frames = move_axis(frames, -1, -2);
  const Dim count = frames.size(axis);
  const Dim length = frames.size(axis + 1);

  Shape shape = frames.shape();
  shape.erase(shape.begin() + axis);
  Shape along(shape.size(), 1);
  along[axis] = shape[axis] = count * length;
  const Value times = reshape(sample_times(op, count, length), along);
  const Value samples = reshape(frames, shape);
  shape[axis] = (count - 1) * op.positive("hop_length") + length;
  op.out("Out", on_each_part(samples, [&](Value part) {
           return scatter(broadcast_to(scalar_like(part, 0), shape), times, part, axis,
                          Scatter::Combine::kAdd);
         }));
}

void lower_stft(Lowering& op) {
  const Value x = op.in("X");
  const Value window = op.in("Window");
  const int64_t length = op.positive("n_fft");
  require_rank(x, 2, "the batch of signals");
  require_rank(window, 1, "the window");
  op.graph().require(Relation::kEqual, window.size(0), length,
                     "the window has {} samples, but 'n_fft' is {}");
  const Value frames = take(x, frame_times(op, x.size(1), length), 1) * window;
  Value spectra = transform(as_signal(frames), {2}, true);
  if (op.flag("onesided")) spectra = first_half(spectra, 2);
  op.out("Out", move_axis(op.flag("normalized") ? divided(spectra, length, true) : spectra, 2, 1));
}

}  // namespace

void define_signals(OpRegistry& ops) {
  fft(ops, "fft_c2c", DType::kComplex64).lower(lower_fft_c2c);
  fft(ops, "fft_r2c", DType::kFloat32).required("onesided", AttrType::kBool).lower(lower_fft_r2c);
  fft(ops, "fft_c2r", DType::kComplex64)
      .attr("last_dim_size", AttrType::kLong, int64_t{0})
      .lower(lower_fft_c2r);

  ops.define("frame")
      .in("X")
      .out("Out")
      .required("frame_length", AttrType::kInt)
      .required("hop_length", AttrType::kInt)
      .attr("axis", -1)
      .pir("frame")
      .lower(lower_frame);

  ops.define("overlap_add")
      .in("X")
      .out("Out")
      .required("hop_length", AttrType::kInt)
      .attr("axis", -1)
      .pir("overlap_add")
      .lower(lower_overlap_add);

  ops.define("stft")
      .in("X")
      .in("Window")
      .out("Out")
      .required("n_fft", AttrType::kInt)
      .required("hop_length", AttrType::kInt)
      .required("normalized", AttrType::kBool)
      .required("onesided", AttrType::kBool)
      .pir("stft")
      .lower(lower_stft);
}

}  // namespace sampan
