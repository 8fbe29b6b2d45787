// The names of devices.
#include <plait/device.h>

#include <algorithm>
#include <charconv>

#include "base/fail.h"

namespace plait {
namespace {

constexpr std::array<std::string_view, 3> device_kinds = {"cpu", "cuda", "opencl"};

}  // namespace

std::string to_string(Device device) {
  const std::string_view kind = device_kinds[static_cast<size_t>(device.kind)];
  return device.index == 0 ? std::string(kind) : fmt::format("{}:{}", kind, device.index);
}

Device device_from_name(std::string_view name) {
  const size_t colon = name.find(':');
  const auto* const kind = std::ranges::find(device_kinds, name.substr(0, colon));
  Device device{static_cast<Device::Kind>(kind - device_kinds.begin())};
  bool is_valid = kind != device_kinds.end();
  if (colon != std::string_view::npos) {
    const char* const end = name.data() + name.size();
    const auto parsed = std::from_chars(name.data() + colon + 1, end, device.index);
    is_valid = is_valid && !device.is_cpu() && parsed.ec == std::errc() && parsed.ptr == end;
  }
  if (!is_valid) {
    fail(ErrorKind::value,
         "expected a device such as 'cpu', 'cuda', 'cuda:1' or 'opencl', but got {}", quote(name));
  }
  return device;
}

}  // namespace plait
