// Which of the compiled kernels this processor runs.
#pragma once

namespace plait {

/// `baseline` is what the compiler assumes: SSE2 on x86-64, NEON on Arm, else plain C++.
enum class Isa { baseline, avx2, avx512 };

/// The best that the processor has and PLAIT_ISA allows.
Isa active_isa();

/// Whether vectors of the active width can sum products of bytes, or of bfloat16, in one step.
/// PLAIT_ISA=avx2 turns both off.
bool has_byte_dots();
bool has_bfloat16_dots();

}  // namespace plait
