// The operators that cut, index, repeat, pad and rank tensors. Each group is in its file under indexing/.
#include "sampan/ops/schema.h"

namespace sampan {

void define_counting(OpRegistry& ops);
void define_diagonals(OpRegistry& ops);
void define_gathers(OpRegistry& ops);
void define_ordering(OpRegistry& ops);
void define_pads(OpRegistry& ops);
void define_ranges(OpRegistry& ops);
void define_repetition(OpRegistry& ops);
void define_scatters(OpRegistry& ops);
void define_slices(OpRegistry& ops);

void define_indexing(OpRegistry& ops) {
  define_counting(ops);
  define_diagonals(ops);
  define_gathers(ops);
  define_ordering(ops);
  define_pads(ops);
  define_ranges(ops);
  define_repetition(ops);
  define_scatters(ops);
  define_slices(ops);
}

}  // namespace sampan
