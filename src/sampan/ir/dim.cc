#include "sampan/ir/dim.h"

#include <pthread.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <mutex>
#include <numeric>

#include "sampan/base/error.h"
#include "sampan/base/integers.h"

namespace sampan {
namespace {

using Atom = Dim::Atom;
using Kind = Atom::Kind;
using Term = Dim::Term;

// Real models stay under a tenth of each. Past them a crafted file would cost unbounded time or stack.
constexpr int kMaxDepth = 500;
constexpr size_t kMaxTerms = 4096;
constexpr size_t kMaxFactors = 64;

[[noreturn]] void too_complex() { unimplemented("a size depends on the inputs in too complex a way"); }
[[noreturn]] void overflow() { invalid("a size overflows 64 bits"); }

int64_t checked_add(int64_t a, int64_t b) {
  if (__builtin_add_overflow(a, b, &a)) overflow();
  return a;
}

int64_t checked_multiply(int64_t a, int64_t b) {
  if (__builtin_mul_overflow(a, b, &a)) overflow();
  return a;
}

// Gives equal atoms one address. It owns none of them, so it does not grow with the models ever loaded.
class AtomTable {
 public:
  static AtomTable& instance() {
    static AtomTable* const table = [] {
      const auto unlock = [] { instance().mutex_.unlock(); };
      pthread_atfork([] { instance().mutex_.lock(); }, unlock, unlock);
      return new AtomTable;
    }();
    return *table;
  }

  std::shared_ptr<const Atom> intern(Kind kind, const Dim& left, const Dim& right, bool never_negative) {
    std::vector<int64_t> key{static_cast<int64_t>(kind)};
    int depth = 0;
    for (const Dim* side : {&left, &right}) {
      key.insert(key.end(), {side->offset(), std::ssize(side->terms())});
      for (const Term& term : side->terms()) {
        key.insert(key.end(), {term.coefficient, std::ssize(term.factors)});
        for (const auto& factor : term.factors) {
          key.push_back(static_cast<int64_t>(factor->id));
          depth = std::max(depth, factor->depth + 1);
        }
      }
    }
    if (depth > kMaxDepth) too_complex();

    const std::scoped_lock lock(mutex_);
    if (atoms_.size() >= sweep_at_) {
      std::erase_if(atoms_, [](const auto& entry) { return entry.second.expired(); });
      sweep_at_ = 2 * atoms_.size() + 256;
    }
    std::weak_ptr<const Atom>& entry = atoms_[key];
    std::shared_ptr<const Atom> atom = entry.lock();
    if (!atom)
      entry = atom = std::make_shared<Atom>(Atom{kind, left, right, next_id_++, depth, never_negative});
    return atom;
  }

