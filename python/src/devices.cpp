// The list of devices, and transfers between them.
#include "feeds.h"
#include "function.h"

namespace plait::python {

void bind_devices(const Scope& scope) {
  scope.def("devices()", []() -> nb::object {
    nb::list names;
    for (const Device device : devices()) names.append(to_python(device));
    return names;
  });
  scope.def("device_description(device, /)", device_description);
  scope.def("to_device(x, device, /)", to_device);
  scope.def("synchronize(device, /)",
            [](Device device) { unlocked([&] { synchronize(device); }); });
  nb::class_<Readback>(scope.object(), "Readback",
                       "A copy to the CPU that does not block, of the elements as all earlier work "
                       "leaves them.")
      .def(
          "__init__", [](Readback* self, nb::handle x) { new (self) Readback(to_tensor(x)); },
          nb::arg("x"))
      .def_prop_ro("is_ready", &Readback::is_ready, "bool: whether `get` would return at once.")
      .def(
          "get",
          [](const Readback& self) { return to_python(unlocked([&] { return self.get(); })); },
          "Waits for the copy.");
}

}  // namespace plait::python
