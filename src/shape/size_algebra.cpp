// Arithmetic on symbolic Sizes. It simplifies enough that the same size, reached by an exporter's
// different routes, is the same expression.
#include <algorithm>
#include <array>
#include <numeric>
#include <optional>

#include "base/fail.h"
#include "shape/size_table.h"
#include "shape/symbols.h"

namespace plait {
namespace {

using AtomKind = Atom::Kind;
using std::int64_t;

/// Small enough that sums and products of a few cannot overflow.
constexpr int64_t modest = int64_t{1} << 30;

/// Puts the operands of a commutative atom in one order: expressions by age, and then a number.
void put_in_order(Size& a, Size& b) {
  if (a.is_number() || (!b.is_number() && SizeTable::id(b) < SizeTable::id(a))) std::swap(a, b);
}

/// Whether trying a rewrite on it is cheap, and cannot fail.
bool is_simple(Size size) {
  const Polynomial terms = SizeTable::polynomial(size);
  return terms.size() <= 8 && std::ranges::all_of(terms, [](const auto& term) {
           return -modest < term.second && term.second < modest;
         });
}

/// Two sizes of which `size` is the min or the max, as `kind` says, if its newest atom shows them:
/// n - min(n, 3) is the max of 0 and n - 3.
std::optional<std::array<Size, 2>> alternatives(AtomKind kind, Size size) {
  if (size.is_number() || !is_simple(size)) return {};
  Polynomial rest = SizeTable::polynomial(size);
  const auto term = std::ranges::max_element(rest, {}, [](const auto& each) {
    return each.first.empty() ? 0 : each.first.back()->serial + 1;
  });
  const Atom& atom = *term->first.back();
  const int64_t sign = atom.kind == kind ? 1 : -1;
  if ((atom.kind != AtomKind::min && atom.kind != AtomKind::max) || term->first.size() != 1 ||
      term->second != sign || !is_simple(atom.a) || !is_simple(atom.b)) {
    return {};
  }
  rest.erase(term);
  const Size common = SizeTable::intern(rest);
  return std::array{common + sign * atom.a, common + sign * atom.b};
}

/// total += factor * monomial * polynomial
void add_product(Polynomial& total, int64_t factor, const Monomial& monomial,
                 const Polynomial& polynomial) {
  for (const auto& [other, coefficient] : polynomial) {
    Monomial product;
    std::ranges::merge(monomial, other, std::back_inserter(product), by_serial);
    int64_t& sum = total[product];
    sum = Size(sum) + Size(factor) * coefficient;
    if (sum == 0) total.erase(product);
  }
}

Size add_multiple(Size a, int64_t factor, Size b) {
  Polynomial total = SizeTable::polynomial(a);
  add_product(total, factor, {}, SizeTable::polynomial(b));
  return SizeTable::intern(total);
}

Size multiply(Size a, Size b) {
  const Polynomial right = SizeTable::polynomial(b);
  Polynomial total;
  for (const auto& [monomial, coefficient] : SizeTable::polynomial(a)) {
    add_product(total, coefficient, monomial, right);
  }
  return SizeTable::intern(total);
}

/// Long division, if it leaves no remainder.
std::optional<Size> divide_exactly(Size a, Size b) {
  const Polynomial divisor = SizeTable::polynomial(b);
  const auto& [lead, lead_coefficient] = *divisor.begin();
  Polynomial rest = SizeTable::polynomial(a);
  Polynomial quotient;
  while (!rest.empty()) {
    const auto [monomial, coefficient] = *rest.begin();
    if (Size(coefficient) % lead_coefficient != 0 ||
        !std::ranges::includes(monomial, lead, by_serial)) {
      return std::nullopt;
    }
    Monomial factor;
    std::ranges::set_difference(monomial, lead, std::back_inserter(factor), by_serial);
    quotient[factor] = Size(coefficient) / lead_coefficient;
    add_product(rest, -Size(quotient[factor]), factor, divisor);
  }
  return SizeTable::intern(quotient);
}

Size divide_by_number(Size a, int64_t divisor) {
  if (divisor < 0) return -a / -Size(divisor);
  // Multiples of the divisor come out of the division whole.
  Polynomial whole;
  Polynomial rest;
  int64_t constant = 0;
  int64_t common = divisor;
  for (const auto& [monomial, coefficient] : SizeTable::polynomial(a)) {
    if (monomial.empty()) {
      constant = coefficient;
    } else if (coefficient % divisor == 0) {
      whole[monomial] = coefficient / divisor;
    } else {
      rest[monomial] = coefficient;
      common = std::gcd(common, coefficient % divisor);
    }
  }
  const Size outside = SizeTable::intern(whole) + Size(constant) / divisor;
  if (rest.empty()) return outside;
  for (auto& term : rest) term.second /= common;
  const Size variable = SizeTable::intern(rest);
  const Size offset = Size(constant) % divisor / common;
  divisor /= common;
  // (x // m + offset) // n is (x + offset * m) // (m * n), which keeps a chain of strides flat.
  const Atom* inner = SizeTable::atom(variable);
  if (inner != nullptr && inner->kind == AtomKind::divide && inner->b.is_number() &&
      inner->b < modest / divisor) {
    return outside + (inner->a + offset * inner->b) / (inner->b * divisor);
  }
  return outside + SizeTable::intern({AtomKind::divide, {}, variable + offset, divisor});
}

/// Moves clamps outside the division, where they meet those of other layers.
Size divide_clamped(Size a, int64_t divisor, int depth = 2) {
  const auto pair = divisor > 1 && depth > 0 ? alternatives(AtomKind::max, a) : std::nullopt;
  if (!pair || std::ranges::none_of(*pair, &Size::is_number)) return divide_by_number(a, divisor);
  return larger(divide_clamped((*pair)[0], divisor, depth - 1),
                divide_clamped((*pair)[1], divisor, depth - 1));
}

Size divide(Size a, Size b) {
  if (b.is_number()) return divide_clamped(a, b);
  if (const auto exact = divide_exactly(a, b)) return *exact;
  return SizeTable::intern({AtomKind::divide, {}, a, b});
}

/// Whether the min or the max of the two is always `winner`.
bool always_wins(AtomKind kind, Size winner, Size loser) {
  const Size lead = kind == AtomKind::max ? winner - loser : loser - winner;
  const auto is_ahead = [](Size gap) { return provably_at_least(gap, 0); };
  if (is_ahead(lead)) return true;
  const auto pair = alternatives(AtomKind::max, lead);
  return pair && std::ranges::any_of(*pair, is_ahead);
}

/// `size` without an alternative that `limit` hides: under max(..., 0), n - min(n, 3) is n - 3.
std::optional<Size> without_hidden(AtomKind kind, Size size, Size limit) {
  const auto pair = is_simple(limit) ? alternatives(kind, size) : std::nullopt;
  if (pair && always_wins(kind, limit, (*pair)[1])) return (*pair)[0];
  if (pair && always_wins(kind, limit, (*pair)[0])) return (*pair)[1];
  return {};
}

Size choose(AtomKind kind, Size a, Size b) {
  constexpr int most_rewrites = 4;
  for (int rewrites = 0;; ++rewrites) {
    if (provably_at_least(b, a)) return kind == AtomKind::min ? a : b;
    if (provably_at_least(a, b)) return kind == AtomKind::min ? b : a;
    put_in_order(a, b);
    // This keeps a chain of slices flat.
    const auto simpler =
        b.is_number() && rewrites < most_rewrites ? without_hidden(kind, a, b) : std::nullopt;
    if (!simpler) return SizeTable::intern({kind, {}, a, b});
    a = *simpler;
  }
}

/// Whether broadcasting `whole` with `part` can only give `whole`, or fail.
bool absorbs(Size whole, Size part, int depth = 8) {
  if (same(whole, part)) return true;
  const Atom* outer = SizeTable::atom(whole);
  if (outer != nullptr && outer->kind == AtomKind::broadcast) {
    return depth > 0 && (absorbs(outer->a, part, depth - 1) || absorbs(outer->b, part, depth - 1));
  }
  // A table sliced to `whole` rows has min(whole, its own rows).
  const Atom* inner = SizeTable::atom(part);
  return inner != nullptr && inner->kind == AtomKind::min &&
         (same(inner->a, whole) || same(inner->b, whole)) && SizeTable::bounds(whole).low >= 0 &&
         provably_at_least(same(inner->a, whole) ? inner->b : inner->a, 1);
}

bool at_least(Size a, Size b, int depth) {
  if (a.is_number() && b.is_number()) return a >= b;
  if (SizeTable::bounds(a).low >= SizeTable::bounds(b).high) return true;
  if (!a.is_number() && !b.is_number() && SizeTable::bounds(a - b).low >= 0) return true;
  if (depth == 0) return false;
  if (const Atom* left = SizeTable::atom(a); left != nullptr && left->kind == AtomKind::max) {
    if (at_least(left->a, b, depth - 1) || at_least(left->b, b, depth - 1)) return true;
  }
  const Atom* right = SizeTable::atom(b);
  return right != nullptr && right->kind == AtomKind::min &&
         (at_least(a, right->a, depth - 1) || at_least(a, right->b, depth - 1));
}

[[noreturn]] void fail_to_decide(Size a, const char* comparison, Size b) {
  fail(ErrorKind::value, "whether {} {} {} depends on sizes that are not known while recording", a,
       comparison, b);
}

}  // namespace

bool provably_at_least(Size a, Size b) { return at_least(a, b, 3); }

Size detail::broadcast_symbolic(Size a, Size b) {
  if (absorbs(a, b)) return a;
  if (absorbs(b, a)) return b;
  put_in_order(a, b);
  return SizeTable::intern({AtomKind::broadcast, {}, a, b});
}

Size Size::combine_expressions(Operation operation, Size a, Size b) {
  if (operation == Operation::divide && b.is(0)) {
    fail(ErrorKind::value, "the size {} is divided by zero", a);
  }
  if (a.is_number() && b.is_number()) {
    fail(ErrorKind::memory, "arithmetic on the sizes {} and {} overflows 64 bits", a, b);
  }
  switch (operation) {
    case Operation::add: return add_multiple(a, 1, b);
    case Operation::subtract: return add_multiple(a, -1, b);
    case Operation::multiply: return multiply(a, b);
    case Operation::divide: return divide(a, b);
    case Operation::min: return choose(AtomKind::min, a, b);
    case Operation::max: break;
  }
  return choose(AtomKind::max, a, b);
}

bool Size::decide_equal(Size a, Size b) {
  if (provably_at_least(a - b, 1) || provably_at_least(b - a, 1)) return false;
  fail_to_decide(a, "==", b);
}

bool Size::decide_less(Size a, Size b) {
  if (provably_at_least(a, b)) return false;
  if (provably_at_least(b - a, 1)) return true;
  fail_to_decide(a, "<", b);
}

void Size::fail_as_number() const {
  fail(ErrorKind::value, "the size {} is not a number while recording: each run has its own",
       *this);
}

}  // namespace plait
