// What Plait asks of the operating system, apart from files. A port changes only this folder.
#pragma once

#include <cstddef>
#include <string>

namespace plait {

/// Fresh pages, huge where the system allows. Null if there is no room.
std::byte* map_memory(std::size_t size);
void unmap_memory(std::byte* start, std::size_t size);

/// The cores that the process's affinity and its container's quota allow.
int usable_cores();

/// The core that this thread is on, or -1 if the system does not say.
int current_core();
/// Moves this thread to any other core that it may use, and leaves it as free as it was.
void leave_core(int core);

/// Loads a shared library for good. Null, with the system's reason, if it cannot.
void* open_library(const char* name, std::string& reason);
/// Null if the library has none of that name.
void* library_function(void* library, const char* name);

/// Empty if the variable is not set.
std::string environment_variable(const char* name);

/// UTF-8 text in upper or lower case, whatever the process's locale. Other bytes are an error.
std::string with_case(const std::string& text, bool upper);

/// Registers what to run around each fork. Any of the three may be null.
void on_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) noexcept;

/// Tells the core that this thread is in a loop that waits.
inline void pause_briefly() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace plait
