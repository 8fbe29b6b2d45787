// Depthwise convolution a line at a time. It may also have groups of a few channels.
#pragma once

#include "backend/cpu/epilogue.h"
#include "backend/cpu/window_geometry.h"

namespace plait::cpu {

/// Null if no kernel has this window.
kernels::DepthwiseKernel line_kernel(const WindowGeometry& geometry, DType dtype,
                                     int64_t group = 1);

class DepthwiseLines {
 public:
  /// `inputs` are the node's from the weights on.
  DepthwiseLines(Schedule& schedule, const ir::Conv& op, const WindowGeometry& geometry,
                 Regions inputs, const Region& output, std::vector<Region>& operands);

  /// Finishes the preparation, for at most this many channels at a time.
  void prepare(int64_t channels) { epilogue.prepare(channels, geometry.axes[2].output); }

  /// Computes some lines of one image. `input` starts at the first channel of `first_input_line`.
  void run(std::byte* const* operands, std::byte* scratch, kernels::Rows input,
           int64_t first_input_line, int64_t image, Span lines, Span channels) const;

  /// A rough cost for each element of the result.
  double nanoseconds() const {
    return 0.02 * static_cast<double>(geometry.taps() * group_) + epilogue.nanoseconds();
  }

  WindowGeometry geometry;
  Epilogue epilogue;

 private:
  int64_t group_;
  kernels::DepthwiseKernel kernel_;
  size_t weights_;
};

}  // namespace plait::cpu
