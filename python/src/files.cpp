// load, save and plait.image
#include <strings.h>

#include "convert.h"

namespace plait::python {
namespace {

using namespace nb::literals;
using std::filesystem::path;

nb::object load_tensors(const path& file) {
  const NamedTensors tensors = load(file);
  return strcasecmp(file.extension().c_str(), ".npy") == 0 ? to_python(tensors[0])
                                                           : to_python(tensors);
}

void save_tensors(const path& file, nb::handle tensors) {
  nb::hasattr(tensors, "keys") ? save(file, from_python<NamedTensors>(tensors))
                               : save(file, to_tensor(tensors));
}

}  // namespace

void bind_files(nb::module_& module) {
  module.def("load", wrapped(load_tensors), "path"_a,
             "A tensor from a .npy file, or a dict of them from a .npz file.");
  module.def("save", wrapped(save_tensors), "path"_a, "tensors"_a,
             "Writes a tensor, or a dict of them, by the file's extension.");
  nb::module_ images =
      module.def_submodule("image", "PNG and JPEG files as uint8 [height, width, channels].");
  images.def("read", wrapped(image::read), "path"_a, "channels"_a = 3);
  images.def("write", wrapped(image::write), "path"_a, "pixels"_a);
}

}  // namespace plait::python
