#include "base/mapped_file.h"

#include <sys/mman.h>

#include <cerrno>

namespace plait {

Array map_file(const InputFile& file) {
  const auto size = static_cast<size_t>(file.size());
  const int access = file.is_writable() ? PROT_READ | PROT_WRITE : PROT_READ;
  void* const start = mmap(nullptr, size, access, MAP_SHARED, fileno(file.stream()), 0);
  if (start == MAP_FAILED) fail_on_file("map", file.path(), errno);
  Array bytes{dense_layout(uint8, {file.size()}), foreign_storage([=] { munmap(start, size); }),
              static_cast<std::byte*>(start), Device::cpu, !file.is_writable()};
  bytes.storage->start = bytes.data;
  bytes.storage->bytes = file.size();
  return bytes;
}

}  // namespace plait
