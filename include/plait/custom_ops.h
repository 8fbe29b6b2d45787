// ONNX ops of your own.
#pragma once

#include <plait/tensor.h>

#include <functional>
#include <map>
#include <variant>

namespace plait {

using Attribute = std::variant<std::int64_t, double, std::string, Tensor, std::vector<std::int64_t>,
                               std::vector<double>, std::vector<std::string>>;
using Attributes = std::map<std::string, Attribute>;

/// It gives a node's outputs. An input that the node leaves out is no tensor.
using OpFunction =
    std::function<std::vector<Tensor>(const std::vector<Tensor>&, const Attributes&)>;

/// Defines an op for the models that are loaded from now on, in place of any other of its name. The
/// function is called on recorded tensors, as by `compile`; in Python, as `function(*inputs,
/// **attributes)`. With no function, the definition is taken back.
void register_op(const std::string& domain, const std::string& op_type, OpFunction function);

}  // namespace plait
