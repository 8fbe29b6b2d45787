#include "shape/symbols.h"

#include <algorithm>
#include <ostream>

#include "base/fail.h"
#include "shape/size_table.h"

namespace plait {
namespace {

using Kind = Atom::Kind;

Size as_size(const Atom& atom) { return SizeTable::intern(Polynomial{{Monomial{&atom}, 1}}); }

std::string atom_text(const Atom& atom) {
  const auto operand = [](Size size) {
    return size.is_number() || is_symbol(size) ? to_string(size) : fmt::format("({})", size);
  };
  switch (atom.kind) {
    case Kind::divide: return fmt::format("({} // {})", operand(atom.a), operand(atom.b));
    case Kind::min: return fmt::format("min({}, {})", atom.a, atom.b);
    case Kind::max: return fmt::format("max({}, {})", atom.a, atom.b);
    case Kind::broadcast: return fmt::format("broadcast({}, {})", atom.a, atom.b);
    default: return atom.name;
  }
}

/// Sizes that do not broadcast give either one: the guard that came with the atom reports them.
Size broadcast(Size a, Size b) {
  if (a.is(1) || same(a, b)) return b;
  if (b.is(1) || a.is_number()) return a;
  return b.is_number() ? b : detail::broadcast_symbolic(a, b);
}

}  // namespace

Size Size::named(std::string_view name) {
  if (name.empty()) fail(ErrorKind::value, "a named size needs a name that is not empty");
  return SizeTable::intern({Kind::named, std::string(name), 0, 0});
}

Size signed_symbol(const std::string& name) {
  return SizeTable::intern({Kind::signed_named, name, 0, 0});
}

bool is_symbol(Size size) {
  const Atom* atom = SizeTable::atom(size);
  return atom != nullptr && atom->is_named();
}

bool contains(const Shape& sizes, Size wanted) {
  return std::ranges::any_of(sizes, [&](Size size) { return same(size, wanted); });
}

bool is_static(const Shape& shape) { return std::ranges::all_of(shape, &Size::is_number); }

void collect_symbols(Size size, Shape& symbols) {
  if (size.is_number()) return;
  for (const auto& term : SizeTable::polynomial(size)) {
    for (const Atom* atom : term.first) {
      collect_symbols(atom->a, symbols);
      collect_symbols(atom->b, symbols);
      if (atom->is_named() && !contains(symbols, as_size(*atom))) symbols.push_back(as_size(*atom));
    }
  }
}

const Size* Bindings::find(Size symbol) const {
  for (const Entry& entry : entries_) {
    if (same(entry.symbol, symbol)) return &entry.value;
  }
  return nullptr;
}

Size Bindings::substitute(Size size) const {
  if (const Size* value = find(size)) return *value;
  const auto atom_value = [&](const Atom& atom) {
    const Size a = (*this)(atom.a);
    const Size b = (*this)(atom.b);
    switch (atom.kind) {
      case Kind::divide: return b.is(0) ? b : a / b;  // as integer tensors divide
      case Kind::min: return smaller(a, b);
      case Kind::max: return larger(a, b);
      case Kind::broadcast: return broadcast(a, b);
      default: break;
    }
    const Size symbol = as_size(atom);
    const Size* value = find(symbol);
    return value != nullptr ? *value : symbol;
  };
  Size total = 0;
  for (const auto& [monomial, coefficient] : SizeTable::polynomial(size)) {
    Size term = coefficient;
    for (const Atom* atom : monomial) term *= atom_value(*atom);
    total += term;
  }
  return total;
}

Shape Bindings::operator()(Shape shape) const {
  for (Size& size : shape) size = (*this)(size);
  return shape;
}

std::string to_string(const Bindings& bindings) {
  return join(bindings, [](const Bindings::Entry& entry) {
    return fmt::format("{} = {}", entry.symbol, entry.value);
  });
}

std::string to_string(Size size) {
  if (size.is_number()) return std::to_string(std::int64_t{size});
  std::string text;
  for (const auto& [monomial, coefficient] : SizeTable::polynomial(size)) {
    if (coefficient < 0) text += text.empty() ? "-" : " - ";
    if (coefficient > 0 && !text.empty()) text += " + ";
    std::string term = std::to_string(coefficient).substr(coefficient < 0 ? 1 : 0);
    for (const Atom* atom : monomial) term += " * " + atom_text(*atom);
    text += term.starts_with("1 * ") ? term.substr(4) : term;
  }
  return text;
}

std::string to_string(const Shape& shape) {
  return "[" + join(shape, [](Size size) { return to_string(size); }) + "]";
}

std::string to_string(const Ints& numbers) { return to_string(Shape(numbers)); }

std::ostream& operator<<(std::ostream& stream, Size size) { return stream << to_string(size); }

std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  return stream << to_string(shape);
}

}  // namespace plait
