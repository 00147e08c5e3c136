// Sizes that are known only once the inputs are.
#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace sampan {

// An integer expression over the input sizes, kept as a polynomial in interned atoms. The normal form
// makes the sizes that real models compute twice come out equal; there is no prover behind it, so two
// Dims that compare unequal may still have the same value.
class Dim {
 public:
  struct Atom;
  using Factors = std::vector<std::shared_ptr<const Atom>>;  // In the order of their ids.
  struct Term {
    Factors factors;
    int64_t coefficient = 0;
    auto operator<=>(const Term&) const = default;
  };

  Dim(int64_t value = 0) : offset_(value) {}  // NOLINT(google-explicit-constructor)
  // The `index`th size that only a run knows. It is never negative.
  static Dim symbol(int index);
  // The `index`th symbol, where that stands for an integer of either sign.
  static Dim signed_symbol(int index);

  // The value, when no input affects it.
  std::optional<int64_t> constant() const { return terms_.empty() ? std::optional(offset_) : std::nullopt; }
  // The index, when this is a symbol and no more.
  std::optional<int> symbol_index() const;
  bool never_negative() const;

  int64_t offset() const { return offset_; }
  const std::vector<Term>& terms() const { return terms_; }

  // The order is arbitrary: it serves maps, and says nothing about values.
  auto operator<=>(const Dim&) const = default;

  friend Dim operator+(const Dim& a, const Dim& b);
  friend Dim operator*(const Dim& a, const Dim& b);
  friend Dim operator-(const Dim& a, const Dim& b) { return a + b * -1; }

  // Normalises `terms`.
  Dim(std::vector<Term> terms, int64_t offset);

 private:
  std::vector<Term> terms_;
  int64_t offset_ = 0;
};

// What a polynomial cannot express.
struct Dim::Atom {
  enum class Kind : uint8_t { kSymbol, kFloorDiv, kMax, kBroadcast, kScale };

  Kind kind;
  Dim left;  // For a symbol, its index.
  Dim right;
  uint64_t id;
  int depth;
  bool never_negative;
};

// The operation of an atom other than a symbol. Empty on a division by zero or an overflow.
std::optional<int64_t> apply(Dim::Atom::Kind kind, int64_t left, int64_t right);

Dim floor_div(const Dim& dividend, const Dim& divisor);
Dim ceil_div(const Dim& dividend, const Dim& divisor);
Dim max(const Dim& a, const Dim& b);
Dim min(const Dim& a, const Dim& b);
// The size of an axis where `a` and `b` meet, each being that size or 1.
Dim broadcast_size(const Dim& a, const Dim& b);
// size * factor in float arithmetic, truncated: how Paddle sizes a resized image.
Dim scale_size(const Dim& size, float factor);

using Shape = std::vector<Dim>;

Dim product(std::span<const Dim> sizes);
// The sizes, when all are constant.
std::optional<std::vector<int64_t>> constant_sizes(std::span<const Dim> sizes);

std::string to_string(const Dim& dim);
std::string to_string(const Shape& shape);

}  // namespace sampan
