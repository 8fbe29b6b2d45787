#include "output_file.h"

#include <plait/files.h>

#include "images.h"
#include "text.h"

namespace plait::cli {

namespace fs = std::filesystem;

void check_output_file(const std::string& path, std::size_t output_count,
                       const std::vector<std::string>& sources) {
  const std::string refusal = "cannot write " + quote(path);
  const std::string extension = lower_case_extension(path);
  const bool holds_many = extension == ".npz" || extension == ".safetensors";
  if (!holds_many && extension != ".npy" && !has_image_extension(path)) {
    fail("{}: expected the extension .npz, .safetensors, .npy, .png, .jpg or .jpeg", refusal);
  }
  if (!holds_many && output_count != 1) {
    fail("{}: it holds one output, but the model has {}; use .npz", refusal, output_count);
  }
  require_writable_place(path, sources);
}

void require_writable_place(const std::string& path, const std::vector<std::string>& sources) {
  const std::string refusal = "cannot write " + quote(path);
  std::error_code ignored;
  const fs::path folder = fs::path(path).parent_path();
  if (!folder.empty() && !fs::is_directory(folder, ignored)) {
    fail("{}: there is no folder {}", refusal, quote(folder.string()));
  }
  if (fs::is_directory(path, ignored)) fail("{}: it is a folder", refusal);
  require_other_file(path, sources);
}

void require_other_file(const std::string& path, const std::vector<std::string>& sources) {
  for (const std::string& source : sources) {
    if (std::error_code ignored; fs::equivalent(path, source, ignored)) {
      fail("cannot write {}: that would overwrite {}, which this run reads", quote(path),
           quote(source));
    }
  }
}

void write_output_file(const std::string& path, const NamedTensors& outputs) {
  if (!has_image_extension(path)) return save(path, outputs);
  const auto& [name, output] = *outputs.begin();
  image::write(path, to_pixels(name, output));
}

}  // namespace plait::cli
