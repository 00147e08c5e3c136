#include "sampan/primitives/patches.h"

#include "sampan/primitives/movement.h"

namespace sampan {
namespace {

bool keeps_pixels(const Window& window, const Dim& height, const Dim& width) {
  return window == Window{{{.positions = height}, {.positions = width}}};
}

}  // namespace

Type Unfold::type(Graph& graph, Operands operands) const {
  const Value image = operands[0];
  return {image.dtype(), windowed_shape(graph, image, window, image.size(-1) * taps_of(window))};
}

Value Unfold::gradient(const Backward& backward, int operand) const {
  const Value image = backward.operand(operand);
  return fold(backward.gradient, window, {image.size(1), image.size(2)});
}

Type Fold::type(Graph& graph, Operands operands) const {
  const Value patches = operands[0];
  Shape shape = windowed_shape(graph, patches, window, floor_div(patches.size(-1), taps_of(window)));
  graph.require(Relation::kMultipleOf, patches.size(3), taps_of(window),
                "{} channels do not divide into {} taps");
  for (int axis = 0; axis < 2; ++axis) {
    graph.require(Relation::kEqual, patches.size(1 + axis), window[axis].positions, "a side is {}, not {}");
    graph.require(Relation::kAtLeast, image_size[axis], 1, "a side of the output would be {0}");
    shape[1 + axis] = image_size[axis];
  }
  return {patches.dtype(), shape};
}

Value Fold::gradient(const Backward& backward, int /*operand*/) const {
  return unfold(backward.gradient, window);
}

Value unfold(Value image, const Window& window) {
  return keeps_pixels(window, image.size(1), image.size(2)) ? image : emit(Unfold{window}, {image});
}

Value fold(Value patches, const Window& window, const std::array<Dim, 2>& image_size) {
  return keeps_pixels(window, image_size[0], image_size[1]) ? patches
                                                            : emit(Fold{window, image_size}, {patches});
}

Value swap_channel_blocks(Value x, const Dim& outer, const Dim& inner) {
  if (outer == 1 || inner == 1) return x;
  Shape blocks = x.shape();
  blocks.back() = outer;
  blocks.insert(blocks.end(), {inner, floor_div(x.size(-1), outer * inner)});
  return reshape(move_axis(reshape(x, std::move(blocks)), -2, -3), x.shape());
}

}  // namespace sampan
