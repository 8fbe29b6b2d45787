#include "shape/symbols.h"

#include <algorithm>
#include <optional>
#include <ostream>

#include "base/fail.h"
#include "shape/size_table.h"

namespace plait {
namespace {

using AtomKind = Atom::Kind;

Size as_size(const Atom& atom) { return SizeTable::intern(Polynomial{{Monomial{&atom}, 1}}); }

/// Writes expressions out in full, unless that takes more than a few lines.
class Printer {
 public:
  std::optional<std::string> print(Size size) && {
    add(size);
    return is_full() ? std::nullopt : std::optional(std::move(text_));
  }

 private:
  /// Each level writes before it descends, so this bounds the depth too.
  bool is_full() const { return text_.size() > 400; }

  void add(Size size) {
    if (size.is(0)) text_ += '0';
    bool first = true;
    for (const auto& [monomial, coefficient] : SizeTable::polynomial(size)) {
      if (coefficient < 0) text_ += first ? "-" : " - ";
      if (coefficient > 0 && !first) text_ += " + ";
      first = false;
      const std::string digits = std::to_string(coefficient).substr(coefficient < 0 ? 1 : 0);
      bool follows = digits != "1" || monomial.empty();
      if (follows) text_ += digits;
      for (const Atom* atom : monomial) {
        if (is_full()) return;
        if (std::exchange(follows, true)) text_ += " * ";
        add(*atom);
      }
    }
  }

  void add(const Atom& atom) {
    switch (atom.kind) {
      case AtomKind::divide: return add_pair("(", " // ", atom);
      case AtomKind::min: return add_pair("min(", ", ", atom);
      case AtomKind::max: return add_pair("max(", ", ", atom);
      case AtomKind::broadcast: return add_pair("broadcast(", ", ", atom);
      default: text_ += atom.name;
    }
  }

  void add_pair(const char* opening, const char* separator, const Atom& atom) {
    for (const auto& [before, operand] : {std::pair(opening, atom.a), {separator, atom.b}}) {
      const bool bare = atom.kind != AtomKind::divide || operand.is_number() || is_symbol(operand);
      text_ += before;
      if (!bare) text_ += '(';
      add(operand);
      if (!bare) text_ += ')';
    }
    text_ += ')';
  }

  std::string text_;
};

/// Sizes that do not broadcast give either one: the guard that came with the atom reports them.
Size broadcast(Size a, Size b) {
  if (a.is(1) || same(a, b)) return b;
  if (b.is(1) || a.is_number()) return a;
  return b.is_number() ? b : detail::broadcast_symbolic(a, b);
}

}  // namespace

Size Size::named(std::string_view name) {
  if (name.empty()) fail(ErrorKind::value, "a named size needs a name that is not empty");
  return SizeTable::intern({AtomKind::named, std::string(name), 0, 0});
}

Size signed_symbol(const std::string& name) {
  return SizeTable::intern({AtomKind::signed_named, name, 0, 0});
}

bool is_symbol(Size size) {
  const Atom* atom = SizeTable::atom(size);
  return atom != nullptr && atom->is_named();
}

SizeStep last_step(Size expression) {
  if (const Atom* atom = SizeTable::atom(expression)) {
    const int after_divide = static_cast<int>(atom->kind) - static_cast<int>(AtomKind::divide);
    return {SizeStep::Kind(static_cast<int>(SizeStep::Kind::divide) + after_divide), atom->a,
            atom->b};
  }
  Polynomial terms = SizeTable::polynomial(expression);
  auto [monomial, coefficient] = std::pair<Monomial, std::int64_t>(*terms.begin());
  if (terms.size() > 1) {
    const Size first = SizeTable::intern(Polynomial{{monomial, coefficient}});
    return {SizeStep::Kind::add, first, expression - first};
  }
  const Size factor = as_size(*monomial.back());
  monomial.pop_back();
  const Size rest =
      monomial.empty() ? Size(coefficient) : SizeTable::intern(Polynomial{{monomial, coefficient}});
  return {SizeStep::Kind::multiply, factor, rest};
}

bool contains(const Shape& sizes, Size wanted) {
  return std::ranges::any_of(sizes, [&](Size size) { return same(size, wanted); });
}

bool is_static(const Shape& shape) { return std::ranges::all_of(shape, &Size::is_number); }

void collect_symbols(Size size, Shape& symbols) {
  if (size.is_number()) return;
  for (const Atom* name : SizeTable::names(size)) {
    if (const Size symbol = as_size(*name); !contains(symbols, symbol)) symbols.push_back(symbol);
  }
}

void Bindings::bind(Size symbol, Size value) {
  entries_.push_back({symbol, value});
  if (!worked_out_.empty() && is_symbol(symbol)) worked_out_.clear();
}

const Size* Bindings::find(Size symbol) const {
  for (const Entry& entry : entries_) {
    if (same(entry.symbol, symbol)) return &entry.value;
  }
  return nullptr;
}

Size Bindings::substitute(Size size) const {
  if (const Size* value = find(size)) return *value;
  const auto is_open = [&](Size part) {
    return !part.is_number() && !worked_out_.contains(SizeTable::id(part));
  };
  for (Shape pending = {size}; !pending.empty();) {
    const Size next = pending.back();
    const std::size_t count = pending.size();
    if (is_open(next)) {
      for (const auto& term : SizeTable::polynomial(next)) {
        for (const Atom* atom : term.first) {
          if (is_open(atom->a)) pending.push_back(atom->a);
          if (is_open(atom->b)) pending.push_back(atom->b);
        }
      }
      if (pending.size() > count) continue;
      worked_out_.emplace(SizeTable::id(next), evaluate(next));
    }
    pending.resize(count - 1, 0);
  }
  return worked_out_.at(SizeTable::id(size));
}

Size Bindings::evaluate(Size expression) const {
  const auto operand_value = [&](Size operand) {
    return operand.is_number() ? operand : worked_out_.at(SizeTable::id(operand));
  };
  const auto atom_value = [&](const Atom& atom) {
    const Size a = operand_value(atom.a);
    const Size b = operand_value(atom.b);
    switch (atom.kind) {
      case AtomKind::divide: return b.is(0) ? b : a / b;  // as integer tensors divide
      case AtomKind::min: return smaller(a, b);
      case AtomKind::max: return larger(a, b);
      case AtomKind::broadcast: return broadcast(a, b);
      default: break;
    }
    const Size symbol = as_size(atom);
    const Size* value = find(symbol);
    return value != nullptr ? *value : symbol;
  };
  Size total = 0;
  for (const auto& [monomial, coefficient] : SizeTable::polynomial(expression)) {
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
  if (is_symbol(size)) return SizeTable::atom(size)->name;
  if (std::optional<std::string> text = Printer().print(size)) return std::move(*text);
  // The id keeps two such sizes from looking equal.
  return fmt::format("<expression {} of {}>", SizeTable::id(size),
                     join(SizeTable::names(size), [](const Atom* atom) { return atom->name; }));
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