 private:
  std::mutex mutex_;
  std::map<std::vector<int64_t>, std::weak_ptr<const Atom>> atoms_;
  size_t sweep_at_ = 0;
  uint64_t next_id_ = 0;
};

uint64_t id_of(const std::shared_ptr<const Atom>& atom) { return atom->id; }

Dim atom(Kind kind, const Dim& left, const Dim& right, bool never_negative) {
  if (kind != Kind::kSymbol && left.constant() && right.constant()) {
    const std::optional<int64_t> value = apply(kind, left.offset(), right.offset());
    if (!value) invalid("a size is divided by zero, or overflows");
    return *value;
  }
  return {{Term{{AtomTable::instance().intern(kind, left, right, never_negative)}, 1}}, 0};
}

// The atom, if `dim` is one of that kind plus a constant.
const Atom* sole_atom(const Dim& dim, Kind kind) {
  if (dim.terms().size() != 1) return nullptr;
  const Term& term = dim.terms().front();
  const bool matches = term.coefficient == 1 && term.factors.size() == 1 && term.factors[0]->kind == kind;
  return matches ? term.factors[0].get() : nullptr;
}

std::vector<Term> terms_with_offset(const Dim& dim) {
  std::vector<Term> terms = dim.terms();
  if (dim.offset() != 0) terms.push_back({{}, dim.offset()});
  return terms;
}

// The quotient, if every term of `dividend` is a multiple of `divisor`.
std::optional<Dim> divide_exactly(const Dim& dividend, const Term& divisor) {
  if (divisor.coefficient <= 0) return std::nullopt;
  std::vector<Term> terms = terms_with_offset(dividend);
  for (Term& term : terms) {
    if (term.coefficient % divisor.coefficient != 0) return std::nullopt;
    term.coefficient /= divisor.coefficient;
    for (const auto& factor : divisor.factors) {
      const auto found = std::ranges::find(term.factors, factor);
      if (found == term.factors.end()) return std::nullopt;
      term.factors.erase(found);
    }
  }
  return Dim(std::move(terms), 0);
}

Dim divide_by_positive(const Dim& dividend, int64_t divisor) {
  // (d·q + r) // d = q + r // d
  std::vector<Term> whole;
  std::vector<Term> rest;
  int64_t common = divisor;
  for (const Term& term : dividend.terms()) {
    if (term.coefficient % divisor == 0) {
      whole.push_back({term.factors, term.coefficient / divisor});
    } else {
      rest.push_back(term);
      common = std::gcd(common, term.coefficient % divisor);
    }
  }
  Dim quotient(std::move(whole), floor_div(dividend.offset(), divisor));
  if (rest.empty()) return quotient;

  // (g·x + r) // (g·d) = (x + r // g) // d
  for (Term& term : rest) term.coefficient /= common;
  const int64_t remainder = dividend.offset() % divisor;
  const Dim reduced(std::move(rest), (remainder < 0 ? remainder + divisor : remainder) / common);
  divisor /= common;

  // (x // a + r) // d = (x + r·a) // (a·d)
  const Atom* inner = sole_atom(reduced, Kind::kFloorDiv);
  if (inner != nullptr && inner->right.constant() > 0) {
    return quotient + floor_div(inner->left + inner->right * reduced.offset(), inner->right * divisor);
  }
  return quotient + atom(Kind::kFloorDiv, reduced, divisor, reduced.never_negative());
}

std::string to_string(const Atom& atom) {
  constexpr int kDeepestShown = 6;
  if (atom.depth > kDeepestShown) return "?";
  const std::string left = to_string(atom.left);
  const std::string right = to_string(atom.right);
  switch (atom.kind) {
    case Kind::kSymbol: return "s" + left;
    case Kind::kFloorDiv: return text("div({},{})", left, right);
    case Kind::kMax: return text("max({},{})", left, right);
    case Kind::kBroadcast: return text("broadcast({},{})", left, right);
    case Kind::kScale: break;
  }
  return text("scale({},{})", left, std::bit_cast<float>(static_cast<uint32_t>(atom.right.offset())));
}

}  // namespace

Dim::Dim(std::vector<Term> terms, int64_t offset) : offset_(offset) {
  std::ranges::sort(terms, [](const Term& a, const Term& b) {
    return std::ranges::lexicographical_compare(a.factors, b.factors, {}, id_of, id_of);
  });
  for (Term& term : terms) {
    if (term.factors.empty()) {
      offset_ = checked_add(offset_, term.coefficient);
    } else if (!terms_.empty() && terms_.back().factors == term.factors) {
      terms_.back().coefficient = checked_add(terms_.back().coefficient, term.coefficient);
    } else {
      terms_.push_back(std::move(term));
    }
  }
  std::erase_if(terms_, [](const Term& term) { return term.coefficient == 0; });
}

Dim Dim::symbol(int index) { return atom(Kind::kSymbol, index, 0, true); }

Dim Dim::signed_symbol(int index) { return atom(Kind::kSymbol, index, 1, false); }

std::optional<int> Dim::symbol_index() const {
  if (offset_ != 0 || terms_.size() != 1 || terms_[0].coefficient != 1 || terms_[0].factors.size() != 1)
    return std::nullopt;
  const Atom& only = *terms_[0].factors[0];
  return only.kind == Kind::kSymbol ? std::optional(static_cast<int>(only.left.offset())) : std::nullopt;
}

bool Dim::never_negative() const {
  return offset_ >= 0 && std::ranges::all_of(terms_, [](const Term& term) {
           return term.coefficient > 0 && std::ranges::all_of(term.factors, &Atom::never_negative);
         });
}

Dim operator+(const Dim& a, const Dim& b) {
  std::vector<Term> terms = a.terms_;
  terms.insert(terms.end(), b.terms_.begin(), b.terms_.end());
  if (terms.size() > kMaxTerms) too_complex();
  return {std::move(terms), checked_add(a.offset_, b.offset_)};
}

Dim operator*(const Dim& a, const Dim& b) {
  if (a.terms_.empty() && b.terms_.empty()) return checked_multiply(a.offset_, b.offset_);
  if (a.terms_.size() * b.terms_.size() > kMaxTerms) too_complex();
  const std::vector<Term> right_terms = terms_with_offset(b);
  std::vector<Term> terms;
  for (const Term& left : terms_with_offset(a)) {
    for (const Term& right : right_terms) {
      Term& term = terms.emplace_back(Term{{}, checked_multiply(left.coefficient, right.coefficient)});
      std::ranges::merge(left.factors, right.factors, std::back_inserter(term.factors), {}, id_of, id_of);
      if (term.factors.size() > kMaxFactors) too_complex();
    }
  }
  return {std::move(terms), 0};
}

std::optional<int64_t> apply(Kind kind, int64_t left, int64_t right) {
  switch (kind) {
    case Kind::kFloorDiv:
      if (right == 0 || (right == -1 && left == INT64_MIN)) return std::nullopt;
      return floor_div(left, right);
    case Kind::kMax: return std::max(left, right);
    case Kind::kBroadcast: return left == 1 ? right : left;
    default: break;
  }
  const float scaled = static_cast<float>(left) * std::bit_cast<float>(static_cast<uint32_t>(right));
  return std::abs(scaled) < 0x1p62F ? std::optional(static_cast<int64_t>(scaled)) : std::nullopt;
}

Dim floor_div(const Dim& dividend, const Dim& divisor) {
  if (divisor.constant() > 0) return divide_by_positive(dividend, divisor.offset());
  if (divisor.terms().size() == 1 && divisor.offset() == 0) {
    if (std::optional<Dim> quotient = divide_exactly(dividend, divisor.terms().front())) return *quotient;
  }
  return atom(Kind::kFloorDiv, dividend, divisor, dividend.never_negative() && divisor.never_negative());
}

Dim ceil_div(const Dim& dividend, const Dim& divisor) { return floor_div(dividend + divisor - 1, divisor); }

Dim max(const Dim& a, const Dim& b) {
  if (!a.constant() || !b.constant()) {
    if ((a - b).never_negative()) return a;
    if ((b - a).never_negative()) return b;
  }
  return atom(Kind::kMax, std::min(a, b), std::max(a, b), a.never_negative() || b.never_negative());
}

Dim min(const Dim& a, const Dim& b) {
  return a.constant() && b.constant() ? Dim(std::min(a.offset(), b.offset())) : a + b - max(a, b);
}

Dim broadcast_size(const Dim& a, const Dim& b) {
  if (a == b || b == 1) return a;
  if (a == 1 || b.constant()) return b;
  if (a.constant()) return a;
  const auto covers = [](const Dim& whole, const Dim& part) {
    const Atom* met = whole.offset() == 0 ? sole_atom(whole, Kind::kBroadcast) : nullptr;
    return met != nullptr && (met->left == part || met->right == part);
  };
  if (covers(a, b)) return a;
  if (covers(b, a)) return b;
  return atom(Kind::kBroadcast, std::min(a, b), std::max(a, b), true);
}

Dim scale_size(const Dim& size, float factor) {
  if (factor == std::floor(factor) && factor < 0x1p24F) return size * static_cast<int64_t>(factor);
  return atom(Kind::kScale, size, std::bit_cast<uint32_t>(factor), true);
}

Dim product(std::span<const Dim> sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), Dim(1), std::multiplies());
}

std::optional<std::vector<int64_t>> constant_sizes(std::span<const Dim> sizes) {
  std::vector<int64_t> values;
  for (const Dim& size : sizes) {
    if (!size.constant()) return std::nullopt;
    values.push_back(size.offset());
  }
  return values;
}

std::string to_string(const Dim& dim) {
  if (dim.constant()) return std::to_string(dim.offset());
  return join(terms_with_offset(dim), "+", [](const Term& term) {
    const std::string factors =
        join(term.factors, "*", [](const auto& factor) { return to_string(*factor); });
    if (factors.empty()) return std::to_string(term.coefficient);
    return term.coefficient == 1 ? factors : text("{}*{}", term.coefficient, factors);
  });
}

std::string to_string(const Shape& shape) {
  return "[" + join(shape, ",", [](const Dim& dim) { return to_string(dim); }) + "]";
}

}  // namespace sampan
