// load, save and plait.image
#include <strings.h>

#include "function.h"

namespace plait::python {
namespace {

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

void bind_files(const Scope& scope) {
  scope.def("load(path)", load_tensors);
  scope.def("save(path, tensors)", save_tensors);
  const Scope images =
      scope.submodule("image", "PNG and JPEG files as uint8 [height, width, channels].");
  images.def("read(path, channels=3)", read_image);
  images.def("write(path, pixels)", write_image);
}

}  // namespace plait::python
