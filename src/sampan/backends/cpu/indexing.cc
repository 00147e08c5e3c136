// Gather and scatter move blocks: whatever lies along the trailing axes over which the indices broadcast. A
// block is a whole row for an embedding, and one element for take_along_axis.
#include "sampan/primitives/indexing.h"

#include <algorithm>

#include "sampan/backends/cpu/copying.h"
#include "sampan/backends/cpu/strides.h"

namespace sampan::cpu {
namespace {

constexpr double kCyclesPerIndex = 2;

class IndexReader {
 public:
  explicit IndexReader(const View& indices) : data_(indices.data), wide_(indices.dtype == DType::kInt64) {}

  int64_t operator[](int64_t position) const {
    return wide_ ? reinterpret_cast<const int64_t*>(data_)[position]
                 : reinterpret_cast<const int32_t*>(data_)[position];
  }

 private:
  const std::byte* data_;
  bool wide_;
};

// The blocks of a dense tensor (a gather's result, or a scatter's updates), and where each has its index and
// its place in the indexed data.
class Blocks {
 public:
  Blocks(const View& dense, const View& data, const View& indices, int axis, bool wraps)
      : size_(data.size(axis)), wraps_(wraps) {
    int rank = dense.rank();
    while (rank > axis + 1 && indices.size(rank - 1) == 1) --rank;
    const int64_t element = size_of(data.dtype);
    bytes_ = element_count(dense.shape.subspan(rank)) * element;
    count_ = element_count(dense.shape.first(rank));

    Ints data_strides = Strides::of_dense(data.shape);
    const Ints index_strides = Strides::of_dense(indices.shape);
    stride_ = std::exchange(data_strides[axis], 0) * element;
    for (int i = rank - 1; i >= 0; --i)
      add_axis({dense.size(i), data_strides[i] * element, index_strides[i]});
    if (axes_.empty()) axes_.push_back({1, 0, 0});
  }

  int64_t count() const { return count_; }
  int64_t bytes() const { return bytes_; }
  double cycles() const {
    constexpr double kBytesPerCycle = 16;
    return static_cast<double>(count_) * (kCyclesPerIndex + static_cast<double>(bytes_) / kBytesPerCycle);
  }

  // Calls `action(block, its offset in the data in bytes)` in order.
  template <class Action>
  void for_each(Range blocks, const IndexReader indices, Action action) const {
    // Copies, which the compiler knows that `action` does not write.
    const Axis inner = axes_[0];
    const int64_t size = size_;
    const int64_t stride = stride_;
    const bool wraps = wraps_;
    for (int64_t block = blocks.begin; block < blocks.end;) {
      int64_t offset = 0;
      int64_t index = 0;
      int64_t rest = block;
      for (const Axis& axis : axes_) {
        offset += rest % axis.size * axis.data_stride;
        index += rest % axis.size * axis.index_stride;
        rest /= axis.size;
      }
      const int64_t end = std::min(blocks.end, round_up(block + 1, inner.size));
      for (; block < end; ++block, offset += inner.data_stride, index += inner.index_stride)
        action(block, offset + checked_index(indices[index], size, wraps) * stride);
    }
  }

 private:
  struct Axis {
    int64_t size;
    int64_t data_stride;  // In bytes.
    int64_t index_stride;
  };

  void add_axis(const Axis& axis) {
    if (axis.size == 1) return;
    if (!axes_.empty() && axis.data_stride == axes_.back().size * axes_.back().data_stride &&
        axis.index_stride == axes_.back().size * axes_.back().index_stride) {
      axes_.back().size *= axis.size;
    } else {
      axes_.push_back(axis);
    }
  }

  std::vector<Axis> axes_;  // Innermost first.
  int64_t size_;            // Of the indexed axis,
  int64_t stride_;          // in bytes.
  int64_t bytes_;
  int64_t count_;
  bool wraps_;
};

// The rows of the work are the blocks.
class GatherKernel final : public Kernel {
 public:
  explicit GatherKernel(const Gather& gather) : gather_(gather) {}

  Work work(const Args& args) const override {
    const auto blocks =
        std::make_shared<Blocks>(args.output(), args.inputs[0], args.inputs[1], gather_.axis, gather_.wraps);
    return {.rows = blocks->count(), .cycles = blocks->cycles(), .setup = blocks};
  }

  void run(const Args& args, const Tile& tile) const override {
    const auto& blocks = args.setup_as<Blocks>();
    const std::byte* const input = args.inputs[0].data;
    std::byte* const output = args.output().data;
    for_width(blocks.bytes(), [&]<class Width>(Width) {
      blocks.for_each(tile.rows, IndexReader(args.inputs[1]),
                      [input, output, any = blocks.bytes()](int64_t block, int64_t offset) {
                        const int64_t bytes = Width::value > 0 ? Width::value : any;
                        std::memcpy(output + block * bytes, input + offset, bytes);
                      });
    });
  }

