// Where libzip writes an archive. Its own files take 8 KB at a time, which is slower.
#pragma once

#include <zip.h>

#include <exception>

#include "base/draft_file.h"

namespace plait::io {

class ZipOutput {
 public:
  explicit ZipOutput(DraftFile& draft) : draft_(draft) {}

  /// A new archive, which must not outlive this.
  zip_t* open();
  /// Throws what the draft threw while libzip wrote to it, if anything.
  void rethrow_failure() const;

 private:
  zip_int64_t serve(zip_source_cmd_t command, void* data, zip_uint64_t size);

  DraftFile& draft_;
  std::exception_ptr failure_;
};

}  // namespace plait::io
