// Rows of a sparse table. The search takes the time, so one kernel serves every dtype.
#include "sampan/primitives/sparse.h"

#include <cstring>

#include "sampan/backends/cpu/kernels.h"

namespace sampan::cpu {
namespace {

class SparseLookupKernel final : public Kernel {
 public:
  explicit SparseLookupKernel(const SparseLookup& lookup) : lookup_(lookup) {}

  Work work(const Args& args) const override {
    constexpr double kCyclesPerId = 200;
    const int64_t ids = args.inputs[2].count();
    return {.rows = ids, .cycles = kCyclesPerId * static_cast<double>(ids)};
  }

  void run(const Args& args, const Tile& tile) const override {
    const View& table = args.inputs[0];
    const std::span<const int64_t> index(args.inputs[1].as<int64_t>(), args.inputs[1].count());
    const int64_t bytes = table.size(1) * size_of(table.dtype);
    for (int64_t i = tile.rows.begin; i < tile.rows.end; ++i) {
      std::byte* const output = args.output().data + i * bytes;
      if (const int64_t row = lookup_.find(index, table.size(0), args.inputs[2].as<int64_t>()[i]); row < 0) {
        std::memset(output, 0, bytes);
      } else {
        std::memcpy(output, table.data + row * bytes, bytes);
      }
    }
  }

 private:
  SparseLookup lookup_;
};

}  // namespace

void add_sparse(KernelRegistry& registry) {
  registry.add<SparseLookup>(kLibrary, [](const SparseLookup& lookup, Value) {
    return std::make_unique<SparseLookupKernel>(lookup);
  });
}

}  // namespace sampan::cpu
