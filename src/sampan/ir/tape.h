#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "sampan/ir/dim.h"

namespace sampan {

// Dims flattened into straight-line code, so that evaluating all of a model's takes a microsecond or two.
class Tape {
 public:
  // The slot where `evaluate` leaves the value of `dim`. Equal expressions share one.
  int slot_of(const Dim& dim);

  // Fills `slots`. A division by zero or an overflow gives 0 there, and makes the result false; the rest
  // is still evaluated, so that the caller can look for a failed guard that explains it.
  bool evaluate(std::span<const int64_t> symbols, std::vector<int64_t>& slots) const;

  // The indices of the symbols that it reads.
  const std::vector<int>& symbols() const { return symbols_; }

 private:
  enum class Opcode : uint8_t { kConstant, kSymbol, kAdd, kMultiply, kAtom };
  struct Instruction {
    Opcode opcode;
    int64_t left;  // A slot, or else the constant or the symbol's index.
    int64_t right = 0;
    Dim::Atom::Kind kind = {};
  };

  int append(Instruction instruction);
  int slot_of(const std::shared_ptr<const Dim::Atom>& atom);

  std::vector<Instruction> instructions_;
  std::vector<int> symbols_;
  std::map<Dim, int> dims_;
  std::map<std::shared_ptr<const Dim::Atom>, int> atoms_;
};

// One Dim by itself.
std::optional<int64_t> evaluate(const Dim& dim, std::span<const int64_t> symbols);

}  // namespace sampan
