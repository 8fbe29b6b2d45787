// Named sizes: finding them in expressions, and giving them values.
#pragma once

#include <plait/detail/shape_rules.h>
#include <plait/size.h>

#include <map>
#include <utility>
#include <vector>

namespace plait {

/// Unlike `Size(name)`, this one may stand for a negative number.
Size signed_symbol(const std::string& name);

/// Whether the size is one name and nothing more.
bool is_symbol(Size size);

/// Adds to `symbols` those that `size` mentions and that it lacks.
void collect_symbols(Size size, Shape& symbols);

bool contains(const Shape& sizes, Size wanted);
bool is_static(const Shape& shape);

/// The last operation of an expression that is neither a number nor one name.
struct SizeStep {
  enum class Kind : std::uint8_t { add, multiply, divide, min, max, broadcast };
  Kind kind;
  Size a;
  Size b;
};
SizeStep last_step(Size expression);

/// True only if it holds for every value of the named sizes.
bool provably_at_least(Size a, Size b);

/// Values for named sizes: numbers when a model runs, and expressions when it is inlined.
/// It remembers what it has worked out, so even a const one is for one thread at a time.
class Bindings {
 public:
  struct Entry {
    Size symbol;
    Size value;
  };

  void bind(Size symbol, Size value);
  /// Null if the symbol has no value.
  const Size* find(Size symbol) const;

  /// The size with every bound symbol replaced, and simplified.
  Size operator()(Size size) const { return size.is_number() ? size : substitute(size); }
  Shape operator()(Shape shape) const;

  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  Size substitute(Size size) const;
  /// For an expression whose atoms' operands are all worked out.
  Size evaluate(Size expression) const;

  detail::SmallVector<Entry> entries_;
  mutable std::map<std::uint64_t, Size> worked_out_;  ///< by the expression's id
};

/// Such as "batch = 2, length = 7".
std::string to_string(const Bindings& bindings);

}  // namespace plait
