// Pooling and recurrence over sequences. Both are cut between sequences, and a recurrence between directions
// too, so that a tile runs from its first step to its last without waiting for another.
#include <numeric>

#include "sampan/backends/cpu/layer_kernel.h"
#include "sampan/primitives/sequence.h"
#include "sampan/runtime/integer_view.h"

namespace sampan::cpu {
namespace {

class PoolKernel final : public Kernel {
 public:
  PoolKernel(const Loops& loops, const SequencePool& pool, Value /*node*/) : loops_(loops), pool_(pool) {}

  Work work(const Args& args) const override {
    return {.rows = args.output().size(0), .cycles = traffic_cycles(args)};
  }

  void run(const Args& args, const Tile& tile) const override {
    const std::span<const int64_t> offsets = integers_of(args.inputs[1]);
    check_offsets(offsets, args.inputs[0].size(0));
    const float* const input = args.inputs[0].as<float>();
    const int64_t width = args.output().size(1);
    const Reduction reduction = pool_.kind == SequencePool::Kind::kMax ? Reduction::kMax : Reduction::kSum;
    for (int64_t sequence = tile.rows.begin; sequence < tile.rows.end; ++sequence) {
      float* const output = args.output().as<float>() + sequence * width;
      const Range rows = pool_.counted({offsets[sequence], offsets[sequence + 1]});
      if (rows.empty()) {
        std::fill_n(output, width, static_cast<float>(pool_.padding));
      } else {
        loops_.reduce_box(reduction, {{&input, 1}, rows, width}, {0, width},
                          static_cast<float>(pool_.factor(rows.size())), output);
      }
    }
  }

 private:
  const Loops& loops_;
  SequencePool pool_;
};

const float* elements_of(Value constant) { return constant.as<Constant>()->tensor.as<float>(); }

// Some columns of one direction's hidden weights, and their bias.
class GateWeights {
 public:
  GateWeights(const Loops& loops, Value node, int64_t direction, Range columns)
      : first_(columns.begin),
        stride_(node.operand(Recurrent::kWeights).size(2).offset()),
        panels_(loops, node.operand(Recurrent::kWeights).size(1).offset(), columns.size()),
        packed_(panels_.size()),
        bias_(panels_.padded_columns()) {
    const float* matrix =
        elements_of(node.operand(Recurrent::kWeights)) + direction * panels_.depth() * stride_;
    panels_.pack(packed_.data(), [&](int64_t k, int64_t n) { return matrix[k * stride_ + first_ + n]; });
    std::copy_n(elements_of(node.operand(Recurrent::kBias)) + direction * stride_ + first_, columns.size(),
                bias_.data());
  }

  // Writes its columns of the first `count` rows of `gates`.
  void multiply(const float* hidden, int64_t count, float* gates) const {
    panels_.multiply({hidden, panels_.depth(), panels_.depth()}, packed_.data(),
                     {{0, count}, {0, panels_.columns()}},
                     {gates + first_, nullptr, bias_.data(), &kNoEpilogue}, stride_);
  }

 private:
  int64_t first_;
  int64_t stride_;
  PanelLayout panels_;
  Floats packed_;
  std::vector<float> bias_;
};

// Sequences advance in groups, so that one pass over the weights serves many. They are sorted longest first,
// which leaves those that still run as the first rows of the group's state.
class RecurrentKernel final : public Kernel {
 public:
  RecurrentKernel(const Loops& loops, const Recurrent& form, Value node)
      : loops_(loops),
        form_(form),
        directions_(node.operand(Recurrent::kWeights).size(0).offset()),
        units_(node.operand(Recurrent::kWeights).size(1).offset()),
        columns_(units_ * form.gates()),
        zeros_(columns_),
        add_(loops.map(Function::kAdd)),
        subtract_(loops.map(Function::kSubtract)),
        multiply_(loops.map(Function::kMultiply)),
        activations_{add_, loops.map(Function::kSigmoid), loops.map(Function::kTanh),
                     loops.map(Function::kMax)} {
    const int64_t cut = resets_first() ? 2 * units_ : columns_;
    for (int64_t direction = 0; direction < directions_; ++direction) {
      weights_.emplace_back(loops, node, direction, Range{0, cut});
      if (resets_first()) candidate_weights_.emplace_back(loops, node, direction, Range{cut, columns_});
    }
  }

  std::string name() const override { return form_.describe(); }

