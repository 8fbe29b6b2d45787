// load, save, their relatives and plait.image
#include <strings.h>

#include "feeds.h"
#include "function.h"

namespace plait::python {
namespace {

using std::filesystem::path;

/// Calls `write` without the GIL, and raises Python's own kind of error for a file that exists.
template <class Write>
auto writing(Write write) {
  try {
    return unlocked(write);
  } catch (const FileExistsError& error) {
    const nb::object type = nb::module_::import_("plait._errors").attr("FileExistsError");
    PyErr_SetObject(type.ptr(), to_python(std::string(error.what())).ptr());
    throw nb::python_error();
  }
}

nb::object load_tensors(const path& file, bool mmap, bool writable) {
  const NamedTensors tensors = unlocked([&] { return load(file, {mmap, writable}); });
  return strcasecmp(file.extension().c_str(), ".npy") == 0 ? to_python(tensors[0])
                                                           : to_python(tensors);
}

nb::object load_plain_metadata(const path& file) {
  nb::dict metadata;
  for (const auto& [key, value] : unlocked([&] { return load_metadata(file); }))
    metadata[to_python(key)] = to_python(value).attr("tolist")();
  return metadata;
}

void save_tensors(const path& file, nb::handle tensors, bool overwrite, nb::handle metadata) {
  SaveOptions options{.overwrite = overwrite};
  if (!metadata.is_none()) {
    if (!nb::hasattr(metadata, "keys")) fail_argument("a dict of strings", metadata);
    for (const nb::handle key : metadata.attr("keys")())
      options.metadata[from_python<std::string>(key)] = from_python<std::string>(metadata[key]);
  }
  const auto write = [&](const auto& contents) { writing([&] { save(file, contents, options); }); };
  nb::hasattr(tensors, "keys") ? write(from_python<NamedTensors>(tensors))
                               : write(to_tensor(tensors));
}

Tensor create_mapped_file(const path& file, const Shape& shape, std::optional<DType> dtype,
                          bool overwrite) {
  return writing([&] {
    return create_mapped(file, shape, dtype.value_or(float32), {.overwrite = overwrite});
  });
}

Tensor read_image(const path& file, int channels) {
  return unlocked([&] { return image::read(file, channels); });
}

void write_image(const path& file, const Tensor& pixels, bool overwrite) {
  writing([&] { image::write(file, pixels, {.overwrite = overwrite}); });
}

}  // namespace

void bind_files(const Scope& scope) {
  scope.def("load(path, mmap=False, *, writable=False)", load_tensors);
  scope.def("load_metadata(path)", load_plain_metadata);
  scope.def("save(path, tensors, overwrite=True, *, metadata=None)", save_tensors);
  scope.def("create_mapped(path, shape, dtype=None, *, overwrite=True)", create_mapped_file);
  const Scope images =
      scope.submodule("image", "PNG and JPEG files as uint8 [height, width, channels].");
  images.def("read(path, channels=3)", read_image);
  images.def("write(path, pixels, overwrite=True)", write_image);
}

}  // namespace plait::python
