// plait.fft
#include "function.h"

namespace plait::python {

void bind_fft(const Scope& parent) { parent.submodule("fft", "Discrete Fourier transforms."); }

}  // namespace plait::python