  Work work(const Args& args) const override {
    constexpr double kCyclesPerGate = 2;
    const int64_t sequences = args.inputs[Recurrent::kHidden].size(1);
    // A few rows are as slow as a whole tile of them, since reading the weights is what takes the time.
    const double slowdown = sequences < loops_.tile_rows ? 2 : 1;
    const double per_gate =
        kCyclesPerGate + slowdown * 2 * static_cast<double>(units_) / loops_.flops_per_cycle();
    return {.rows = directions_ * sequences,
            .cycles = per_gate * static_cast<double>(args.inputs[Recurrent::kInputs].count()),
            .scratch = group_bytes() + sequences * int64_t{sizeof(int64_t)},
            .weight_bytes = directions_ * units_ * columns_ * kFloatBytes};
  }

  void run(const Args& args, const Tile& tile) const override {
    const Steps steps(args.inputs[Recurrent::kInputs].shape, integers_of(args.inputs[Recurrent::kExtents]));
    const int64_t sequences = args.inputs[Recurrent::kHidden].size(1);
    for (int64_t direction = 0; direction < directions_; ++direction) {
      const int64_t base = direction * sequences;
      const Range own = tile.rows.clipped(base, base + sequences);
      const std::span order(reinterpret_cast<int64_t*>(args.scratch + group_bytes()), own.size());
      std::iota(order.begin(), order.end(), own.begin - base);
      std::ranges::sort(order, {},
                        [&](int64_t sequence) { return std::pair(-steps.length(sequence), sequence); });
      for (int64_t first = 0; first < own.size(); first += kGroup)
        run_group(args, steps, direction, order.subspan(first, std::min(kGroup, own.size() - first)));
    }
  }

 private:
  static constexpr int64_t kGroup = 24;  // Whole tiles of rows, on every instruction set.

  bool is_lstm() const { return form_.cell == Recurrent::Cell::kLstm; }
  bool resets_first() const { return form_.cell == Recurrent::Cell::kGruResetFirst; }
  // The gates, the hidden state, and either the memory or the hidden state once it is reset.
  int64_t group_bytes() const { return kGroup * (columns_ + 2 * units_) * kFloatBytes; }

  void run_group(const Args& args, const Steps& steps, int64_t direction,
                 std::span<const int64_t> group) const {
    float* const gates = reinterpret_cast<float*>(args.scratch);
    float* const hidden = gates + kGroup * columns_;
    float* const second = hidden + kGroup * units_;
    const float* const peepholes =
        args.inputs.size() > Recurrent::kPeepholes
            ? args.inputs[Recurrent::kPeepholes].as<float>() + direction * 3 * units_
            : nullptr;
    const auto state_of = [&](const View& view, int64_t i) {
      return view.as<float>() + (direction * view.size(1) + group[i]) * units_;
    };
    const auto row_of = [&](const View& view, int64_t row) {
      return view.as<float>() + (row * directions_ + direction) * (view.size(-1) / directions_);
    };
    const auto write_row = [&](int64_t row, const float* h, const float* m) {
      std::copy_n(h, units_, row_of(args.outputs[Recurrent::kAllHidden], row));
      if (is_lstm()) std::copy_n(m, units_, row_of(args.outputs[Recurrent::kAllMemory], row));
    };

    int64_t running = std::ssize(group);
    for (int64_t i = 0; i < running; ++i) {
      std::copy_n(state_of(args.inputs[Recurrent::kHidden], i), units_, hidden + i * units_);
      if (is_lstm()) std::copy_n(state_of(args.inputs[Recurrent::kMemory], i), units_, second + i * units_);
    }
    for (int64_t step = 0; step < steps.length(group[0]); ++step) {
      while (steps.length(group[running - 1]) <= step) --running;
      const auto row = [&](int64_t i) {
        return steps.row_at(group[i], step, form_.runs_backwards(direction));
      };
      const auto input = [&](int64_t i) { return row_of(args.inputs[Recurrent::kInputs], row(i)); };
      weights_[direction].multiply(hidden, running, gates);
      if (resets_first()) {
        for (int64_t i = 0; i < running; ++i) {
          open_gru_gates(input(i), gates + i * columns_);
          apply(multiply_, gates + i * columns_ + units_, hidden + i * units_, second + i * units_);
        }
        candidate_weights_[direction].multiply(second, running, gates);
      }
      for (int64_t i = 0; i < running; ++i) {
        advance(input(i), gates + i * columns_, peepholes, hidden + i * units_, second + i * units_);
        write_row(row(i), hidden + i * units_, second + i * units_);
      }
    }
    for (int64_t i = 0; i < std::ssize(group); ++i) {
      std::copy_n(hidden + i * units_, units_, state_of(args.outputs[Recurrent::kLastHidden], i));
      if (is_lstm())
        std::copy_n(second + i * units_, units_, state_of(args.outputs[Recurrent::kLastMemory], i));
      for (int64_t position = steps.length(group[i]); position < steps.extent(group[i]); ++position)
        write_row(steps.row(group[i], position), zeros_.data(), zeros_.data());
    }
  }

