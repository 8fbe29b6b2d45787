// Discrete Fourier transforms.
#pragma once

#include <plait/tensor.h>
