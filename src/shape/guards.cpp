// The parts of the shape rules that cannot be constexpr: their errors, and their guards.
#include "shape/guards.h"

#include <algorithm>

#include "base/fail.h"

namespace plait {
namespace {

using detail::Relation;

thread_local std::vector<Guard>* collected_guards = nullptr;

std::optional<Shape> copied(const Shape* shape) {
  return shape != nullptr ? std::optional(*shape) : std::nullopt;
}

}  // namespace

GuardCollector::GuardCollector(std::vector<Guard>& guards)
    : outer_(std::exchange(collected_guards, &guards)) {}

GuardCollector::~GuardCollector() { collected_guards = outer_; }

void require_guard(const Guard& guard, const Bindings& bindings) {
  const Shape first = bindings(guard.first.value_or(Shape()));
  const Shape second = bindings(guard.second.value_or(Shape()));
  detail::require(
      guard.relation, bindings(guard.a), bindings(guard.b),
      {guard.op, guard.expected, guard.first ? &first : nullptr, guard.second ? &second : nullptr});
}

void detail::require_symbolic(Relation relation, Size a, Size b, const Why& why) {
  if (relation == Relation::at_least ? provably_at_least(a, b) : same(a, b)) return;
  if (relation == Relation::broadcasts_to && a.is(1)) return;
  const Size gap = a - b;
  if (relation != Relation::broadcasts_to && gap.is_number()) fail_shape(why);
  if (collected_guards == nullptr) {
    fail(ErrorKind::value,
         "{}: the size {} has a name, which only a function under compile can use", why.op.name,
         a.is_number() ? b : a);
  }
  const bool known = std::ranges::any_of(*collected_guards, [&](const Guard& guard) {
    return guard.relation == relation && same(guard.a, a) && same(guard.b, b);
  });
  if (!known) {
    collected_guards->push_back(
        {relation, a, b, why.op.name, why.expected, copied(why.first), copied(why.second)});
  }
}

void detail::fail_shape(const Why& why) {
  std::string got;
  if (why.first != nullptr) got = fmt::format(", but got {}", *why.first);
  if (why.second != nullptr) got += fmt::format(" and {}", *why.second);
  fail(ErrorKind::value, "{}: expected {}{}", why.op.name, why.expected, got);
}

void detail::fail_axis(const char* op, std::int64_t axis, std::size_t rank) {
  fail(ErrorKind::index, "{}: axis {} is out of range for a tensor of {} axes", op, axis, rank);
}

void detail::fail_rank(const char* op, std::size_t rank) {
  fail(ErrorKind::value, "{}: a tensor may have at most {} axes, but this one would have {}", op,
       max_rank, rank);
}

}  // namespace plait
