// Reading many large tensors at once.
#pragma once

#include "base/file.h"
#include "onnx/proto.h"

namespace plait::onnx {

/// Bytes that need only be copied: those of a file from `offset`, or else `memory`.
struct StoredBytes {
  std::shared_ptr<const InputFile> file = {};
  int64_t offset = 0;
  std::string_view memory = {};

  void read(int64_t first, int64_t count, std::byte* destination) const;
};

/// Fresh pages are most of the time of loading. So the tensors share one block, whose pages can be
/// huge, and every thread helps to fill it.
class BulkReader {
 public:
  /// `value` is set at the latest by `finish`.
  void add(const Layout& type, StoredBytes bytes, Tensor& value);
  void finish();

 private:
  struct Entry {
    Layout type;
    StoredBytes bytes;
    Tensor* value;
    int64_t place;  ///< in the block
    int64_t size;
  };

  std::vector<Entry> entries_;
  int64_t block_size_ = 0;
  int files_ = 0;
};

}  // namespace plait::onnx
