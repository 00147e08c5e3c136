#include "sampan/primitives/sparse.h"

#include "sampan/backends/reference/support.h"
#include "sampan/runtime/integer_view.h"

namespace sampan::reference {

void add_sparse(KernelRegistry& registry) {
  registry.add<SparseLookup>(kLibrary, [](const SparseLookup& lookup, Value) {
    return for_each_element([lookup](const Args& args, int64_t position) {
      const View& table = args.inputs[0];
      const int64_t width = table.size(1);
      const int64_t row = lookup.find(integers_of(args.inputs[1]), table.size(0),
                                      get<int64_t>(args.inputs[2], position / width));
      put(args.output(), position, row < 0 ? 0 : get(table, row * width + position % width));
    });
  });
}

}  // namespace sampan::reference
