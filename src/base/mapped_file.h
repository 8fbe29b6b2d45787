// A file as memory.
#pragma once

#include "base/file.h"

namespace plait {

/// The whole of a file that is not empty, as a uint8 vector. It outlives `file`, and can be written
/// if that was opened for writing.
Array map_file(const InputFile& file);

}  // namespace plait
