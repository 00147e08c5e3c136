// Dynamic programmes over sequences, as host functions. Each takes its batches as the two parts of a Batch.
#pragma once

#include "sampan/ops/sequences/support.h"

namespace sampan::sequences {

// A linear-chain CRF has the inputs (scores, extents, starts, ends, transitions): a score for each tag at
// each step, for beginning and for ending with each tag, and for going from each to each.

// The best path's tag at each row, or 0 in the padding; and its score for each sequence.
std::vector<Tensor> best_paths(const CallArgs& args);
// The negative log likelihood of each sequence's tags, which are a sixth input with one for each row.
std::vector<Tensor> path_losses(const CallArgs& args);

// The CTC loss of each sequence, from (log probabilities, extents, labels, extents). It is 0 for labels that
// the sequence is too short to spell.
std::vector<Tensor> ctc_losses(int64_t blank, const CallArgs& args);

struct Collapse {
  int64_t blank;
  bool merges_repeats;
  int64_t padding;
};
// The tokens that CTC's paths spell, from (paths, extents), and their extents. A packed batch that spells
// nothing gives one row of -1, which is in no sequence.
std::vector<Tensor> collapse_paths(const Collapse& collapse, const CallArgs& args);

// Levenshtein's distances as float32, from (guesses, extents, references, extents).
std::vector<Tensor> edit_distances(bool per_token, const CallArgs& args);

}  // namespace sampan::sequences
