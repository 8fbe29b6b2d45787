// An ONNX file, read without its large tensors. Those are read later, straight to their places.
#pragma once

#include <map>
#include <optional>

#include "base/file.h"

namespace plait::onnx {

/// Tensors of this size or more are read in bulk.
inline constexpr int64_t fewest_bulk_bytes = int64_t{1} << 14;

class ModelFile {
 public:
  struct Range {
    int64_t offset;
    int64_t size;
  };

  explicit ModelFile(const std::filesystem::path& path);

  const std::shared_ptr<const InputFile>& file() const { return file_; }
  /// The same model, but that the raw data of each large tensor is empty. Damage is left as it is,
  /// for the parser to report.
  std::string_view outline() const { return bytes_of(outline_); }
  /// Where in the file the raw data is, if this part of the outline stands for some.
  std::optional<Range> left_out(std::string_view raw_data) const;

 private:
  std::shared_ptr<const InputFile> file_;
  Array outline_;
  std::map<const char*, Range> left_out_;
};

}  // namespace plait::onnx
