#include "sampan/primitives/movement.h"

#include <cstring>

#include "sampan/backends/reference/support.h"
#include "sampan/base/error.h"

namespace sampan::reference {
namespace {

// Finds where an output element comes from: turns `index` into one of an input, and gives that input.
// Null means a zero.
using Source = std::function<const View*(const Args& args, Index& index)>;

std::unique_ptr<Kernel> copying(Source source, Shape sizes = {}) {
  return for_each_element(
      [source = std::move(source)](const Args& args, int64_t position) {
        const int64_t size = size_of(args.output().dtype);
        std::byte* const target = args.output().data + position * size;
        Index index = index_of(position, args.output().shape);
        if (const View* input = source(args, index)) {
          std::memcpy(target, input->data + position_of(index, input->shape) * size, size);
        } else {
          std::memset(target, 0, size);
        }
      },
      std::move(sizes));
}

int64_t checked_index(const View& indices, int64_t position, int64_t bound) {
  const auto index = get<int64_t>(indices, position);
  if (index < 0 || index >= bound)
    invalid("the index {} is out of range: it must be from 0 to {}", index, bound - 1);
  return index;
}

const View* slice_source(const Args& args, Index& index) {
  for (size_t axis = 0; axis < args.sizes.size(); ++axis) index[axis] += args.sizes[axis];
  return args.inputs.data();
}

const View* pad_source(const Args& args, Index& index) {
  for (size_t axis = 0; axis < args.sizes.size(); ++axis) {
    index[axis] -= args.sizes[axis];
    if (index[axis] < 0 || index[axis] >= args.inputs[0].shape[axis]) return nullptr;
  }
  return args.inputs.data();
}

const View* gather_source(const Args& args, Index& index) {
  const View& indices = args.inputs[1];
  index[indices.rank() - 1] =
      checked_index(indices, position_of(index, indices.shape), args.inputs[0].size(-1));
  return args.inputs.data();
}

void scatter_row(const Args& args, int64_t row) {
  const View& output = args.output();
  const int64_t width = output.size(-1);
  const int64_t count = args.inputs[0].size(-1);
  for (int64_t column = 0; column < width; ++column) put(output, row * width + column, 0.0);
  for (int64_t position = row * count; position < (row + 1) * count; ++position) {
    const int64_t target = row * width + checked_index(args.inputs[1], position, width);
    put(output, target, get(output, target) + get(args.inputs[0], position));
  }
}

}  // namespace

void add_movement(KernelRegistry& registry) {
  registry.add<Transpose>(kLibrary, [](const Transpose& transpose, Value) {
    return copying([permutation = transpose.permutation](const Args& args, Index& index) {
      const Index output_index = index;
      for (size_t axis = 0; axis < permutation.size(); ++axis) index[permutation[axis]] = output_index[axis];
      return args.inputs.data();
    });
  });
  registry.add<Concat>(kLibrary, [](const Concat& concat, Value) {
    return copying([axis = concat.axis](const Args& args, Index& index) {
      const View* part = args.inputs.data();
      for (; index[axis] >= part->size(axis); ++part) index[axis] -= part->size(axis);
      return part;
    });
  });
  registry.add<Broadcast>(kLibrary, [](const Broadcast&, Value) {
    return copying([](const Args& args, Index&) { return args.inputs.data(); });
  });
  registry.add<Slice>(kLibrary,
                      [](const Slice& slice, Value) { return copying(slice_source, slice.starts); });
  registry.add<Pad>(kLibrary, [](const Pad& pad, Value) { return copying(pad_source, pad.starts); });
  registry.add<Gather>(kLibrary, [](const Gather&, Value) { return copying(gather_source); });
  registry.add<Scatter>(kLibrary, [](const Scatter&, Value) { return for_each_row(scatter_row); });
}

}  // namespace sampan::reference
