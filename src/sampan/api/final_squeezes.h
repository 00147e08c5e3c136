// Paddle's `squeeze` keeps an axis whose size is not 1, so its rank may change with the feeds, which a
// compiled graph's cannot. Where the result is only fetched, as in MTCNN's proposal network, the squeeze is
// taken out of the program and applied to each run's result instead.
#pragma once

#include <optional>
#include <vector>

#include "sampan/api/model.h"
#include "sampan/program/program.h"

namespace sampan {

class FinalSqueezes {
 public:
  // A copy of `program` without those that have an axis of unknown size, or nothing if there are none.
  std::optional<Program> take_from(const Program& program);

  // An unknown size is taken to be 1 if its axis is named, as the operator's own lowering does.
  void apply(std::vector<TensorSpec>& outputs) const;
  void apply(std::vector<LodTensor>& results) const;

 private:
  struct Squeeze {
    size_t output;
    Ints axes;  // None means all.

    Ints shape_after(const Ints& shape) const;
  };

  std::vector<Squeeze> squeezes_;
};

}  // namespace sampan
