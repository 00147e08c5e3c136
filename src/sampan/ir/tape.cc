#include "sampan/ir/tape.h"

namespace sampan {

int Tape::append(Instruction instruction) {
  instructions_.push_back(instruction);
  return static_cast<int>(instructions_.size()) - 1;
}

int Tape::slot_of(const std::shared_ptr<const Dim::Atom>& atom) {
  if (const auto known = atoms_.find(atom); known != atoms_.end()) return known->second;
  if (atom->kind == Dim::Atom::Kind::kSymbol) symbols_.push_back(static_cast<int>(atom->left.offset()));
  const int slot = atom->kind == Dim::Atom::Kind::kSymbol
                       ? append({Opcode::kSymbol, atom->left.offset()})
                       : append({Opcode::kAtom, slot_of(atom->left), slot_of(atom->right), atom->kind});
  return atoms_[atom] = slot;
}

int Tape::slot_of(const Dim& dim) {
  if (const auto known = dims_.find(dim); known != dims_.end()) return known->second;
  int sum = dim.constant() ? append({Opcode::kConstant, dim.offset()}) : slot_of(dim.offset());
  for (const Dim::Term& term : dim.terms()) {
    int product = slot_of(term.coefficient);
    for (const auto& factor : term.factors) product = append({Opcode::kMultiply, product, slot_of(factor)});
    sum = append({Opcode::kAdd, sum, product});
  }
  return dims_[dim] = sum;
}

bool Tape::evaluate(std::span<const int64_t> symbols, std::vector<int64_t>& slots) const {
  slots.resize(instructions_.size());
  bool all_defined = true;
  for (size_t i = 0; i < instructions_.size(); ++i) {
    const auto [opcode, left, right, kind] = instructions_[i];
    int64_t value = 0;
    bool defined = true;
    switch (opcode) {
      case Opcode::kConstant: value = left; break;
      case Opcode::kSymbol: value = symbols[left]; break;
      case Opcode::kAdd: defined = !__builtin_add_overflow(slots[left], slots[right], &value); break;
      case Opcode::kMultiply: defined = !__builtin_mul_overflow(slots[left], slots[right], &value); break;
      case Opcode::kAtom: {
        const std::optional<int64_t> result = apply(kind, slots[left], slots[right]);
        defined = result.has_value();
        value = result.value_or(0);
      }
    }
    slots[i] = defined ? value : 0;
    all_defined &= defined;
  }
  return all_defined;
}

std::optional<int64_t> evaluate(const Dim& dim, std::span<const int64_t> symbols) {
  if (dim.constant()) return dim.constant();
  Tape tape;
  const int slot = tape.slot_of(dim);
  std::vector<int64_t> slots;
  return tape.evaluate(symbols, slots) ? std::optional(slots[slot]) : std::nullopt;
}

}  // namespace sampan
