#include <cmath>

#include "sampan/backends/reference/support.h"
#include "sampan/primitives/sequence.h"
#include "sampan/runtime/integer_view.h"

namespace sampan::reference {
namespace {

using Numbers = std::vector<double>;
using Activation = Recurrent::Activation;

void pool_sequences(const SequencePool& pool, const Args& args) {
  const View& x = args.inputs[0];
  const std::span<const int64_t> offsets = integers_of(args.inputs[1]);
  check_offsets(offsets, x.size(0));
  const int64_t width = x.size(1);
  for (int64_t position = 0; position < args.output().count(); ++position) {
    const Range rows = pool.counted({offsets[position / width], offsets[position / width + 1]});
    double total = 0;
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const double element = get(x, row * width + position % width);
      if (pool.kind != SequencePool::Kind::kMax) {
        total += element;
      } else if (row == rows.begin || element > total || std::isnan(element)) {
        total = element;
      }
    }
    put(args.output(), position, rows.empty() ? pool.padding : total * pool.factor(rows.size()));
  }
}

double activated(Activation activation, double x) {
  switch (activation) {
    case Activation::kSigmoid: return 1 / (1 + std::exp(-x));
    case Activation::kTanh: return std::tanh(x);
    case Activation::kRelu: return std::max(x, 0.0);
    case Activation::kIdentity: break;
  }
  return x;
}

double bounded(double x, double bound) { return bound > 0 ? std::clamp(x, -bound, bound) : x; }

// Part `index` of a tensor that is cut into runs of `count`.
Numbers read_run(const View& view, int64_t index, int64_t count) {
  Numbers run(count);
  for (int64_t i = 0; i < count; ++i) run[i] = get(view, index * count + i);
  return run;
}

void write_run(const View& view, int64_t index, const Numbers& run) {
  for (int64_t i = 0; i < std::ssize(run); ++i) put(view, index * std::ssize(run) + i, run[i]);
}

// One sequence, in one direction.
class Recurrence {
 public:
  Recurrence(const Recurrent& form, const Args& args, int64_t direction, int64_t sequence)
      : form_(form),
        args_(args),
        direction_(direction),
        sequence_(sequence),
        units_(operand(Recurrent::kWeights).size(2) / form.gates()) {
    hidden_ = read_run(operand(Recurrent::kHidden), state_index(), operand(Recurrent::kHidden).size(2));
    if (is_lstm()) memory_ = read_run(operand(Recurrent::kMemory), state_index(), units_);
  }

  void run(const Steps& steps) {
    for (int64_t step = 0; step < steps.length(sequence_); ++step) {
      const int64_t row = steps.row_at(sequence_, step, form_.runs_backwards(direction_));
      advance(read_run(operand(Recurrent::kInputs), index_in(row), form_.gates() * units_));
      write(Recurrent::kAllHidden, Recurrent::kAllMemory, index_in(row));
    }
    write(Recurrent::kLastHidden, Recurrent::kLastMemory, state_index());
    std::ranges::fill(hidden_, 0);
    std::ranges::fill(memory_, 0);
    for (int64_t position = steps.length(sequence_); position < steps.extent(sequence_); ++position)
      write(Recurrent::kAllHidden, Recurrent::kAllMemory, index_in(steps.row(sequence_, position)));
  }

 private:
  const View& operand(Recurrent::Operand index) const { return args_.inputs[index]; }
  bool has(Recurrent::Operand index) const { return index < args_.inputs.size(); }
  bool is_lstm() const { return form_.cell == Recurrent::Cell::kLstm; }
  int64_t state_index() const { return direction_ * operand(Recurrent::kHidden).size(1) + sequence_; }
  int64_t index_in(int64_t row) const { return row * operand(Recurrent::kWeights).size(0) + direction_; }

  void write(Recurrent::Output hidden, Recurrent::Output memory, int64_t index) const {
    write_run(args_.outputs[hidden], index, hidden_);
    if (is_lstm()) write_run(args_.outputs[memory], index, memory_);
  }

