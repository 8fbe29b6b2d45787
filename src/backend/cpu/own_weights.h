// Weights that are packed where they lie, so that a model holds each only once.
#pragma once

#include <map>
#include <optional>

#include "base/array.h"

namespace plait::cpu {

/// The constants that only one model can reach. Every Array that points to a reordered one is
/// stale, so whoever wants its elements must ask here. A plain copy is then made, once.
class OwnWeights {
 public:
  void adopt(const detail::StorageRef& storage);

  /// Rewrites the weight at `data` so that this view of it is row-major. Empty, with nothing
  /// changed, unless the view is the whole of an adopted weight that nothing has read yet. `spare`
  /// is working memory, which may be null at first.
  std::optional<Array> reorder(std::byte* data, const Layout& view, Array& spare);

  /// Where the elements that began at `data` now lie in their first order, and always will.
  std::byte* plain(std::byte* data);
  /// The same for any array, which may have no storage.
  void make_plain(Array& array);

 private:
  struct Weight {
    detail::StorageRef storage;
    std::optional<Layout> reordered_as = {};
    /// `storage` itself, if the weight was read before it could be reordered.
    detail::StorageRef plain = {};
  };

  static const detail::StorageRef& plain_storage(Weight& weight);

  std::map<const std::byte*, Weight> weights_;
  int64_t most_bytes_ = 0;
};

}  // namespace plait::cpu