 private:
  Gather gather_;
};

using CombineLoop = void (*)(std::byte* target, const std::byte* update, int64_t bytes);

template <int64_t kBytes>
void replace_block(std::byte* target, const std::byte* update, int64_t bytes) {
  std::memcpy(target, update, kBytes > 0 ? kBytes : bytes);
}

template <class T>
void add_block(std::byte* target, const std::byte* update, int64_t bytes) {
  for (size_t i = 0; i < bytes / sizeof(T); ++i)
    reinterpret_cast<T*>(target)[i] += reinterpret_cast<const T*>(update)[i];
}

// Integers are added without sign, so that they wrap.
CombineLoop adding_loop(DType dtype) {
  switch (dtype) {
    case DType::kFloat32: return add_block<float>;
    case DType::kFloat64: return add_block<double>;
    case DType::kInt32: return add_block<uint32_t>;
    case DType::kInt64: return add_block<uint64_t>;
    default: return nullptr;
  }
}

// A tile owns a part of the result, and applies in order the updates that land there. Its rows lie outside
// the axis and its columns along it; only large blocks are worth reading each index once for each tile.
class ScatterKernel final : public Kernel {
 public:
  explicit ScatterKernel(const Scatter& scatter) : scatter_(scatter) {}

  Work work(const Args& args) const override {
    constexpr int64_t kLargeBlock = 256;
    const View& output = args.output();
    const auto blocks =
        std::make_shared<Blocks>(args.inputs[2], output, args.inputs[1], scatter_.axis, scatter_.wraps);
    return {.rows = element_count(output.shape.first(scatter_.axis)),
            .columns = output.size(scatter_.axis),
            .cycles = traffic_cycles(args) + blocks->cycles(),
            .column_grain = blocks->bytes() >= kLargeBlock ? 1 : output.size(scatter_.axis),
            .setup = blocks};
  }

  void run(const Args& args, const Tile& tile) const override {
    const auto& blocks = args.setup_as<Blocks>();
    const View& output = args.output();
    const int64_t size = output.size(scatter_.axis);
    const int64_t column_bytes =
        element_count(output.shape.subspan(scatter_.axis + 1)) * size_of(output.dtype);
    const int64_t blocks_per_row = blocks.count() / element_count(output.shape.first(scatter_.axis));
    const CombineLoop combine =
        scatter_.combine == Scatter::Combine::kAdd
            ? adding_loop(output.dtype)
            : for_width(blocks.bytes(), [](auto width) { return &replace_block<width()>; });
    for (int64_t row = tile.rows.begin; row < tile.rows.end; ++row) {
      const Range owned{(row * size + tile.columns.begin) * column_bytes,
                        (row * size + tile.columns.end) * column_bytes};
      std::memcpy(output.data + owned.begin, args.inputs[0].data + owned.begin, owned.size());
      blocks.for_each({row * blocks_per_row, (row + 1) * blocks_per_row}, IndexReader(args.inputs[1]),
                      [&](int64_t block, int64_t offset) {
                        if (offset < owned.begin || offset >= owned.end) return;
                        combine(output.data + offset, args.inputs[2].data + block * blocks.bytes(),
                                blocks.bytes());
                      });
    }
  }

 private:
  Scatter scatter_;
};

class IotaKernel final : public Kernel {
 public:
  explicit IotaKernel(const Iota& iota) : sizes_{iota.start, iota.step} {}

  Shape sizes() const override { return sizes_; }
  Work work(const Args& args) const override {
    return {.rows = args.output().count(), .cycles = static_cast<double>(args.output().count())};
  }

  void run(const Args& args, const Tile& tile) const override {
    auto* const output = args.output().as<int64_t>();
    const int64_t start = args.sizes[0];
    const int64_t step = args.sizes[1];
    for (int64_t i = tile.rows.begin, end = tile.rows.end; i < end; ++i) output[i] = start + i * step;
  }

 private:
  Shape sizes_;
};

class FlatIndexKernel final : public Kernel {
 public:
  explicit FlatIndexKernel(const FlatIndex& flat) : wraps_(flat.wraps) {}

  Work work(const Args& args) const override {
    return {.rows = args.output().count(),
            .cycles = kCyclesPerIndex * static_cast<double>(args.inputs[0].count())};
  }

  void run(const Args& args, const Tile& tile) const override {
    const IndexReader coordinates(args.inputs[0]);
    const std::span box(args.inputs[1].as<int64_t>(), args.inputs[1].count());
    int64_t next = tile.rows.begin * std::ssize(box);
    for (int64_t point = tile.rows.begin; point < tile.rows.end; ++point) {
      int64_t position = 0;
      for (const int64_t size : box)
        position = position * size + checked_index(coordinates[next++], size, wraps_);
      args.output().as<int64_t>()[point] = position;
    }
  }

 private:
  bool wraps_;
};

}  // namespace

void add_indexing(KernelRegistry& registry) {
  registry.add<Iota>(kLibrary, [](const Iota& p, Value) { return std::make_unique<IotaKernel>(p); });
  registry.add<FlatIndex>(kLibrary,
                          [](const FlatIndex& p, Value) { return std::make_unique<FlatIndexKernel>(p); });
  registry.add<Gather>(kLibrary, [](const Gather& p, Value) { return std::make_unique<GatherKernel>(p); });
  registry.add<Scatter>(kLibrary, [](const Scatter& p, Value node) {
    const bool covered = p.combine == Scatter::Combine::kReplace ||
                         (p.combine == Scatter::Combine::kAdd && adding_loop(node.dtype()) != nullptr);
    return covered ? std::make_unique<ScatterKernel>(p) : nullptr;
  });
}

}  // namespace sampan::cpu
