// Everything that a program needs to use Plait.
#pragma once

#include <plait/analysis.h>
#include <plait/callbacks.h>
#include <plait/control.h>
#include <plait/creation.h>
#include <plait/custom_ops.h>
#include <plait/device.h>
#include <plait/dlpack.h>
#include <plait/elementwise.h>
#include <plait/error.h>
#include <plait/fft.h>
#include <plait/files.h>
#include <plait/indexing.h>
#include <plait/inspection.h>
#include <plait/linalg.h>
#include <plait/manipulation.h>
#include <plait/model.h>
#include <plait/nn.h>
#include <plait/operators.h>
#include <plait/products.h>
#include <plait/random.h>
#include <plait/reduction.h>
#include <plait/runtime.h>
#include <plait/sorting.h>
#include <plait/tensor.h>
