// Plait, with tensors whose shapes the compiler checks. docs/typed.md is the manual.
#pragma once

#include <plait/plait.h>
#include <plait/typed/elementwise.h>
#include <plait/typed/model.h>
#include <plait/typed/nn.h>
#include <plait/typed/shapes.h>