  // x·matrix + sums, with this direction's matrix.
  Numbers product(const Numbers& x, const View& matrices, Numbers sums) const {
    for (int64_t k = 0; k < std::ssize(x); ++k) {
      const int64_t row = (direction_ * std::ssize(x) + k) * std::ssize(sums);
      for (int64_t n = 0; n < std::ssize(sums); ++n) sums[n] += x[k] * get(matrices, row + n);
    }
    return sums;
  }

  Numbers terms_in(const Numbers& hidden) const {
    return product(hidden, operand(Recurrent::kWeights),
                   read_run(operand(Recurrent::kBias), direction_, form_.gates() * units_));
  }

  void advance(const Numbers& input) {
    const Numbers terms = terms_in(hidden_);
    if (is_lstm()) return advance_lstm(input, terms);
    if (form_.cell != Recurrent::Cell::kPlain) return advance_gru(input, terms);
    for (int64_t i = 0; i < units_; ++i) hidden_[i] = activated(form_.candidate, input[i] + terms[i]);
  }

  void advance_lstm(const Numbers& input, const Numbers& terms) {
    Numbers output(units_);
    for (int64_t i = 0; i < units_; ++i) {
      const auto gate = [&](int64_t index) {
        double sum = input[index * units_ + i] + terms[index * units_ + i];
        if (has(Recurrent::kPeepholes))
          sum += memory_[i] * get(operand(Recurrent::kPeepholes), (direction_ * 3 + index - 1) * units_ + i);
        return activated(form_.gate, sum);
      };
      const double candidate = activated(form_.candidate, input[i] + terms[i]);
      memory_[i] = bounded(gate(1) * candidate + gate(2) * memory_[i], form_.memory_bound);
      output[i] = gate(3) * activated(form_.memory, memory_[i]);
    }
    if (has(Recurrent::kProjection)) {
      output = product(output, operand(Recurrent::kProjection), Numbers(hidden_.size()));
      for (double& x : output) x = bounded(activated(form_.projection, x), form_.projection_bound);
    }
    hidden_ = std::move(output);
  }

  void advance_gru(const Numbers& input, const Numbers& terms) {
    const auto gate = [&](int64_t at) { return activated(form_.gate, input[at] + terms[at]); };
    const bool resets_first = form_.cell == Recurrent::Cell::kGruResetFirst;
    Numbers reset = hidden_;
    for (int64_t i = 0; i < units_; ++i) reset[i] *= gate(units_ + i);
    const Numbers reset_terms = resets_first ? terms_in(reset) : Numbers();
    for (int64_t i = 0; i < units_; ++i) {
      const int64_t at = 2 * units_ + i;
      const double term = resets_first ? reset_terms[at] : gate(units_ + i) * terms[at];
      const double kept = form_.update_keeps ? gate(i) : 1 - gate(i);
      hidden_[i] = kept * hidden_[i] + (1 - kept) * activated(form_.candidate, input[at] + term);
    }
  }

  const Recurrent& form_;
  const Args& args_;
  int64_t direction_;
  int64_t sequence_;
  int64_t units_;
  Numbers hidden_;
  Numbers memory_;
};

void run_cells(const Recurrent& form, const Args& args) {
  const Steps steps(args.inputs[Recurrent::kInputs].shape, integers_of(args.inputs[Recurrent::kExtents]));
  const View& start = args.inputs[Recurrent::kHidden];
  for (int64_t direction = 0; direction < start.size(0); ++direction) {
    for (int64_t sequence = 0; sequence < start.size(1); ++sequence)
      Recurrence(form, args, direction, sequence).run(steps);
  }
}

}  // namespace

void add_sequences(KernelRegistry& registry) {
  registry.add<SequencePool>(kLibrary, [](const SequencePool& pool, Value) {
    return all_at_once(std::bind_front(pool_sequences, pool));
  });
  registry.add<Recurrent>(
      kLibrary, [](const Recurrent& form, Value) { return all_at_once(std::bind_front(run_cells, form)); });
}

}  // namespace sampan::reference
