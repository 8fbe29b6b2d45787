#include "ir/decompositions.h"

namespace plait::ir {

Types Decompose::results(Layouts inputs) const {
  const DType own = inputs[0]->dtype;
  const DType real = real_type(own);
  const Shape& shape = inputs[0]->shape;
  const size_t leading = shape.size() - 2;
  const Size m = shape[leading];
  const Size n = shape[leading + 1];
  const Size k = smaller(m, n);
  const auto each = [&](DType dtype, const Shape& sizes) {
    TensorType type{dtype, shape.part(0, leading)};
    type.shape.append(sizes);
    return type;
  };
  switch (kind) {
    case Kind::det: return {each(own, {})};
    case Kind::slogdet: return {each(own, {}), each(real, {})};
    case Kind::inv:
    case Kind::cholesky: return {{own, shape}};
    case Kind::solve: return {{own, inputs[1]->shape}};
    case Kind::qr: return {each(own, {m, k}), each(own, {k, n})};
    case Kind::complete_qr: return {each(own, {m, m}), each(own, {m, n})};
    case Kind::svd: return {each(own, {m, k}), each(real, {k}), each(own, {k, n})};
    case Kind::full_svd: return {each(own, {m, m}), each(real, {k}), each(own, {n, n})};
    case Kind::svdvals: return {each(real, {k})};
    case Kind::eigh: return {each(real, {n}), {own, shape}};
    case Kind::eigvalsh: return {each(real, {n})};
    case Kind::eig: return {each(complex128, {n}), {complex128, shape}};
    case Kind::eigvals: return {each(complex128, {n})};
  }
  return {};
}

}  // namespace plait::ir
