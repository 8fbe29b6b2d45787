#include "ir/routines.h"

namespace plait::ir {

Types Fourier::results(Layouts inputs) const {
  const DType dtype = inputs[0]->dtype;
  Shape shape = inputs[0]->shape;
  shape[axis] = kind == Kind::from_real ? count / 2 + 1 : count;
  return {{kind == Kind::to_real ? real_type(dtype) : complex_type(dtype), shape}};
}

}  // namespace plait::ir
