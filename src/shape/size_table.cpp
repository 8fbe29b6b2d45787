#include "shape/size_table.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <mutex>
#include <tuple>

#include "base/fail.h"
#include "base/fork_safe_mutex.h"

namespace plait {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr std::size_t most_terms = 1000;
constexpr std::size_t most_factors = 1000;

struct Expression {
  Polynomial polynomial;
  Bounds bounds;
  std::vector<const Atom*> names;
};

/// An order on Sizes that asks nothing about their values.
std::int64_t bits(Size size) { return __builtin_bit_cast(std::int64_t, size); }

struct Table {
  ForkSafeMutex mutex;
  std::map<std::tuple<Atom::Kind, std::string, std::int64_t, std::int64_t>, Atom> atoms;
  std::map<Polynomial, std::size_t> ids;
  std::deque<Expression> expressions;
};

Table& table() {
  static Table* const instance = new Table;
  return *instance;
}

/// Widens what a double cannot hold exactly, so that a bound is never too tight.
Bounds sound(Bounds bounds) {
  constexpr double exact = 0x1p52;
  return {bounds.low < -exact ? -infinity : std::min(bounds.low, exact),
          bounds.high > exact ? infinity : std::max(bounds.high, -exact)};
}

Bounds multiply(Bounds a, Bounds b) {
  const auto product = [](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; };
  const auto [low, high] = std::minmax({product(a.low, b.low), product(a.low, b.high),
                                        product(a.high, b.low), product(a.high, b.high)});
  return sound({low, high});
}

Bounds polynomial_bounds(const Polynomial& polynomial) {
  Bounds total;
  for (const auto& [monomial, coefficient] : polynomial) {
    Bounds term = SizeTable::bounds(coefficient);
    for (const Atom* atom : monomial) term = multiply(term, atom->bounds);
    total = sound({total.low + term.low, total.high + term.high});
  }
  return total;
}

Bounds atom_bounds(const Atom& atom) {
  const Bounds a = SizeTable::bounds(atom.a);
  const Bounds b = SizeTable::bounds(atom.b);
  switch (atom.kind) {
    case Atom::Kind::named:
    case Atom::Kind::broadcast: return {0, infinity};
    case Atom::Kind::min: return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Atom::Kind::max: return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Atom::Kind::divide:
      if (b.low > 0 && b.low == b.high)
        return {std::floor(a.low / b.low), std::floor(a.high / b.low)};
      if (a.low >= 0 && b.low >= 0) return {0, a.high};
      break;
    case Atom::Kind::signed_named: break;
  }
  return {-infinity, infinity};
}

/// The caller holds the table's lock.
std::vector<const Atom*> names_in(const Polynomial& polynomial, const Table& all) {
  std::vector<const Atom*> names;
  for (const auto& term : polynomial) {
    for (const Atom* atom : term.first) {
      if (atom->is_named()) names.push_back(atom);
      for (const Size operand : {atom->a, atom->b}) {
        if (operand.is_number()) continue;
        std::ranges::copy(all.expressions[SizeTable::id(operand)].names, std::back_inserter(names));
      }
    }
  }
  std::ranges::sort(names, by_serial);
  return {names.begin(), std::ranges::unique(names).begin()};
}

const Expression& expression_at(std::uint64_t id) {
  const std::lock_guard lock(table().mutex);
  return table().expressions.at(id);
}

}  // namespace

bool MonomialOrder::operator()(const Monomial& a, const Monomial& b) const {
  if (a.size() != b.size()) return a.size() > b.size();
  return std::ranges::lexicographical_compare(a, b, by_serial);
}

Size SizeTable::intern(const Polynomial& polynomial) {
  if (polynomial.empty()) return 0;
  if (polynomial.begin()->first.empty()) return polynomial.begin()->second;
  if (polynomial.size() > most_terms) {
    fail(ErrorKind::unsupported, "a size expression has more than {} terms", most_terms);
  }
  if (polynomial.begin()->first.size() > most_factors) {
    fail(ErrorKind::unsupported, "a size expression multiplies more than {} sizes", most_factors);
  }
  const Bounds bounds = polynomial_bounds(polynomial);
  if (bounds.low == bounds.high) return static_cast<std::int64_t>(bounds.low);
  Table& all = table();
  const std::lock_guard lock(all.mutex);
  const auto [entry, is_new] = all.ids.try_emplace(polynomial, all.expressions.size());
  if (is_new) all.expressions.push_back({polynomial, bounds, names_in(polynomial, all)});
  Size size;
  size.bits_ = Size::first_expression + static_cast<std::int64_t>(entry->second);
  return size;
}

Size SizeTable::intern(Atom atom) {
  atom.bounds = atom_bounds(atom);
  const Atom* stored = nullptr;
  {
    Table& all = table();
    const std::lock_guard lock(all.mutex);
    atom.serial = all.atoms.size();
    stored = &all.atoms.try_emplace({atom.kind, atom.name, bits(atom.a), bits(atom.b)}, atom)
                  .first->second;
  }
  return intern(Polynomial{{Monomial{stored}, 1}});
}

Polynomial SizeTable::polynomial(Size size) {
  if (size.is(0)) return {};
  if (size.is_number()) return {{Monomial(), size}};
  return expression_at(size.expression_id()).polynomial;
}

Bounds SizeTable::bounds(Size size) {
  if (!size.is_number()) return expression_at(size.expression_id()).bounds;
  const auto value = static_cast<double>(size.bits_);
  return sound({value, value});
}

const std::vector<const Atom*>& SizeTable::names(Size expression) {
  return expression_at(expression.expression_id()).names;
}

const Atom* SizeTable::atom(Size size) {
  if (size.is_number()) return nullptr;
  const Polynomial& polynomial = expression_at(size.expression_id()).polynomial;
  const auto& [monomial, coefficient] = *polynomial.begin();
  return polynomial.size() == 1 && coefficient == 1 && monomial.size() == 1 ? monomial[0] : nullptr;
}

}  // namespace plait
