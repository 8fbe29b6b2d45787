// Each opcode and cast as an expression, with the meaning that it has on the CPU. Operands are
// names of values, and may be repeated.
#pragma once

#include "backend/gpu/kernels/source.h"

namespace plait::gpu {

/// `dtype` is that of the last operand. A 16-bit float result is not yet rounded. Not for
/// `wrap_index`.
std::string opcode_text(Source& source, Opcode opcode, DType dtype, const std::string& a,
                        const std::string& b = {}, const std::string& c = {});
std::string cast_text(Source& source, DType from, DType to, const std::string& value);
std::string constant_text(DType dtype, const Scalar& value);

/// The position for an index that may count from the end. One that is out of range gives 0, and is
/// a fault if `is_real`.
std::string checked_index(Source& source, const std::string& index, const std::string& size,
                          const std::string& is_real);

/// Between `stored_type` and `value_type`.
std::string loaded(Source& source, DType dtype, const std::string& element);
std::string stored(Source& source, DType dtype, const std::string& value);
/// The nearest value that the type can hold.
std::string rounded(Source& source, DType dtype, const std::string& value);

}  // namespace plait::gpu
