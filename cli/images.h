// Between image files and the tensors that models take and give.
#pragma once

#include <plait/model.h>

#include "commands.h"

namespace plait::cli {

/// Reads the images as one tensor that suits `spec`. Adds a note for each that it resizes.
Tensor fit_images(const std::vector<std::string>& paths, const Spec& spec,
                  const Normalization& normalization, std::vector<std::string>& notes);

/// An image-shaped output as uint8 pixels. Floats and bools span 0 to 1.
Tensor to_pixels(const std::string& name, const Tensor& output);

}  // namespace plait::cli
