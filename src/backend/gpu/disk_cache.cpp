// A file holds its whole key, the value, and a hash of both.
#include "backend/gpu/disk_cache.h"

#include <algorithm>
#include <mutex>

#include "base/file.h"
#include "base/system.h"

namespace plait::gpu {
namespace {

namespace fs = std::filesystem;

constexpr const char* cache_extension = ".kernel";

/// Empty if there is no place for one.
fs::path cache_folder() {
  for (const auto& [variable, within] : {std::pair{"PLAIT_CACHE", "kernels"},
                                         {"XDG_CACHE_HOME", "plait/kernels"},
                                         {"HOME", ".cache/plait/kernels"}}) {
    if (const fs::path base = environment_variable(variable); !base.empty()) return base / within;
  }
  return {};
}

std::string hash_of(std::string_view bytes) {
  return fmt::format("{:016x}", std::hash<std::string_view>()(bytes));
}

/// Keeps the files that were written last.
void trim_cache(const fs::path& folder) {
  constexpr size_t most_files = 4096;
  std::vector<std::pair<fs::file_time_type, fs::path>> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() == cache_extension)
      files.emplace_back(entry.last_write_time(), entry.path());
  }
  std::ranges::sort(files, std::greater());
  for (size_t i = most_files; i < files.size(); ++i) fs::remove(files[i].second);
}

}  // namespace

std::string cached_on_disk(const std::string& key, const std::function<std::string()>& make) {
  const fs::path folder = cache_folder();
  if (folder.empty()) return make();
  const std::string name = hash_of(key);
  const fs::path path = folder / (name + cache_extension);
  try {
    const Array file = read_file(path);
    const std::string_view bytes = bytes_of(file);
    const std::string_view entry = bytes.substr(0, bytes.size() - name.size());
    if (entry.starts_with(key) && bytes.substr(entry.size()) == hash_of(entry))
      return std::string(entry.substr(key.size()));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is not there
  }
  std::string value = make();
  try {
    fs::create_directories(folder);
    const std::string entry = key + value;
    write_file(path, {entry, hash_of(entry)});
    static std::atomic_flag is_trimmed;
    if (!is_trimmed.test_and_set()) trim_cache(folder);
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): it is compiled again
  }
  return value;
}

}  // namespace plait::gpu
