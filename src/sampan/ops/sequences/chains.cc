#include "sampan/ops/sequences/chains.h"

#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "sampan/base/error.h"

namespace sampan::sequences {
namespace {

constexpr double kImpossible = -std::numeric_limits<double>::infinity();

// Calls `action` with a zero of the type of a float32 or float64 tensor.
template <class Action>
std::vector<Tensor> with_real_type(const Tensor& tensor, Action action) {
  return tensor.dtype() == DType::kFloat32 ? action(float{}) : action(double{});
}

// log(exp(a) + exp(b))
double log_add(double a, double b) {
  if (a < b) std::swap(a, b);
  return b == kImpossible ? a : a + std::log1p(std::exp(b - a));
}

std::span<const int64_t> tokens_of(const Tensor& tokens, Range sequence) {
  return integers_of(tokens).subspan(sequence.begin, sequence.size());
}

void check_below(std::span<const int64_t> labels, int64_t count) {
  for (const int64_t label : labels) {
    if (label < 0 || label >= count) invalid("a label must be from 0 to {}, but one is {}", count - 1, label);
  }
}

template <class Real>
class Crf {
 public:
  explicit Crf(std::span<const Tensor> inputs)
      : tags_(inputs[0].shape().back()),
        stride_(round_up(tags_, kBlock)),
        scores_(inputs[0].as<Real>()),
        starts_(inputs[2].as<Real>()),
        ends_(inputs[3].as<Real>()),
        transitions_(tags_ * stride_) {
    for (int64_t from = 0; from < tags_; ++from)
      std::copy_n(inputs[4].as<Real>() + from * tags_, tags_, &transitions_[from * stride_]);
  }

  // Viterbi's algorithm. Going forwards it keeps only the best totals, which is a loop that vectorises; going
  // back it finds again, for one tag a step, where the best came from. Ties go to the lowest tag.
  Real decode(Range sequence, int64_t* path) {
    totals_.resize(sequence.size() * stride_);
    const auto totals = [&](int64_t row) { return &totals_[(row - sequence.begin) * stride_]; };
    for (int64_t row = sequence.begin; row < sequence.end; ++row) {
      if (row == sequence.begin) {
        std::copy_n(starts_, tags_, totals(row));
      } else {
        best_arrivals(totals(row - 1), totals(row));
      }
      for (int64_t tag = 0; tag < tags_; ++tag) totals(row)[tag] += scores_[row * tags_ + tag];
    }
    const int64_t last = sequence.end - 1;
    path[last] = best_tag(totals(last), ends_, 1);
    for (int64_t row = last; row > sequence.begin; --row)
      path[row - 1] = best_tag(totals(row - 1), &transitions_[path[row]], stride_);
    return totals(last)[path[last]] + ends_[path[last]];
  }

  double loss(Range sequence, std::span<const int64_t> labels) const {
    check_below(labels, tags_);
    std::vector<double> totals(starts_, starts_ + tags_);
    double own = double{starts_[labels[0]]} + ends_[labels.back()];
    for (int64_t step = 0; step < sequence.size(); ++step) {
      if (step > 0) {
        totals = all_arrivals(totals);
        own += transitions_[labels[step - 1] * stride_ + labels[step]];
      }
      const Real* scores = scores_ + (sequence.begin + step) * tags_;
      for (int64_t tag = 0; tag < tags_; ++tag) totals[tag] += scores[tag];
      own += scores[labels[step]];
    }
    double all = kImpossible;
    for (int64_t tag = 0; tag < tags_; ++tag) all = log_add(all, totals[tag] + ends_[tag]);
    return all - own;
  }

 private:
  static constexpr int64_t kBlock = 16;

  void best_arrivals(const Real* before, Real* after) const {
    for (int64_t first = 0; first < tags_; first += kBlock) {
      std::array<Real, kBlock> best;
      best.fill(-std::numeric_limits<Real>::infinity());
      for (int64_t from = 0; from < tags_; ++from) {
        const Real* costs = &transitions_[from * stride_ + first];
        for (int64_t i = 0; i < kBlock; ++i) best[i] = std::max(best[i], before[from] + costs[i]);
      }
      std::ranges::copy(best, after + first);
    }
  }

  std::vector<double> all_arrivals(const std::vector<double>& before) const {
    std::vector<double> after(tags_, kImpossible);
    for (int64_t from = 0; from < tags_; ++from) {
      for (int64_t to = 0; to < tags_; ++to)
        after[to] = log_add(after[to], before[from] + transitions_[from * stride_ + to]);
    }
    return after;
  }

  int64_t best_tag(const Real* totals, const Real* addends, int64_t stride) const {
    int64_t best = 0;
    for (int64_t tag = 1; tag < tags_; ++tag) {
      if (totals[tag] + addends[tag * stride] > totals[best] + addends[best * stride]) best = tag;
    }
    return best;
  }

