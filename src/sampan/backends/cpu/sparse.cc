// Lookups in embedding tables. Finding and fetching the rows takes the time, and they are short.
#include "sampan/primitives/sparse.h"

#include <cstring>

#include "sampan/backends/cpu/kernels.h"
#include "sampan/base/error.h"
#include "sampan/primitives/indexing.h"
#include "sampan/runtime/integer_view.h"

namespace sampan::cpu {
namespace {

constexpr double kCyclesPerId = 100;

class SparseLookupKernel final : public Kernel {
 public:
  explicit SparseLookupKernel(const SparseLookup& lookup) : lookup_(lookup) {}

  Work work(const Args& args) const override {
    const int64_t ids = args.inputs[2].count();
    return {.rows = ids, .cycles = kCyclesPerId * static_cast<double>(ids)};
  }

  void run(const Args& args, const Tile& tile) const override {
    const View& table = args.inputs[0];
    const std::span<const int64_t> index = integers_of(args.inputs[1]);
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

// The rows of its work are the slots.
class PooledSlotsKernel final : public Kernel {
 public:
  PooledSlotsKernel(const Loops& loops, const PooledSlots& fused, Value /*node*/)
      : slots_(fused.slots), add_(loops.map(Function::kAdd)) {}

  Work work(const Args& args) const override {
    int64_t ids = 0;
    for_each_slot(args, [&](int64_t /*slot*/, std::span<const View> operands, int64_t /*column*/) {
      ids += operands[1].count();
    });
    return {.rows = std::ssize(slots_), .cycles = kCyclesPerId * static_cast<double>(ids)};
  }

  void run(const Args& args, const Tile& tile) const override {
    for_each_slot(args, [&](int64_t slot, std::span<const View> operands, int64_t column) {
      if (slot < tile.rows.begin || slot >= tile.rows.end) return;
      try {
        pool(slots_[slot], operands, args.output().as<float>() + column, args.output().size(1));
      } catch (const Error& error) {
        throw error.within(slots_[slot].label);
      }
    });
  }

 private:
  template <class Action>
  void for_each_slot(const Args& args, Action action) const {
    std::span<const View> operands = args.inputs;
    for (int64_t slot = 0, column = 0; slot < std::ssize(slots_); ++slot) {
      action(slot, operands, column);
      column += operands[0].size(1);
      operands = operands.subspan(slots_[slot].operand_count());
    }
  }

  void pool(const PooledSlots::Slot& slot, std::span<const View> operands, float* output,
            int64_t stride) const {
    const View& table = operands[0];
    const int64_t width = table.size(1);
    const std::span<const int64_t> ids = integers_of(operands[1]);
    const std::span<const int64_t> offsets = integers_of(operands[2]);
    const std::span<const int64_t> index =
        slot.sparse ? integers_of(operands[3]) : std::span<const int64_t>();
    check_offsets(offsets, std::ssize(ids));
    for (size_t sequence = 0; sequence + 1 < offsets.size(); ++sequence, output += stride) {
      const Range own = slot.pool.counted({offsets[sequence], offsets[sequence + 1]});
      std::fill_n(output, width, own.empty() ? static_cast<float>(slot.pool.padding) : 0);
      for (const int64_t id : ids.subspan(own.begin, own.size())) {
        const int64_t row = slot.sparse ? slot.sparse->find(index, table.size(0), id)
                                        : checked_index(id, table.size(0), false);
        if (row >= 0) add_(output, table.as<float>() + row * width, output, output, width);
      }
      if (const auto factor = static_cast<float>(slot.pool.factor(own.size())); factor < 1)
        std::transform(output, output + width, output, [factor](float sum) { return sum * factor; });
    }
  }

  std::vector<PooledSlots::Slot> slots_;
  MapLoop add_;
};

}  // namespace

void add_sparse(KernelRegistry& registry, const Loops& loops) {
  add_float_kernel<PooledSlots, PooledSlotsKernel>(registry, loops);
  registry.add<SparseLookup>(kLibrary, [](const SparseLookup& lookup, Value) {
    return std::make_unique<SparseLookupKernel>(lookup);
  });
}

}  // namespace sampan::cpu
