// Attention, one head at a time. Its keys and values are packed once. Then each block of queries goes through
// both products and the softmax while its scores are in cache, so the whole matrix of scores never exists.
#include "sampan/primitives/attention.h"

#include "sampan/backends/cpu/kernels.h"
#include "sampan/backends/cpu/panels.h"

namespace sampan::cpu {
namespace {

// A multiple of every tile's height. With a few hundred keys, the scores of a block fit L1.
constexpr int64_t kBlockRows = 24;

// One matrix of a view.
struct Matrix {
  float* data;
  int64_t row_stride;
  int64_t column_stride;
};

// The bound sizes of an Attention, in the order of AttentionKernel::sizes.
struct Geometry {
  Geometry(const Loops& loops, std::span<const int64_t> sizes, size_t rank)
      : scores(sizes.subspan(2, rank)),
        views(sizes.subspan(2 + rank)),
        queries(scores[rank - 2]),
        keys(loops, sizes[0], scores[rank - 1]),
        values(loops, scores[rank - 1], sizes[1]) {}

  Matrix matrix(size_t view, const View& tensor, int64_t head) const {
    const size_t rank = scores.size();
    const std::span<const int64_t> strides = views.subspan(view * (rank + 1), rank);
    int64_t offset = views[view * (rank + 1) + rank];
    for (size_t axis = rank - 2; axis-- > 0; head /= scores[axis])
      offset += head % scores[axis] * strides[axis];
    return {tensor.as<float>() + offset, strides[rank - 2], strides[rank - 1]};
  }

  std::span<const int64_t> scores;
  std::span<const int64_t> views;  // The strides and the offset of each operand, and then of the result.
  int64_t queries;
  PanelLayout keys;
  PanelLayout values;
};

// The rows of its work are the queries of all heads.
class AttentionKernel final : public Kernel {
 public:
  AttentionKernel(const Loops& loops, Attention attention, Value /*node*/)
      : loops_(loops), attention_(std::move(attention)) {}

  Shape sizes() const override {
    Shape sizes{attention_.depth, attention_.value_depth};
    std::ranges::copy(attention_.scores, std::back_inserter(sizes));
    std::vector<Strided> views = attention_.views;
    const Axes& order = attention_.permutation;
    views.push_back({0, permuted(dense_strides(permuted(attention_.plain_shape(), order)), inverse(order))});
    for (const Strided& view : views) {
      std::ranges::copy(view.strides, std::back_inserter(sizes));
      sizes.push_back(view.offset);
    }
    return sizes;
  }

  Work work(const Args& args) const override {
    constexpr double kSoftmaxCycles = 1.5;
    const auto geometry = std::make_shared<Geometry>(loops_, args.sizes, attention_.scores.size());
    const int64_t rows = args.output().count() / args.output().size(-1);
    const int64_t packed = geometry->keys.size() + geometry->values.size();
    const int64_t keys = geometry->keys.columns();
    const double row_cycles = 2 * static_cast<double>(packed) / loops_.flops_per_cycle() +
                              kSoftmaxCycles * static_cast<double>(keys);
    return {.rows = rows,
            .cycles = static_cast<double>(rows) * row_cycles,
            .row_grain = loops_.tile_rows,
            .scratch = (packed + kBlockRows * keys) * kFloatBytes,
            .setup = geometry};
  }

  void run(const Args& args, const Tile& tile) const override {
    const int64_t queries = args.setup_as<Geometry>().queries;
    for (int64_t head = tile.rows.begin / queries; head * queries < tile.rows.end; ++head)
      attend(args, head,
             Range{tile.rows.begin - head * queries, tile.rows.end - head * queries}.clipped(0, queries));
  }

 private:
  void attend(const Args& args, int64_t head, Range rows) const {
    const auto& geometry = args.setup_as<Geometry>();
    const auto operand = [&](size_t index) { return geometry.matrix(index, args.inputs[index], head); };
    const Matrix queries = operand(0);
    const Matrix keys = operand(1);
    const Matrix values = operand(2);
    const Matrix output = geometry.matrix(args.inputs.size(), args.output(), head);
    const int64_t width = geometry.keys.columns();
    const Range value_columns{0, geometry.values.columns()};

    auto* const packed_keys = reinterpret_cast<float*>(args.scratch);
    float* const packed_values = packed_keys + geometry.keys.size();
    float* const scores = packed_values + geometry.values.size();
    geometry.keys.pack(packed_keys, [keys, scale = attention_.scale](int64_t k, int64_t n) {
      return keys.data[k * keys.row_stride + n * keys.column_stride] * scale;
    });
    geometry.values.pack_rows(packed_values, values.data, values.row_stride, value_columns);

    for (int64_t first = rows.begin; first < rows.end; first += kBlockRows) {
      const Range block{0, std::min(kBlockRows, rows.end - first)};
      geometry.keys.multiply(
          {queries.data + first * queries.row_stride, queries.row_stride, geometry.keys.depth()}, packed_keys,
          {block, {0, width}}, {scores, nullptr, nullptr, &kNoEpilogue}, width);
      const auto apply_terms = [&](size_t begin, size_t end) {
        for (size_t index = begin; index < end; ++index) {
          const Matrix term = operand(3 + index);
          for (int64_t row = 0; row < block.end; ++row) {
            const float* const elements = term.data + (first + row) * term.row_stride;
            if (const std::optional<float> fill = attention_.fills[index]) {
              fill_row(elements, term.column_stride, *fill, scores + row * width, width);
            } else {
              add_row(elements, term.column_stride, scores + row * width, width);
            }
          }
        }
      };
      apply_terms(0, attention_.softmax_after);
      if (width > 0) loops_.softmax(scores, scores, block.end, width, false);
      apply_terms(attention_.softmax_after, attention_.fills.size());
      geometry.values.multiply({scores, width, width}, packed_values, {block, value_columns},
                               {output.data + first * output.row_stride, nullptr, nullptr, &kNoEpilogue},
                               output.row_stride);
    }
  }

  void add_row(const float* terms, int64_t stride, float* sums, int64_t count) const {
    if (stride == 1) return add_(sums, terms, terms, sums, count);
    for (int64_t i = 0; i < count; ++i) sums[i] += terms[i * stride];
  }

  static void fill_row(const float* mask, int64_t stride, float fill, float* scores, int64_t count) {
    for (int64_t i = 0; i < count; ++i) scores[i] = mask[i * stride] != 0 ? fill : scores[i];
  }

  const Loops& loops_;
  const MapLoop add_ = loops_.map(Function::kAdd);
  Attention attention_;
};

}  // namespace

void add_attention(KernelRegistry& registry, const Loops& loops) {
  add_float_kernel<Attention, AttentionKernel>(registry, loops);
}

}  // namespace sampan::cpu