  int64_t tags_;
  int64_t stride_;
  const Real* scores_;
  const Real* starts_;
  const Real* ends_;
  std::vector<Real> transitions_;
  std::vector<Real> totals_;
};

// A path goes through the labels with a blank around each. It may skip a blank between two that differ.
template <class Real>
double ctc_loss(const Tensor& logs, Range sequence, std::span<const int64_t> labels, int64_t blank) {
  const int64_t classes = logs.shape().back();
  check_below(labels, classes);
  std::vector<double> totals(2 * labels.size() + 1, kImpossible);
  totals[0] = 0;
  for (int64_t row = sequence.begin; row < sequence.end; ++row) {
    for (size_t state = totals.size(); state-- > 0;) {
      const bool is_label = state % 2 == 1;
      double total = state > 0 ? log_add(totals[state], totals[state - 1]) : totals[state];
      if (is_label && state > 1 && labels[state / 2] != labels[state / 2 - 1])
        total = log_add(total, totals[state - 2]);
      totals[state] = total + logs.as<Real>()[row * classes + (is_label ? labels[state / 2] : blank)];
    }
  }
  const double total = labels.empty() ? totals[0] : log_add(totals.back(), totals[totals.size() - 2]);
  return total == kImpossible ? 0 : -total;
}

int64_t edit_distance(std::span<const int64_t> guess, std::span<const int64_t> reference) {
  Ints costs(reference.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const int64_t token : guess) {
    int64_t diagonal = costs[0]++;
    for (size_t i = 1; i < costs.size(); ++i) {
      const int64_t replaced = diagonal + (token != reference[i - 1] ? 1 : 0);
      diagonal = std::exchange(costs[i], std::min({replaced, costs[i] + 1, costs[i - 1] + 1}));
    }
  }
  return costs.back();
}

}  // namespace

std::vector<Tensor> best_paths(const CallArgs& args) {
  const Tensor& scores = args.inputs[0];
  const std::vector<Range> sequences = sequences_in(scores, args.inputs[1]);
  return with_real_type(scores, [&]<class Real>(Real /*zero*/) {
    const Tensor paths(DType::kInt64, {scores.shape().begin(), scores.shape().end() - 1});
    const Tensor totals(scores.dtype(), {std::ssize(sequences)});
    std::fill_n(paths.as<int64_t>(), paths.count(), 0);
    Crf<Real> crf(args.inputs);
    for (Real* next = totals.as<Real>(); const Range sequence : sequences)
      *next++ = sequence.empty() ? 0 : crf.decode(sequence, paths.as<int64_t>());
    return std::vector{paths, totals};
  });
}

std::vector<Tensor> path_losses(const CallArgs& args) {
  const std::vector<Range> sequences = sequences_in(args.inputs[0], args.inputs[1]);
  return with_real_type(args.inputs[0], [&]<class Real>(Real /*zero*/) {
    const Crf<Real> crf(args.inputs);
    const Tensor losses(args.inputs[0].dtype(), {std::ssize(sequences), 1});
    for (Real* next = losses.as<Real>(); const Range sequence : sequences)
      *next++ =
          sequence.empty() ? 0 : static_cast<Real>(crf.loss(sequence, tokens_of(args.inputs[5], sequence)));
    return std::vector{losses};
  });
}

std::vector<Tensor> ctc_losses(int64_t blank, const CallArgs& args) {
  const Tensor& logs = args.inputs[0];
  const std::vector<Range> sequences = sequences_in(logs, args.inputs[1]);
  const std::vector<Range> labels = sequences_in(args.inputs[2], args.inputs[3]);
  return with_real_type(logs, [&]<class Real>(Real /*zero*/) {
    const Tensor losses(logs.dtype(), {std::ssize(sequences), 1});
    for (size_t i = 0; i < sequences.size(); ++i)
      losses.as<Real>()[i] =
          static_cast<Real>(ctc_loss<Real>(logs, sequences[i], tokens_of(args.inputs[2], labels[i]), blank));
    return std::vector{losses};
  });
}

std::vector<Tensor> collapse_paths(const Collapse& collapse, const CallArgs& args) {
  const Tensor& paths = args.inputs[0];
  const bool padded = paths.shape().size() == 3;
  Ints tokens;
  Ints extents(padded ? 0 : 1, 0);
  for (const Range sequence : sequences_in(paths, args.inputs[1])) {
    const std::span<const int64_t> path = tokens_of(paths, sequence);
    for (size_t i = 0; i < path.size(); ++i) {
      const bool repeats = collapse.merges_repeats && i > 0 && path[i] == path[i - 1];
      if (path[i] != collapse.blank && !repeats) tokens.push_back(path[i]);
    }
    extents.push_back(std::ssize(tokens) - (padded ? sequence.begin : 0));
    if (padded) tokens.resize(sequence.begin + paths.shape()[1], collapse.padding);
  }
  if (!padded && tokens.empty()) tokens.push_back(-1);
  return {vector_of(tokens), vector_of(extents)};
}

std::vector<Tensor> edit_distances(bool per_token, const CallArgs& args) {
  const Tensor& guessed = args.inputs[0];
  // What `collapse_paths` gives for nothing has a row that is in no sequence.
  const bool spells_nothing = guessed.shape().size() == 2 && integers_of(args.inputs[1]).back() == 0;
  const std::vector<Range> guesses =
      spells_nothing ? sequences_in(args.inputs[1], 0) : sequences_in(guessed, args.inputs[1]);
  const std::vector<Range> references = sequences_in(args.inputs[2], args.inputs[3]);
  const Tensor distances(DType::kFloat32, {std::ssize(guesses), 1});
  for (size_t i = 0; i < guesses.size(); ++i) {
    if (per_token && references[i].empty())
      invalid("reference {} is empty, so its distance cannot be normalised", i);
    const int64_t distance =
        edit_distance(tokens_of(guessed, guesses[i]), tokens_of(args.inputs[2], references[i]));
    distances.as<float>()[i] =
        static_cast<float>(distance) / static_cast<float>(per_token ? references[i].size() : 1);
  }
  return {distances};
}

}  // namespace sampan::sequences
