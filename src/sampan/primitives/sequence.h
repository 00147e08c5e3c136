// Primitives over batches of sequences of unequal lengths. A batch is packed, as rows that int64 offsets cut
// into sequences, or padded to one number of steps, with a length for each sequence.
#pragma once

#include "sampan/base/integers.h"
#include "sampan/ir/graph.h"

namespace sampan {

// Each throws unless the sequences fit: offsets ascend from 0 to `rows`, and no length is over `steps`.
void check_offsets(std::span<const int64_t> offsets, int64_t rows);
void check_lengths(std::span<const int64_t> lengths, int64_t steps);

// One row for each sequence, of operands (rows, offsets). The first is a matrix.
struct SequencePool {
  static constexpr std::string_view kName = "sequence_pool";
  enum class Kind : uint8_t { kSum, kMean, kRoot, kMax, kFirst, kLast };
  Kind kind;
  double padding = 0;  // The result for an empty sequence.

  // The rows of a sequence that count, and the factor on their sum: kRoot divides by the root of the length.
  Range counted(Range sequence) const;
  double factor(int64_t length) const;

  Type type(Graph& graph, Operands operands) const;
  bool operator==(const SequencePool&) const = default;
};

// Runs a cell along each sequence. The gates' terms in the cell's input need no order, so they come ready for
// all steps; this adds h·weights + bias, where h is the hidden state of the step before.
//
// Several directions, each the reverse of the one before, lie side by side in the inputs and the results.
// Results past the end of a padded sequence are zero.
struct Recurrent {
  static constexpr std::string_view kName = "recurrent";

  // With their gates in order. c is the candidate, and an LSTM's memory is m.
  enum class Cell : uint8_t {
    kPlain,          // (c):           h = c
    kLstm,           // (c, i, f, o):  m = i·c + f·m,  h = o·activation(m)
    kGru,            // (u, r, c):     h mixes h and c by u. r scales c's term in h, with its bias.
    kGruResetFirst,  // (u, r, c):     r scales h itself, before c's weights.
  };
  enum class Activation : uint8_t { kIdentity, kSigmoid, kTanh, kRelu };

  enum Operand : uint8_t {
    kInputs,   // [rows, directions·gates·units] or, padded, [steps, sequences, directions·gates·units]
    kExtents,  // The offsets, or the lengths.
    kWeights,  // [directions, width, gates·units]
    kBias,     // [directions, gates·units]
    kHidden,   // [directions, sequences, width], at the start.
    kMemory,   // [directions, sequences, units]. This and the next two are an LSTM's.
    // Optional: [directions, 3·units]. i and f see the old memory through these, and o the new.
    kPeepholes,
    // Optional: [directions, units, width], which h passes through. Without it, width and units are equal.
    kProjection,
  };
  // The last two are an LSTM's.
  enum Output : uint8_t { kAllHidden, kLastHidden, kAllMemory, kLastMemory };

  Cell cell;
  bool reversed = false;  // The first direction.
  Activation gate = Activation::kSigmoid;
  Activation candidate = Activation::kTanh;
  Activation memory = Activation::kTanh;
  bool update_keeps = true;  // h = u·h + (1 - u)·c. Otherwise h and c change places.
  Activation projection = Activation::kIdentity;
  double memory_bound = 0;  // Each clamps from both sides, if it is positive.
  double projection_bound = 0;

  int64_t gates() const { return cell == Cell::kPlain ? 1 : cell == Cell::kLstm ? 4 : 3; }
  bool runs_backwards(int64_t direction) const { return reversed != (direction % 2 == 1); }

  Type type(Graph& graph, Operands operands) const;
  Dim flops(Value result) const;
  std::string describe() const;
  bool operator==(const Recurrent&) const = default;
};

// Where the steps of each sequence lie among the rows of a Recurrent's inputs and results.
class Steps {
 public:
  // Throws if the extents do not fit.
  Steps(std::span<const int64_t> inputs_shape, std::span<const int64_t> extents);

  int64_t length(int64_t sequence) const {
    return padded_ ? extents_[sequence] : extents_[sequence + 1] - extents_[sequence];
  }
  // With the padding.
  int64_t extent(int64_t sequence) const { return padded_ ? steps_ : length(sequence); }
  int64_t row(int64_t sequence, int64_t position) const {
    return padded_ ? position * std::ssize(extents_) + sequence : extents_[sequence] + position;
  }
  // The row that a direction takes at its `step`th turn.
  int64_t row_at(int64_t sequence, int64_t step, bool backwards) const {
    return row(sequence, backwards ? length(sequence) - 1 - step : step);
  }

 private:
  bool padded_;
  int64_t steps_;
  std::span<const int64_t> extents_;
};

}  // namespace sampan
