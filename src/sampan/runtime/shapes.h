#pragma once

#include "sampan/runtime/segment.h"

namespace sampan {

// The sizes of everything in a segment, for one set of input sizes.
class BoundShapes {
 public:
  explicit BoundShapes(const Segment& segment);

  // Throws, naming the operator, if a guard fails.
  void bind(std::span<const int64_t> symbols);

  std::span<const int64_t> symbols() const { return symbols_; }
  // Views have no data.
  const View& view(int slot) const { return views_[slot]; }
  int64_t bytes(int slot) const { return views_[slot].count() * size_of(views_[slot].dtype); }
  const Args& args(int step) const { return args_[step]; }
  // No rows where the step has nothing to compute.
  const Work& work(int step) const { return works_[step]; }

  // `error`, told as that of `origin` at these shapes, if there is one.
  Error blame(const Error& error, const Origin* origin) const;

 private:
  void check_guards() const;

  const Segment& segment_;
  Ints symbols_;
  Ints tape_values_;
  Ints sizes_;  // What the spans in the views and arguments point into.
  std::vector<View> views_;
  std::vector<View> operands_;
  std::vector<Args> args_;
  std::vector<Work> works_;
};

}  // namespace sampan
