// Linear algebra.
#pragma once

#include <plait/tensor.h>
