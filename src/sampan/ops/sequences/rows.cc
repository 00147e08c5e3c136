#include "sampan/ops/sequences/rows.h"

#include <numeric>

#include "sampan/base/error.h"

namespace sampan::sequences {
namespace {

using Sequences = std::span<const Range>;
using Inputs = std::span<const Tensor>;

Value sizes_as_value(Graph& graph, const Shape& sizes) {
  return graph.add_sizes(DType::kInt64, {std::ssize(sizes)}, sizes);
}

// A tensor of indices of a shape that is known. `fill` gets the sequences of a batch, and writes them all.
Value indices(std::string_view name, Value offsets, const Dim& rows, const Shape& shape,
              std::function<void(Sequences, const Tensor& result)> fill) {
  const auto function = [fill = std::move(fill)](const CallArgs& args) {
    const std::span<const int64_t> shape = integers_of(args.inputs[2]);
    const std::vector<Range> sequences = sequences_in(args.inputs[0], integers_of(args.inputs[1])[0]);
    const Tensor result(DType::kInt64, {shape.begin(), shape.end()});
    fill(sequences, result);
    return std::vector{result};
  };
  Graph& graph = offsets.graph();
  return call({name, {{DType::kInt64, shape}}, {}, function},
              {offsets, sizes_as_value(graph, {rows}), sizes_as_value(graph, shape)})[0];
}

// A Selection in the making.
class Picks {
 public:
  void add(Range rows) {
    for (int64_t row = rows.begin; row < rows.end; ++row) rows_.push_back(row);
  }
  void end_sequence() { offsets_.push_back(std::ssize(rows_)); }
  std::vector<Tensor> tensors() const { return {vector_of(rows_), vector_of(offsets_)}; }