  // The cells. `gates` comes with the terms in the hidden state, and is used up.

  void advance(const float* input, float* gates, const float* peepholes, float* hidden, float* memory) const {
    if (is_lstm()) return advance_lstm(input, gates, peepholes, hidden, memory);
    if (form_.cell != Recurrent::Cell::kPlain) return advance_gru(input, gates, hidden);
    apply(add_, gates, input, gates);
    activate(form_.candidate, gates, hidden);
  }

  void advance_lstm(const float* input, float* gates, const float* peepholes, float* hidden,
                    float* memory) const {
    const auto gate = [&](int64_t index) { return gates + index * units_; };
    // Until the end, `hidden` is free to hold other things.
    const auto peep = [&](int64_t index) {
      apply(multiply_, memory, peepholes + (index - 1) * units_, hidden);
      apply(add_, gate(index), hidden, gate(index));
      activate(form_.gate, gate(index), gate(index));
    };
    apply(add_, gates, input, gates, 4);
    activate(form_.candidate, gates, gates);
    if (peepholes == nullptr) {
      activate(form_.gate, gate(1), gate(1), 3);
    } else {
      peep(1);
      peep(2);
    }
    apply(multiply_, gate(1), gates, gates);
    apply(multiply_, gate(2), memory, memory);
    apply(add_, gates, memory, memory);
    if (peepholes != nullptr) peep(3);
    activate(form_.memory, memory, hidden);
    apply(multiply_, gate(3), hidden, hidden);
  }

  void open_gru_gates(const float* input, float* gates) const {
    apply(add_, gates, input, gates, 2);
    activate(form_.gate, gates, gates, 2);
  }

  void advance_gru(const float* input, float* gates, float* hidden) const {
    float* const spare = gates + units_;  // The reset gate, at first.
    float* const candidate = gates + 2 * units_;
    if (!resets_first()) {
      open_gru_gates(input, gates);
      apply(multiply_, spare, candidate, candidate);
    }
    apply(add_, candidate, input + 2 * units_, candidate);
    activate(form_.candidate, candidate, candidate);
    // u·a + (1 - u)·b = b + u·(a - b)
    const float* const b = form_.update_keeps ? candidate : hidden;
    apply(subtract_, form_.update_keeps ? hidden : candidate, b, spare);
    apply(multiply_, gates, spare, spare);
    apply(add_, b, spare, hidden);
  }

  // Each works on the units of `gates` adjacent gates.

  void apply(MapLoop loop, const float* a, const float* b, float* output, int64_t gates = 1) const {
    loop(a, b, a, output, gates * units_);
  }

  void activate(Recurrent::Activation activation, const float* x, float* output, int64_t gates = 1) const {
    apply(activations_.at(static_cast<size_t>(activation)), x, zeros_.data(), output, gates);
  }

  const Loops& loops_;
  Recurrent form_;
  int64_t directions_;
  int64_t units_;
  int64_t columns_;
  std::vector<float> zeros_;
  MapLoop add_;
  MapLoop subtract_;
  MapLoop multiply_;
  std::array<MapLoop, 4> activations_;  // Their second operand is zero.
  std::vector<GateWeights> weights_;    // One for each direction.
  std::vector<GateWeights> candidate_weights_;
};

bool has_tuned_form(const Recurrent& form, Value node) {
  const auto is_constant = [&](int operand) { return node.operand(operand).as<Constant>() != nullptr; };
  return node.operand(Recurrent::kInputs).dtype() == DType::kFloat32 && is_constant(Recurrent::kWeights) &&
         is_constant(Recurrent::kBias) && node.operands().size() <= Recurrent::kProjection &&
         form.memory_bound <= 0;
}

}  // namespace

void add_sequences(KernelRegistry& registry, const Loops& loops) {
  add_float_kernel<SequencePool, PoolKernel>(registry, loops);
  registry.add<Recurrent>(kLibrary, [&loops](const Recurrent& form, Value node) {
    return has_tuned_form(form, node) ? std::make_unique<RecurrentKernel>(loops, form, node) : nullptr;
  });
}

}  // namespace sampan::cpu
