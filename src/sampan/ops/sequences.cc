// The operators on sequences, each kind in its file of the folder of this name.
#include "sampan/ops/schema.h"

namespace sampan {
namespace sequences {

void define_labelling(OpRegistry& ops);
void define_pooling(OpRegistry& ops);
void define_rearranging(OpRegistry& ops);
void define_recurrent(OpRegistry& ops);

}  // namespace sequences

void define_sequences(OpRegistry& ops) {
  sequences::define_labelling(ops);
  sequences::define_pooling(ops);
  sequences::define_rearranging(ops);
  sequences::define_recurrent(ops);
}

}  // namespace sampan
