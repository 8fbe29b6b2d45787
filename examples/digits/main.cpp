// Reads handwritten digits. The preparation of the pictures, a network from an ONNX file and the
// choice of the best score are compiled into one plan.
#include <plait/plait.h>

#include <algorithm>
#include <chrono>
#include <iostream>

namespace fs = std::filesystem;
namespace pl = plait;

namespace {

constexpr int picture_side = 128;
constexpr int network_side = 16;

pl::Model compile_reader(const pl::Model& network) {
  return pl::compile(
      [&](const pl::Tensor& pictures) {
        const pl::Tensor ink = 1 - pictures.permute_dims({0, 3, 1, 2}).astype(pl::float32) / 255;
        const pl::Tensor small = pl::nn::avg_pool2d(ink, picture_side / network_side);
        return pl::argmax(network(small), -1);
      },
      pl::Spec{pl::uint8, {"batch", picture_side, picture_side, 1}, "pictures"});
}

std::vector<fs::path> png_files(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::path& file : fs::directory_iterator(folder)) {
    if (file.extension() == ".png") files.push_back(file);
  }
  if (files.empty()) throw std::runtime_error("there are no PNG files in " + folder.string());
  std::ranges::sort(files);
  return files;
}

pl::Tensor read_picture(const fs::path& file) {
  pl::Tensor picture = pl::image::read(file, 1);
  if (picture.shape(0) != picture_side || picture.shape(1) != picture_side) {
    throw std::runtime_error(file.string() + " must be " + std::to_string(picture_side) +
                             " pixels wide and high");
  }
  return picture;
}

/// Whether every file is read as the digit that its name starts with.
bool read_digits(const fs::path& folder) {
  const std::vector<fs::path> files = png_files(folder);
  std::vector<pl::Tensor> pictures;
  for (const fs::path& file : files) pictures.push_back(read_picture(file));
  const pl::Tensor batch = pl::stack(pictures);

  const pl::Model reader = compile_reader(pl::load_model(folder / "digits.onnx"));
  reader.prepare({{"batch", batch.shape(0)}});

  const auto start = std::chrono::steady_clock::now();
  const pl::Tensor digits = reader(batch);
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;

  std::size_t right = 0;
  for (std::size_t i = 0; i < files.size(); ++i) {
    const std::string name = files[i].filename().string();
    const int digit = digits.at<int>(i);
    const bool is_right = digit == name[0] - '0';
    right += is_right ? 1 : 0;
    std::cout << name << " reads as " << digit << (is_right ? "\n" : " (wrong)\n");
  }
  std::cout.precision(3);
  std::cout << right << " of " << files.size() << " right, in " << time.count() << " ms ("
            << pl::instruction_set() << ", threads: " << pl::get_threads() << ")\n";
  return right == files.size();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: plait_demo FOLDER, such as examples/digits\n";
    return 2;
  }
  try {
    return read_digits(argv[1]) ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << "plait_demo: " << error.what() << '\n';
    return 1;
  }
}
