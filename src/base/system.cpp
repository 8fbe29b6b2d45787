#include "base/system.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <limits>
#include <locale>
#include <thread>

#include "base/fail.h"

namespace plait {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;
constexpr double unlimited = std::numeric_limits<double>::infinity();

/// A quota of "max" or -1, or a file that is absent, means no limit.
double read_quota(std::istream& quota_file, std::istream& period_file) {
  double quota = 0;
  double period = 0;
  const bool read = quota_file >> quota && period_file >> period;
  return read && quota > 0 && period > 0 ? quota / period : unlimited;
}

/// The tightest limit, in cores, on this process's control group or one above it.
double cpu_quota() {
  std::ifstream old_quota("/sys/fs/cgroup/cpu/cpu.cfs_quota_us");
  std::ifstream old_period("/sys/fs/cgroup/cpu/cpu.cfs_period_us");
  double cores = read_quota(old_quota, old_period);
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::filesystem::path group = line.substr(4);; group = group.parent_path()) {
      std::ifstream limit("/sys/fs/cgroup" / group / "cpu.max");
      cores = std::min(cores, read_quota(limit, limit));
      if (!group.has_relative_path()) break;
    }
  }
  return cores;
}

}  // namespace

std::byte* map_memory(std::size_t size) {
  // Huge pages need an aligned start, so map more and give back both ends.
  const std::size_t slack = size >= huge_page ? huge_page : 0;
  void* mapped =
      mmap(nullptr, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  auto* start = static_cast<std::byte*>(mapped);
  if (slack == 0) return start;
  const std::size_t lead = -reinterpret_cast<std::uintptr_t>(start) & (huge_page - 1);
  if (lead > 0) munmap(start, lead);
  munmap(start + lead + size, slack - lead);
#ifdef MADV_HUGEPAGE
  madvise(start + lead, size, MADV_HUGEPAGE);
#endif
  return start + lead;
}

void unmap_memory(std::byte* start, std::size_t size) { munmap(start, size); }

int usable_cores() {
  double cores = std::thread::hardware_concurrency();
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) cores = CPU_COUNT(&allowed);
#endif
  return static_cast<int>(std::max(1.0, std::min(cores, std::ceil(cpu_quota()))));
}

#ifdef __linux__
int current_core() { return sched_getcpu(); }

void leave_core(int core) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(core, &others);
  if (sched_setaffinity(0, sizeof(others), &others) == 0)
    sched_setaffinity(0, sizeof(allowed), &allowed);
}
#else
int current_core() { return -1; }
void leave_core(int /*core*/) {}
#endif

void* open_library(const char* name, std::string& reason) {
  void* const library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) reason = dlerror();
  return library;
}

void* library_function(void* library, const char* name) { return dlsym(library, name); }

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string with_case(const std::string& text, bool upper) {
  static const std::locale unicode("C.UTF-8");
  const auto& coder = std::use_facet<std::codecvt<wchar_t, char, std::mbstate_t>>(unicode);
  std::mbstate_t state{};
  std::wstring letters(text.size(), 0);
  const char* read = nullptr;
  wchar_t* end = nullptr;
  if (coder.in(state, text.data(), text.data() + text.size(), read, letters.data(),
               letters.data() + letters.size(), end) != std::codecvt_base::ok)
    fail(ErrorKind::value, "{} is not UTF-8", quote(text));
  for (wchar_t& letter : letters)
    letter = upper ? std::toupper(letter, unicode) : std::tolower(letter, unicode);
  std::string result(4 * letters.size(), 0);
  const wchar_t* taken = nullptr;
  char* written = nullptr;
  coder.out(state, letters.data(), end, taken, result.data(), result.data() + result.size(),
            written);
  return {result.data(), written};
}

void on_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) noexcept {
  pthread_atfork(before, in_parent, in_child);
}

}  // namespace plait
