// Threads and the processor.
#pragma once

#include <string>

namespace plait {

/// Sets how many threads an op or a model may use, the caller's included. 0 restores the default:
/// PLAIT_THREADS, else the cores that the process's affinity and CPU quota allow.
void set_threads(int count);
int get_threads();

/// The kernels in use: "avx512", "avx2", "neon" or "portable". PLAIT_ISA caps the choice.
std::string instruction_set();

std::string version();

}  // namespace plait
