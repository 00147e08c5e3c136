#include "sampan/primitives/movement.h"

#include <cstring>

#include "sampan/backends/reference/support.h"
#include "sampan/base/error.h"
#include "sampan/primitives/complex.h"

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
  registry.add<Reinterpret>(kLibrary, [](const Reinterpret&, Value) {
    return all_at_once([](const Args& args) {
      const View& output = args.output();
      std::memcpy(output.data, args.inputs[0].data, output.count() * size_of(output.dtype));
    });
  });
  registry.add<Slice>(kLibrary,
                      [](const Slice& slice, Value) { return copying(slice_source, slice.starts); });
  registry.add<Pad>(kLibrary, [](const Pad& pad, Value) { return copying(pad_source, pad.starts); });
}

}  // namespace sampan::reference
