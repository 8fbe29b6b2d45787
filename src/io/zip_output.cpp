#include "io/zip_output.h"

#include <cerrno>

#include "base/fail.h"

namespace plait::io {

zip_t* ZipOutput::open() {
  const auto callback = [](void* context, void* data, zip_uint64_t size,
                           zip_source_cmd_t command) -> zip_int64_t {
    auto& self = *static_cast<ZipOutput*>(context);
    try {
      return self.serve(command, data, size);
    } catch (...) {  // nothing may unwind through libzip
      self.failure_ = std::current_exception();
      return -1;
    }
  };
  zip_source_t* source = zip_source_function_create(callback, this, nullptr);
  zip_t* archive = zip_open_from_source(source, ZIP_CREATE, nullptr);
  if (archive != nullptr) return archive;
  zip_source_free(source);
  fail(ErrorKind::memory, "cannot allocate a zip archive");
}

void ZipOutput::rethrow_failure() const {
  if (failure_) std::rethrow_exception(failure_);
}

zip_int64_t ZipOutput::serve(zip_source_cmd_t command, void* data, zip_uint64_t size) {
  switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
    // These two say that there is no archive yet.
    case ZIP_SOURCE_STAT: return -1;
    case ZIP_SOURCE_ERROR: {
      const zip_error_t absent{ZIP_ER_READ, ENOENT, nullptr};
      return zip_error_to_data(&absent, data, size);
    }
    case ZIP_SOURCE_WRITE:
      draft_.write({static_cast<const char*>(data), size});
      return static_cast<zip_int64_t>(size);
    case ZIP_SOURCE_TELL_WRITE: return draft_.position();
    case ZIP_SOURCE_SEEK_WRITE: {
      const auto& target = *static_cast<const zip_source_args_seek_t*>(data);
      draft_.seek(target.offset, target.whence);
      return 0;
    }
    default: return 0;  // the draft commits or removes itself
  }
}

}  // namespace plait::io
