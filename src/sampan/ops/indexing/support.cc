#include "sampan/ops/indexing/support.h"

#include <algorithm>
#include <array>

#include "sampan/base/error.h"
#include "sampan/ops/attributes.h"
#include "sampan/primitives/call.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/indexing.h"

namespace sampan {
namespace {

constexpr auto kOldValueLists = std::to_array<std::pair<std::string_view, AttrType>>({
    {"bool_values", AttrType::kInts},
    {"int32_values", AttrType::kInts},
    {"int64_values", AttrType::kLongs},
    {"fp16_values", AttrType::kFloats},
    {"fp32_values", AttrType::kFloats},
    {"fp64_values", AttrType::kFloat64s},
});

bool is_contiguous(const Stretch& stretch) {
  return !stretch.index && (stretch.step == 1 || stretch.count == 1);
}

Value positions_of(const Stretch& stretch, Value x, int axis) {
  const Value positions =
      stretch.index ? stretch.index : progression(x.graph(), stretch.start, stretch.step, stretch.count);
  return along_axis(positions, axis, x.rank());
}

// Each axis that is not covered whole takes a scatter, of what the later axes make of the slices there.
Value write_from_axis(Value x, const Region& region, Value part, int axis) {
  const auto is_whole = [&](int i) {
    return is_contiguous(region[i]) && region[i].start == 0 && region[i].count == x.size(i);
  };
  while (axis < x.rank() && is_whole(axis)) ++axis;
  if (axis == x.rank()) return part;
  const bool wraps = static_cast<bool>(region[axis].index);
  const Value positions = positions_of(region[axis], x, axis);
  const Value slices = write_from_axis(emit(Gather{axis, wraps}, {x, positions}), region, part, axis + 1);
  return emit(Scatter{axis, Scatter::Combine::kReplace, wraps}, {x, positions, slices});
}

std::vector<Tensor> find_nonzero(const CallArgs& args) {
  const Tensor& x = args.inputs[0];
  Ints positions;
  visit_dtype(x.dtype(), [&]<class T>(T zero) {
    const T* const elements = x.as<T>();
    for (int64_t i = 0, count = x.count(); i < count; ++i) {
      if (elements[i] != zero) positions.push_back(i);
    }
  });
  const int64_t rank = std::ssize(x.shape());
  Tensor points(DType::kInt64, {std::ssize(positions), rank});
  auto* point = points.as<int64_t>();
  for (int64_t position : positions) {
    for (int64_t axis = rank - 1; axis >= 0; position /= x.shape()[axis--])
      point[axis] = position % x.shape()[axis];
    point += rank;
  }
  return {points};
}

}  // namespace

Region corner(const Shape& shape) {
  Region region;
  for (const Dim& size : shape) region.push_back({0, size});
  return region;
}

Shape shape_of(const Region& region) {
  Shape shape;
  for (const Stretch& stretch : region) shape.push_back(stretch.count);
  return shape;
}

Value read_region(Value x, const Region& region) {
  Shape starts(x.rank(), 0);
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Stretch& stretch = region[axis];
    if (is_contiguous(stretch)) {
      starts[axis] = stretch.start;
    } else {
      x = emit(Gather{axis, static_cast<bool>(stretch.index)}, {x, positions_of(stretch, x, axis)});
    }
  }
  return slice(x, std::move(starts), shape_of(region));
}

Value write_region(Value x, const Region& region, Value part) { return write_from_axis(x, region, part, 0); }

Value expanded(Value x, Shape shape) {
  if (x.rank() > std::ssize(shape))
    invalid("a tensor of rank {} does not broadcast to rank {}", x.rank(), shape.size());
  return broadcast_to(x, std::move(shape));
}

Value assignable(Value x, Shape shape) {
  while (x.rank() > std::ssize(shape)) x = without_axis(x, 0);
  return broadcast_to(x, std::move(shape));
}

std::vector<Value> broadcast_together(std::vector<Value> tensors) {
  const int rank = std::ranges::max(tensors, {}, &Value::rank).rank();
  for (Value& tensor : tensors) tensor = with_rank(tensor, rank);
  const Shape shape = broadcast_shape(tensors[0].graph(), tensors);
  for (Value& tensor : tensors) tensor = broadcast_to(tensor, shape);
  return tensors;
}

Value unexpanded(Value indices, int axis) {
  if (indices.as<Broadcast>() == nullptr) return indices;
  Shape shape = indices.operand(0).shape();
  shape[axis] = indices.size(axis);
  return broadcast_to(indices.operand(0), std::move(shape));
}

FlatView::FlatView(Value x, Value points, int64_t axes) {
  if (axes > x.rank()) invalid("an index has {} coordinates, but the data has rank {}", axes, x.rank());
  const Shape box(x.shape().begin(), x.shape().begin() + axes);
  Shape shape(x.shape().begin() + axes, x.shape().end());
  shape.insert(shape.begin(), product(box));
  data = reshape(x, std::move(shape));
  positions = flat_index(points, box, true);
}

Value nonzero(Value x) {
  require_arithmetic(x.dtype());
  const Dim count = x.graph().add_symbol();
  return call({"nonzero", {{DType::kInt64, {count, x.rank()}}}, {count}, find_nonzero}, {x})[0];
}

Value exact_quotient(Value a, Value b) {
  if (a.dtype() != DType::kFloat32) return a / b;
  return cast(cast(a, DType::kFloat64) / cast(b, DType::kFloat64), DType::kFloat32);
}

Value listed_values(const Lowering& op, DType dtype, Ints shape) {
  std::string_view name = "values";
  for (const auto& [older, type] : kOldValueLists) {
    if (op.reals(name).empty()) name = older;
  }
  const std::vector<double> reals = op.reals(name);
  if (std::ssize(reals) != element_count(shape))
    invalid("there are {} values for the shape {}", reals.size(), to_string(shape));
  const auto* exact = std::get_if<Ints>(&op.attribute(name));
  return op.graph().add(Constant{exact != nullptr ? Tensor::of(dtype, std::move(shape), *exact)
                                                  : Tensor::of(dtype, std::move(shape), reals)});
}

OpSchema& with_old_value_lists(OpSchema& schema) {
  for (const auto& [name, type] : kOldValueLists) {
    const bool is_real = type == AttrType::kFloats || type == AttrType::kFloat64s;
    schema.attr(name, type, is_real ? AttrValue(std::vector<double>()) : Ints());
    for (PirSpelling& spelling : schema.spellings) spelling.lacking.push_back(name);
  }
  return schema;
}

}  // namespace sampan
