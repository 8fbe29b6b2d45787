// What a Decompose node can work out.
#pragma once

#include "ir/routines.h"

namespace plait::ir {

/// Each has the results of its namesake in plait::linalg. Inputs are float64 or complex128, and the
/// two of `solve` have one type and the same leading axes.
enum class Decompose::Kind : std::uint8_t {
  det,
  slogdet,
  inv,
  solve,
  cholesky,
  qr,
  complete_qr,
  svd,
  full_svd,
  svdvals,
  eigh,
  eigvalsh,
  eig,
  eigvals,
};

}  // namespace plait::ir
