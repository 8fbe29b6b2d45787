#pragma once

#include "onnx/import.h"

namespace plait {

/// Of the options, it takes those that say how the model runs.
Model import_model(std::shared_ptr<const onnx::Source> source, onnx::Edits edits,
                   const ModelOptions& options);

}  // namespace plait
