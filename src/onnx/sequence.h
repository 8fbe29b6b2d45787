// ONNX's sequences and optionals, made of tensors. The compiler and the back ends know only those.
#pragma once

#include <plait/tensor.h>

#include <memory>

namespace plait::onnx {

/// A list of tensors. Where its length or a position depends on data it is packed: one vector of
/// all the elements, and a matrix with a row of sizes for each tensor.
class Sequence {
 public:
  /// What is known of each tensor.
  struct Form {
    static constexpr std::int64_t varies = -1;

    DType dtype = float32;
    /// Nothing if the sequence is surely empty.
    std::optional<Ints> sizes;

    bool operator==(const Form&) const = default;
  };

  Sequence(DType dtype, std::vector<Tensor> items);
  Sequence(Form form, Tensor elements, Tensor shapes);
  /// The parts of `x` that have these lengths along an axis.
  static Sequence cut(const Tensor& x, const Tensor& lengths, std::size_t axis);

  DType dtype() const { return form_.dtype; }
  Size length() const;
  /// Whether a list can stand for it as it is.
  bool is_list() const { return !shapes_.defined(); }
  /// Whether its tensors have one rank, as packing needs.
  bool can_pack() const;
  Form form() const;
  /// What both forms allow, or nothing if their ranks or types differ.
  static std::optional<Form> widest(const Form& a, const Form& b);
  /// The elements and the sizes, for a form that allows this one.
  std::array<Tensor, 2> packed(const Form& form) const;

  Tensor at(const Tensor& position) const;
  /// With `count` tensors from `position` taken out, and `fresh`, if it is defined, put in.
  Sequence spliced(const Tensor& position, std::int64_t count, const Tensor& fresh) const;
  /// Without each tensor's axis of size 1.
  Sequence squeezed(std::size_t axis) const;
  Tensor joined(std::int64_t axis, bool new_axis) const;

 private:
  Sequence as_packed() const;
  Shape sizes_at(const Tensor& position) const;

  Form form_;
  std::vector<Tensor> items_;
  Tensor elements_;
  Tensor shapes_;
};

/// A tensor, a sequence, or neither: an input that is left out, or an optional with nothing in it.
struct Value {
  Value() = default;
  Value(Tensor tensor) : tensor(std::move(tensor)) {}
  Value(Sequence sequence) : sequence(std::make_shared<const Sequence>(std::move(sequence))) {}

  bool is_absent() const { return !tensor.defined() && !sequence; }

  Tensor tensor;
  std::shared_ptr<const Sequence> sequence;
};
using Values = std::vector<Value>;

}  // namespace plait::onnx
