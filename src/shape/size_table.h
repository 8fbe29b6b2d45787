// The expressions behind symbolic Sizes. Only this folder looks inside them.
//
// An expression is a polynomial with integer coefficients, in a canonical order. Its variables are
// atoms: named sizes, and operations that a polynomial cannot express.
//
// Expressions share their parts, and each layer of a network may add a level. So a walk over one
// must neither visit a part twice nor recurse without a bound.
#pragma once

#include <plait/size.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace plait {

/// The least and the greatest value that an expression can take. Either may be infinite.
struct Bounds {
  double low = 0;
  double high = 0;
};

struct Atom {
  enum class Kind : std::uint8_t { named, signed_named, divide, min, max, broadcast };

  Kind kind = Kind::named;
  std::string name;
  Size a;
  Size b;
  // The table sets these.
  Bounds bounds = {};
  std::size_t serial = 0;  ///< above that of every atom in `a` and `b`

  bool is_named() const { return kind <= Kind::signed_named; }
};

inline bool by_serial(const Atom* a, const Atom* b) { return a->serial < b->serial; }

/// A product of atoms, sorted by serial. Empty for the constant term.
using Monomial = std::vector<const Atom*>;

/// Higher degrees first, which is the order that long division needs.
struct MonomialOrder {
  bool operator()(const Monomial& a, const Monomial& b) const;
};

/// No coefficient is zero.
using Polynomial = std::map<Monomial, std::int64_t, MonomialOrder>;

/// Keeps one copy of each distinct expression, for the life of the process.
class SizeTable {
 public:
  static Size intern(const Polynomial& polynomial);
  static Size intern(Atom atom);
  static Polynomial polynomial(Size size);
  static Bounds bounds(Size size);
  /// Null unless the size is exactly one atom.
  static const Atom* atom(Size size);
  /// The named atoms in an expression, at any depth, sorted by serial.
  static const std::vector<const Atom*>& names(Size expression);
  /// Tells expressions apart, and orders them by age.
  static std::uint64_t id(Size expression) { return expression.expression_id(); }
};

}  // namespace plait
