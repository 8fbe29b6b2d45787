// ResNet-18, written with Typed tensors. The compiler works out every shape between the layers, and
// a wrong one is a compile error. The program checks its scores against those of an ONNX file.
//
// The weights are the `state_dict` of torchvision's resnet18, saved as safetensors or npz.
#include <plait/typed.h>

#include <iostream>

namespace pl = plait;
namespace nn = plait::nn;

namespace {

using Images = pl::Typed<float, pl::Meaning{"image"}, "batch", pl::Axis{"channel", 3}, 224, 224>;
using Scores = pl::Typed<float, "batch", pl::Axis{"class", 1000}>;

template <int channels>
using PerChannel = pl::Typed<float, pl::Axis{"channel", channels}>;

class ResNet18 {
  template <int outputs, int size, int stride, pl::TypedTensor X>
  auto normalized_conv(const X& x, const std::string& conv, const std::string& norm) const {
    const pl::Typed<float, outputs, X::axis(1), size, size> weight(weights_[conv + ".weight"]);
    const auto vector = [&](const char* name) {
      return PerChannel<outputs>(weights_[norm + name]);
    };
    return nn::batch_norm(nn::conv2d<{.stride = stride, .padding = size / 2}>(x, weight),
                          vector(".running_mean"), vector(".running_var"), vector(".weight"),
                          vector(".bias"));
  }

  template <int outputs, int stride, pl::TypedTensor X>
  auto block(const X& x, const std::string& name) const {
    const auto inner =
        nn::relu(normalized_conv<outputs, 3, stride>(x, name + ".conv1", name + ".bn1"));
    const auto change = normalized_conv<outputs, 3, 1>(inner, name + ".conv2", name + ".bn2");
    if constexpr (stride == 1) {
      return nn::relu(change + x);
    } else {
      return nn::relu(change + normalized_conv<outputs, 1, stride>(x, name + ".downsample.0",
                                                                   name + ".downsample.1"));
    }
  }

  template <int outputs, int stride, pl::TypedTensor X>
  auto stage(const X& x, const std::string& name) const {
    return block<outputs, 1>(block<outputs, stride>(x, name + ".0"), name + ".1");
  }

  pl::NamedTensors weights_;

 public:
  explicit ResNet18(pl::NamedTensors weights) : weights_(std::move(weights)) {}

  Scores operator()(const Images& images) const {
    const auto stem = nn::relu(normalized_conv<64, 7, 2>(images, "conv1", "bn1"));
    const auto pooled = nn::max_pool2d<3, {.stride = 2, .padding = 1}>(stem);
    const auto early = stage<128, 2>(stage<64, 1>(pooled, "layer1"), "layer2");
    const auto late = stage<512, 2>(stage<256, 2>(early, "layer3"), "layer4");
    const pl::Typed<float, "batch", 512> features = pl::mean<2, 3>(late);
    const pl::Typed<float, pl::Axis{"class", 1000}, 512> weight(weights_["fc.weight"]);
    return nn::linear(features, weight, pl::Typed<float, 1000>(weights_["fc.bias"]));
  }
};

/// The largest difference between the two, over the largest score.
float difference(const char* weights, const char* onnx) {
  const auto ours = pl::compile(ResNet18(pl::load(weights)));
  const pl::TypedModel<Scores(Images)> theirs(pl::load_model(onnx));
  const Images images(pl::random::normal({1, 3, 224, 224}));
  const Scores expected = theirs(images);
  return (pl::max(pl::abs(ours(images) - expected)) / pl::max(pl::abs(expected))).at();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: plait_typed_resnet WEIGHTS.safetensors RESNET18.onnx\n";
    return 2;
  }
  try {
    const float part = difference(argv[1], argv[2]);
    std::cout << "the scores differ by " << part << " of the largest\n";
    return part <= 1e-4F ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << "plait_typed_resnet: " << error.what() << '\n';
    return 1;
  }
}
