// Operators that put a border around a tensor. A negative border cuts.
#include "sampan/base/error.h"
#include "sampan/ops/indexing/sizes.h"
#include "sampan/ops/indexing/support.h"
#include "sampan/ops/layout.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/indexing.h"

namespace sampan {
namespace {

enum class Mode : uint8_t { kConstant, kReflect, kReplicate, kCircular };

struct Border {
  Dim before;
  Dim after;
};

// One for each axis.
using Borders = std::vector<Border>;

// A size that is computed from others is taken not to cut, which Pad then guards. That saves a copy.
Dim cut_by(const Dim& border) { return border.constant() || is_measured(border) ? max(0 - border, 0) : 0; }

Value pad_with(Value x, const Borders& borders, Value number) {
  Region kept;
  Pad pad;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const auto& [before, after] = borders[axis];
    kept.push_back({cut_by(before), x.size(axis) - cut_by(before) - cut_by(after)});
    pad.starts.push_back(before + cut_by(before));
    pad.shape.push_back(x.size(axis) + before + after);
  }
  x = read_region(x, kept);
  if (pad.shape == x.shape()) return x;
  const Value padded = emit(pad, {x});
  if (scalar_value(number) == 0) return padded;

  Shape inside = x.shape();
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (pad.shape[axis] == inside[axis]) pad.shape[axis] = inside[axis] = 1;
  }
  return select(emit(pad, {broadcast_to(value_of(x.graph(), 1, DType::kBool), inside)}), padded, number);
}

// The position on an axis of `size` that each position of the padded axis repeats.
Value source_positions(Graph& graph, Mode mode, const Dim& size, const Border& border) {
  const Value positions = progression(graph, 0 - border.before, 1, size + border.before + border.after);
  const Value last = value_of(graph, size - 1, DType::kInt64);
  if (mode == Mode::kReplicate) return clamp(positions, 0, last);
  if (mode == Mode::kCircular) return map(Function::kRemainder, {positions, maximum(last + 1, 1)});
  graph.require(Relation::kAtLeast, size - 1, max(border.before, border.after),
                "an axis can reflect {} elements, but the border has {}");
  return last - abs(last - abs(positions));
}

Value pad(Value x, const Borders& borders, Mode mode, Value number) {
  if (mode == Mode::kConstant) return pad_with(x, borders, number);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (borders[axis].before != 0 || borders[axis].after != 0)
      x = take(x, source_positions(x.graph(), mode, x.size(axis), borders[axis]), axis);
  }
  return x;
}

// Pairs for `count` axes, in the order of the attribute.
Borders borders_of(const Lowering& op, int count) {
  const Shape sizes = op.sizes("paddings");
  if (std::ssize(sizes) != 2 * count)
    invalid("'paddings' must have {} elements, but it has {}", 2 * count, sizes.size());
  Borders borders;
  for (int i = 0; i < count; ++i) borders.push_back({sizes[2 * i], sizes[2 * i + 1]});
  return borders;
}

// `borders` is for the axes of the image itself.
void pad_image(Lowering& op, Borders borders, int mode, std::string_view number) {
  const Value x = op.in("X");
  require_rank(x, static_cast<int>(borders.size()) + 2, "the input");
  borders.insert(channels_last(op, "data_format") ? borders.end() : borders.begin(), Border());
  borders.insert(borders.begin(), Border());
  op.out("Out", pad(x, borders, static_cast<Mode>(mode), op.scalar(number, x.dtype())));
}

void lower_pad_constant_like(Lowering& op) {
  const Value y = op.in("Y");
  require_rank(op.in("X"), y.rank(), "X");
  Borders borders;
  for (int axis = 0; axis < y.rank(); ++axis) {
    op.graph().require(Relation::kAtLeast, op.in("X").size(axis), y.size(axis),
                       "X has size {} where Y has {}");
    borders.push_back({0, op.in("X").size(axis) - y.size(axis)});
  }
  op.out("Out", pad_with(y, borders, op.scalar("pad_value", y.dtype())));
}

}  // namespace

void define_pads(OpRegistry& ops) {
  ops.define("pad")
      .in("X")
      .out("Out")
      .required("paddings", AttrType::kInts)
      .attr("pad_value", 0.0F)
      .or_operand("ValueTensor")
      .pir("pad", {"X", "pad_value"})
      .lower([](Lowering& op) {
        const Value x = op.in("X");
        op.out("Out", pad_with(x, borders_of(op, x.rank()), op.scalar("pad_value", x.dtype())));
      });

  ops.define("pad2d")
      .in("X")
      .out("Out")
      .attr("paddings", Ints{})
      .or_tensor("Paddings")
      .attr("mode", "constant")
      .attr("pad_value", 0.0F)
      .attr("data_format", "NCHW")
      .lower([](Lowering& op) {
        pad_image(op, borders_of(op, 2), op.choice("mode", {"constant", "reflect", "edge"}), "pad_value");
      });

  // Its paddings begin with the last axis.
  ops.define("pad3d")
      .in("X")
      .out("Out")
      .attr("paddings", Ints{})
      .or_tensor("Paddings")
      .attr("mode", "constant")
      .attr("value", 0.0F)
      .attr("data_format", "NCDHW")
      .pir("pad3d", {"X", "paddings"})
      .pir_attr("pad_value", "value")
      .lower([](Lowering& op) {
        const Borders borders = borders_of(op, 3);
        pad_image(op, {borders.rbegin(), borders.rend()},
                  op.choice("mode", {"constant", "reflect", "replicate", "circular"}), "value");
      });

  ops.define("pad_constant_like")
      .in("X")
      .in("Y")
      .out("Out")
      .attr("pad_value", 0.0F)
      .lower(lower_pad_constant_like);
}

}  // namespace sampan
