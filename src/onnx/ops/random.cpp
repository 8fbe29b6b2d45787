#include <plait/random.h>

#include <bit>

#include "onnx/node.h"

namespace plait::onnx {
namespace {

random::Options random_options(Node& node, DType dtype) {
  if (!node.has("seed")) return {dtype};
  const auto seed = node.op() == "Dropout" ? static_cast<std::uint64_t>(node.integer("seed"))
                                           : std::bit_cast<std::uint64_t>(node.real("seed"));
  return {dtype, random::Generator(seed)};
}

template <bool is_normal, bool is_like>
Tensor draw(Node& node) {
  const Shape shape = is_like ? node[0].shape() : Shape(node.integers("shape"));
  const random::Options options =
      random_options(node, node.type("dtype", is_like ? node[0].dtype() : float32));
  if (is_normal) return random::normal(shape, node.real("mean", 0), node.real("scale", 1), options);
  return random::uniform(shape, node.real("low", 0), node.real("high", 1), options);
}

Results dropout(Node& node) {
  const Tensor& x = node[0];
  const Tensor ratio = node.has_input(1) ? widened(node[1]) : asarray(node.real("ratio", 0.5F));
  const random::Options options = random_options(node, bool_);
  if (node.has_input(2) && node.known(node[2], "training mode").item<bool>()) {
    const Tensor kept = random::bernoulli(1 - ratio, x.shape(), options);
    return std::vector{astype(where(kept, x / (1 - ratio), 0), x.dtype()), kept};
  }
  return std::vector{x,
                     broadcast_to(asarray(true, node.opset() < 10 ? x.dtype() : bool_), x.shape())};
}

}  // namespace

void add_random_ops(OpTable& table) {
  table["RandomUniform"] = draw<false, false>;
  table["RandomUniformLike"] = draw<false, true>;
  table["RandomNormal"] = draw<true, false>;
  table["RandomNormalLike"] = draw<true, true>;
  table["Bernoulli"] = [](Node& node) {
    return astype(random::bernoulli(node[0], {}, random_options(node, bool_)),
                  node.type("dtype", node[0].dtype()));
  };
  table["Multinomial"] = [](Node& node) {
    return random::multinomial(nn::softmax(node[0]), node.integer("sample_size", 1),
                               random_options(node, node.type("dtype", int32)));
  };
  table["Dropout"] = dropout;
}

}  // namespace plait::onnx
