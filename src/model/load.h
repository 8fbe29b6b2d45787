#pragma once

#include "onnx/import.h"
#include "onnx/tensors.h"

namespace plait {

/// Of the options, it takes those that say how the model runs.
Model import_model(std::shared_ptr<const onnx::Source> source, onnx::Edits edits,
                   const ModelOptions& options);

/// `load_model` from bytes, for a model whose weights may be in other files.
Model load_model_with_files(std::string_view bytes, const onnx::ExternalFiles& files,
                            const ModelOptions& options);

}  // namespace plait
