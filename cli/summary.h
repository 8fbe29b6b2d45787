// Describing a tensor in a few lines.
#pragma once

#include <plait/tensor.h>

namespace plait::cli {

/// The name, type, shape and range, and then the values if few, and the best of a row of scores.
std::string summarize(const std::string& name, const Tensor& tensor);

}  // namespace plait::cli
