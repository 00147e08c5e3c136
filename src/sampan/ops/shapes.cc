#include "sampan/ops/shapes.h"

#include <algorithm>

#include "sampan/base/error.h"

namespace sampan {

Value flattened(Value x) { return reshape(x, {product(x.shape())}); }

Value at_least_vector(Value x) { return with_rank(x, std::max(x.rank(), 1)); }

Value as_matrix(Value x) {
  if (x.rank() == 0) invalid("a 0-D tensor has no rows");
  return reshape(x, {x.size(0), product(std::span(x.shape()).subspan(1))});
}

Value with_axis(Value x, int axis) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + axis, 1);
  return reshape(x, std::move(shape));
}

Value without_axes(Value x, const Axes& axes) {
  std::vector<bool> marked(x.rank());
  for (const int axis : axes) marked.at(axis) = true;
  return without_marked_axes(x, marked);
}

Value without_marked_axes(Value x, const std::vector<bool>& marked) {
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (marked[axis]) {
      x.graph().require(Relation::kEqual, x.size(axis), 1, "an axis to be removed has size {}, not {}");
    } else {
      shape.push_back(x.size(axis));
    }
  }
  return reshape(x, std::move(shape));
}

}  // namespace sampan
