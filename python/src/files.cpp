// load, save and plait.image
#include <strings.h>

#include "convert.h"

namespace plait::python {
namespace {

using namespace nb::literals;
using std::filesystem::path;

/// Lets other Python threads run, so that a pool of them can decode files side by side.
template <auto function, class... Arguments>
auto without_gil(Arguments... arguments) {
  const nb::gil_scoped_release release;
  return function(arguments...);
}

nb::object load_tensors(const path& file) {
  const NamedTensors tensors = without_gil<load>(file);
  return strcasecmp(file.extension().c_str(), ".npy") == 0 ? to_python(tensors[0])
                                                           : to_python(tensors);
}

void save_tensors(const path& file, nb::handle tensors) {
  const auto write = [&](const auto& contents) {
    const nb::gil_scoped_release release;
    save(file, contents);
  };
  nb::hasattr(tensors, "keys") ? write(from_python<NamedTensors>(tensors))
                               : write(to_tensor(tensors));
}

Tensor read_image(const path& file, int channels) {
  return without_gil<image::read>(file, channels);
}

void write_image(const path& file, const Tensor& pixels) {
  without_gil<image::write>(file, pixels);
}

}  // namespace

void bind_files(nb::module_& module) {
  module.def("load", wrapped(load_tensors), "path"_a,
             "A tensor from a .npy file, or a dict of them from a .npz file.");
  module.def("save", wrapped(save_tensors), "path"_a, "tensors"_a,
             "Writes a tensor, or a dict of them, by the file's extension.");
  nb::module_ images =
      module.def_submodule("image", "PNG and JPEG files as uint8 [height, width, channels].");
  images.def("read", wrapped(read_image), "path"_a, "channels"_a = 3,
             "Reads an image as 1 (grey), 3 (RGB) or 4 (RGBA) channels, upright.");
  images.def("write", wrapped(write_image), "path"_a, "pixels"_a,
             "Writes a .png, .jpg or .jpeg file.");
}

}  // namespace plait::python
