#include "sampan/primitives/indexing.h"

#include <cstring>

#include "sampan/backends/reference/support.h"
#include "sampan/base/error.h"
#include "sampan/primitives/elementwise.h"

namespace sampan::reference {
namespace {

// The position in `data` that the indices give for `position` in something of `shape`.
int64_t indexed_position(int axis, const View& data, const View& indices, int64_t position,
                         std::span<const int64_t> shape) {
  Index index = index_of(position, shape);
  index[axis] = get<int64_t>(indices, position_of(index, indices.shape));
  if (index[axis] < 0 || index[axis] >= data.size(axis))
    invalid("the index {} is out of range: it must be from 0 to {}", index[axis], data.size(axis) - 1);
  return position_of(index, data.shape);
}

void copy_element(const View& source, int64_t from, const View& target, int64_t to) {
  const int64_t size = size_of(source.dtype);
  std::memcpy(target.data + to * size, source.data + from * size, size);
}

void scatter_all(const Scatter& scatter, const Args& args) {
  using enum Function;
  const View& output = args.output();
  const View& updates = args.inputs[2];
  const ScalarFunction& combine =
      definition_of(std::array{kAdd, kAdd, kMultiply, kMax, kMin}.at(static_cast<size_t>(scatter.combine)));
  std::memcpy(output.data, args.inputs[0].data, output.count() * size_of(output.dtype));
  for (int64_t from = 0; from < updates.count(); ++from) {
    const int64_t to = indexed_position(scatter.axis, output, args.inputs[1], from, updates.shape);
    if (scatter.combine == Scatter::Combine::kReplace) {
      copy_element(updates, from, output, to);
    } else if (is_floating(output.dtype)) {
      put(output, to, combine.real(get(output, to), get(updates, from), 0));
    } else {
      put(output, to, combine.integer(get<int64_t>(output, to), get<int64_t>(updates, from), 0));
    }
  }
}

}  // namespace

void add_indexing(KernelRegistry& registry) {
  registry.add<Iota>(kLibrary, [](const Iota&, Value) {
    return for_each_element(
        [](const Args& args, int64_t position) { put(args.output(), position, position); });
  });
  registry.add<Gather>(kLibrary, [](const Gather& gather, Value) {
    return for_each_element([axis = gather.axis](const Args& args, int64_t position) {
      const View& x = args.inputs[0];
      copy_element(x, indexed_position(axis, x, args.inputs[1], position, args.output().shape), args.output(),
                   position);
    });
  });
  registry.add<Scatter>(kLibrary, [](const Scatter& scatter, Value) {
    return all_at_once(std::bind_front(scatter_all, scatter));
  });
}

}  // namespace sampan::reference
