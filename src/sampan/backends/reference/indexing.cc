#include "sampan/primitives/indexing.h"

#include <cstring>

#include "sampan/backends/reference/support.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/ordering.h"

namespace sampan::reference {
namespace {

// The position in `data` that the indices give for `position` in something of `shape`.
int64_t indexed_position(int axis, bool wraps, const View& data, const View& indices, int64_t position,
                         std::span<const int64_t> shape) {
  Index index = index_of(position, shape);
  index[axis] =
      checked_index(get<int64_t>(indices, position_of(index, indices.shape)), data.size(axis), wraps);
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
    const int64_t to =
        indexed_position(scatter.axis, scatter.wraps, output, args.inputs[1], from, updates.shape);
    if (scatter.combine == Scatter::Combine::kReplace) {
      copy_element(updates, from, output, to);
    } else if (is_floating(output.dtype)) {
      put(output, to, combine.real(get(output, to), get(updates, from), 0));
    } else {
      put(output, to, combine.integer(get<int64_t>(output, to), get<int64_t>(updates, from), 0));
    }
  }
}

void flatten_point(bool wraps, const Args& args, int64_t point) {
  const std::span box(args.inputs[1].as<int64_t>(), args.inputs[1].count());
  int64_t from = point * std::ssize(box);
  int64_t position = 0;
  for (const int64_t size : box)
    position = position * size + checked_index(get<int64_t>(args.inputs[0], from++), size, wraps);
  put(args.output(), point, position);
}

template <class Number>
void find_extreme(const ArgReduce& reduce, const Args& args, int64_t position) {
  const View& x = args.inputs[0];
  Index index = index_of(position, args.output().shape);
  auto best = worst_value<Number>(reduce.largest);
  int64_t found = 0;
  for (int64_t& i = index[reduce.axis]; i < x.size(reduce.axis); ++i) {
    const auto value = get<Number>(x, position_of(index, x.shape));
    if (reduce.largest ? value > best : value < best) {
      best = value;
      found = i;
    }
  }
  put(args.output(), position, found);
}

template <class Number>
void sort_all(const ArgSort& sort, const Args& args) {
  const View& x = args.inputs[0];
  const View& output = args.output();
  std::vector<SortItem> items(x.size(sort.axis));
  for (int64_t position = 0; position < output.count(); ++position) {
    Index index = index_of(position, output.shape);
    int64_t& i = index[sort.axis];
    if (i > 0) continue;
    for (; i < std::ssize(items); ++i)
      items[i] = {sort_key(get<Number>(x, position_of(index, x.shape)), sort.descending), i};
    arrange(items, output.size(sort.axis), sort.method);
    for (i = 0; i < output.size(sort.axis); ++i)
      put(output, position_of(index, output.shape), items[i].index);
  }
}

}  // namespace

void add_indexing(KernelRegistry& registry) {
  registry.add<Iota>(kLibrary, [](const Iota& iota, Value) {
    const auto body = [](const Args& args, int64_t position) {
      put(args.output(), position, args.sizes[0] + position * args.sizes[1]);
    };
    return for_each_element(body, {iota.start, iota.step});
  });
  registry.add<Gather>(kLibrary, [](const Gather& gather, Value) {
    return for_each_element([gather](const Args& args, int64_t to) {
      const View& x = args.inputs[0];
      const int64_t from =
          indexed_position(gather.axis, gather.wraps, x, args.inputs[1], to, args.output().shape);
      copy_element(x, from, args.output(), to);
    });
  });
  registry.add<Scatter>(kLibrary, [](const Scatter& scatter, Value) {
    return all_at_once(std::bind_front(scatter_all, scatter));
  });
  registry.add<FlatIndex>(kLibrary, [](const FlatIndex& flat, Value) {
    return for_each_element(std::bind_front(flatten_point, flat.wraps));
  });
  registry.add<ArgReduce>(kLibrary, [](const ArgReduce& reduce, Value node) {
    return computed_as(node.operand(0).dtype(), [&]<class Number>(Number) {
      return for_each_element(std::bind_front(find_extreme<Number>, reduce));
    });
  });
  registry.add<ArgSort>(kLibrary, [](const ArgSort& sort, Value node) {
    return computed_as(node.operand(0).dtype(), [&]<class Number>(Number) {
      return all_at_once(std::bind_front(sort_all<Number>, sort));
    });
  });
}

}  // namespace sampan::reference