 private:
  Ints rows_;
  Ints offsets_{0};
};

// The numbers of rows and of sequences are found, unless they are given.
Selection selection(std::string_view name, std::vector<Value> operands, const std::optional<Dim>& rows,
                    const std::optional<Dim>& sequences, std::function<void(Inputs, Picks&)> pick) {
  Graph& graph = operands[0].graph();
  Shape finds;
  const Dim row_count = rows ? *rows : finds.emplace_back(graph.add_symbol());
  const Dim offset_count = sequences ? *sequences + 1 : finds.emplace_back(graph.add_symbol());
  const auto function = [pick = std::move(pick)](const CallArgs& args) {
    Picks picks;
    pick(args.inputs, picks);
    return picks.tensors();
  };
  const std::vector<Value> results =
      call({name, {{DType::kInt64, {row_count}}, {DType::kInt64, {offset_count}}}, finds, function},
           std::move(operands));
  return {results[0], results[1]};
}

}  // namespace

Value sequence_of_each_row(Value offsets, const Dim& rows) {
  return indices("sequence_of_each_row", offsets, rows, {rows},
                 [](Sequences sequences, const Tensor& result) {
                   for (int64_t number = 0; const Range sequence : sequences)
                     std::fill_n(result.as<int64_t>() + sequence.begin, sequence.size(), number++);
                 });
}

Value reversed_rows(Value offsets, const Dim& rows) {
  return indices("reversed_rows", offsets, rows, {rows}, [](Sequences sequences, const Tensor& result) {
    for (const auto [begin, end] : sequences) {
      for (int64_t row = begin; row < end; ++row) result.as<int64_t>()[row] = begin + end - 1 - row;
    }
  });
}

Value padded_rows(Value offsets, const Dim& rows, const Dim& steps) {
  const auto fill = [](Sequences sequences, const Tensor& result) {
    const int64_t width = result.shape()[1];
    for (auto* next = result.as<int64_t>(); const Range sequence : sequences) {
      if (sequence.size() > width)
        invalid("a sequence of {} rows cannot be padded to {}", sequence.size(), width);
      std::iota(next, next + sequence.size(), sequence.begin);
      next = std::fill_n(next + sequence.size(), width - sequence.size(), sequences.back().end);
    }
  };
  return indices("padded_rows", offsets, rows, {sequence_count(offsets), steps}, fill);
}

Value context_rows(Value offsets, const Dim& rows, const Context& context) {
  constexpr int64_t kFarthest = INT32_MAX;
  if (context.size < 1 || context.size > kFarthest || context.start < -kFarthest || context.start > kFarthest)
    invalid("{} positions from {} on are not a window", context.size, context.start);
  const auto fill = [context](Sequences sequences, const Tensor& result) {
    const int64_t padding = result.shape()[0];
    for (auto* next = result.as<int64_t>(); const Range sequence : sequences) {
      for (int64_t row = sequence.begin; row < sequence.end; ++row) {
        for (int64_t source = row + context.start; source < row + context.start + context.size; ++source) {
          const int64_t beyond = source - (source < sequence.begin ? sequence.begin : sequence.end);
          const bool inside = source >= sequence.begin && source < sequence.end;
          *next++ = inside ? source : context.has_own_padding ? padding + context.before() + beyond : padding;
        }
      }
    }
  };
  return indices("context_rows", offsets, rows, {rows, context.size}, fill);
}

Selection repeated_sequences(Value offsets, const Dim& rows, Value pattern) {
  Graph& graph = offsets.graph();
  graph.unify(sequence_count(offsets), sequence_count(pattern),
              "there are {} things to repeat, and {} counts");
  const auto pick = [](Inputs inputs, Picks& picks) {
    const std::vector<Range> counts = sequences_in(inputs[2], integers_of(inputs[2]).back());
    for (size_t i = 0; const Range sequence : sequences_in(inputs[0], integers_of(inputs[1])[0])) {
      for (int64_t left = counts[i++].size(); left > 0; --left) {
        picks.add(sequence);
        picks.end_sequence();
      }
    }
  };
  return selection("repeated_sequences", {offsets, sizes_as_value(graph, {rows}), pattern}, {}, {}, pick);
}

Selection sliced_sequences(Value offsets, const Dim& rows, Value starts, Value lengths) {
  const auto pick = [](Inputs inputs, Picks& picks) {
    for (size_t i = 0; const Range sequence : sequences_in(inputs[0], integers_of(inputs[1])[0])) {
      const int64_t start = integers_of(inputs[2])[i];
      const int64_t length = integers_of(inputs[3])[i++];
      if (start < 0 || length < 0 || start > sequence.size() - length)
        invalid("{} rows from {} on are not inside a sequence of {}", length, start, sequence.size());
      picks.add({sequence.begin + start, sequence.begin + start + length});
      picks.end_sequence();
    }
  };
  return selection("sliced_sequences", {offsets, sizes_as_value(offsets.graph(), {rows}), starts, lengths},
                   {}, sequence_count(offsets), pick);
}

Selection joined_sequences(std::span<const Value> offsets, const Shape& rows) {
  Graph& graph = offsets[0].graph();
  std::vector<Value> operands{sizes_as_value(graph, rows)};
  for (const Value each : offsets) {
    graph.unify(sequence_count(offsets[0]), sequence_count(each),
                "one input has {} sequences, and another {}");
    operands.push_back(each);
  }
  const auto pick = [](Inputs inputs, Picks& picks) {
    const std::span<const int64_t> counts = integers_of(inputs[0]);
    std::vector<std::vector<Range>> batches(counts.size());
    for (size_t i = 0; i < counts.size(); ++i) batches[i] = sequences_in(inputs[i + 1], counts[i]);
    for (size_t sequence = 0; sequence < batches[0].size(); ++sequence) {
      for (int64_t base = 0; const std::vector<Range>& batch : batches) {
        picks.add({base + batch[sequence].begin, base + batch[sequence].end});
        base += batch.back().end;
      }
      picks.end_sequence();
    }
  };
  return selection("joined_sequences", std::move(operands), std::accumulate(rows.begin(), rows.end(), Dim(0)),
                   sequence_count(offsets[0]), pick);
}

Selection unpadded_sequences(const Batch& batch) {
  const auto pick = [](Inputs inputs, Picks& picks) {
    for (const Range sequence : sequences_in(inputs[0], inputs[1])) {
      picks.add(sequence);
      picks.end_sequence();
    }
  };
  return selection("unpadded_sequences", {batch.rows, batch.extents}, {}, batch.count, pick);
}

Selection sequences_without(Value tokens, Value offsets, Ints unwanted) {
  std::ranges::sort(unwanted);
  const auto pick = [unwanted = std::move(unwanted)](Inputs inputs, Picks& picks) {
    for (const Range sequence : sequences_in(inputs[1], inputs[0].count())) {
      for (int64_t row = sequence.begin; row < sequence.end; ++row) {
        if (!std::ranges::binary_search(unwanted, integers_of(inputs[0])[row])) picks.add({row, row + 1});
      }
      picks.end_sequence();
    }
  };
  return selection("sequences_without", {tokens, offsets}, {}, sequence_count(offsets), pick);
}

Value rescaled_offsets(Value offsets, const Dim& rows, const Dim& width, const Dim& new_width) {
  const auto function = [](const CallArgs& args) {
    const std::span<const int64_t> sizes = integers_of(args.inputs[1]);
    Ints rescaled{0};
    for (const Range sequence : sequences_in(args.inputs[0], sizes[0])) {
      if (sequence.size() * sizes[1] % sizes[2] != 0)
        invalid("a sequence of {} elements does not make rows of {}", sequence.size() * sizes[1], sizes[2]);
      rescaled.push_back(sequence.end * sizes[1] / sizes[2]);
    }
    return std::vector{vector_of(rescaled)};
  };
  return call({"rescaled_offsets", {offsets.type()}, {}, function},
              {offsets, sizes_as_value(offsets.graph(), {rows, width, new_width})})[0];
}

}  // namespace sampan::sequences
