// Whose memory a tensor uses. Each function takes whatever `AnyView` does, in any layout.
#pragma once

#include <plait/creation.h>

#include <memory_resource>

namespace plait {

namespace detail {
Tensor share(const AnyView& view, const std::shared_ptr<const void>& keeper, Identity owner);
}

/// A tensor with its own copy of the elements.
Tensor copy_of(const AnyView& view);
/// A tensor over the producer's memory, which must outlive it. What is read-only stays so.
Tensor borrow(const AnyView& view);

/// A tensor that takes over an object, such as a vector or a matrix, and destroys it with its last
/// handle. `Tensor::owner` finds it again.
template <Viewable Owner>
  requires(!std::is_reference_v<Owner>)
Tensor adopt(Owner&& owner) {
  const auto kept = std::make_shared<Owner>(std::forward<Owner>(owner));
  return detail::share(*kept, kept, detail::Identity(kept.get()));
}
/// The same for memory that `deleter(data)` frees. If this fails, it is freed at once.
template <Number T, std::invocable<T*> Deleter>
Tensor adopt(T* data, const Shape& shape, Deleter deleter, const Ints& strides = {}) {
  const std::shared_ptr<T> kept(data, std::move(deleter));
  return wrap({data, dtype_of<T>, shape, strides, std::is_const_v<T>, [kept] {}});
}

/// A tensor whose elements are not set, in memory from this resource, which must outlive it.
Tensor empty_in(std::pmr::memory_resource& resource, const Shape& shape, DType dtype = float32);

/// While it lives, this thread's new tensors are cut from one block of memory, which is used again
/// each time that they have all gone. A tensor may outlive the arena, and then keeps the block.
class Arena {
 public:
  /// A full block is replaced by another. A tensor that is larger than one comes from the heap.
  explicit Arena(std::int64_t block_bytes);
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  /// Whether it lies in the current block.
  bool holds(const Tensor& x) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace plait
