// Requirements on named sizes that could not be proved while recording.
#pragma once

#include <plait/detail/shape_rules.h>

#include <optional>
#include <string>
#include <vector>

#include "shape/symbols.h"

namespace plait {

struct Guard {
  detail::Relation relation;
  Size a;
  Size b;
  // The parts of the message. The shapes are shown with the sizes that broke the guard.
  const char* op;
  const char* expected;
  std::optional<Shape> first;
  std::optional<Shape> second;
};

/// Requires it again with these sizes. On numbers that checks it; on names it records it anew.
void require_guard(const Guard& guard, const Bindings& bindings);

/// While it lives, it receives the guards that this thread's shape rules leave behind.
class GuardCollector {
 public:
  explicit GuardCollector(std::vector<Guard>& guards);
  GuardCollector(const GuardCollector&) = delete;
  GuardCollector& operator=(const GuardCollector&) = delete;
  ~GuardCollector();

 private:
  std::vector<Guard>* outer_;
};

}  // namespace plait
