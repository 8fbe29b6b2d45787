// How a kernel's work divides into lines, any run of which it can compute alone. A line is a row of
// a matrix or of an image, or whatever else the kernel counts.
#pragma once

#include "backend/cpu/lower.h"
#include "backend/cpu/row_runs.h"
#include "backend/cpu/window_geometry.h"

namespace plait::cpu {

struct Strips {
  /// What each line touches of one operand, in bytes.
  struct Use {
    /// From one line to the next. It is 0 if a line may touch any part.
    int64_t pitch = 0;
    int64_t extent = 0;
    bool is_written = false;
    /// Whether the operand's lines are those under the window.
    bool has_window = false;
  };

  Strips() = default;
  /// For the rows of a matrix or the pixels of a batch, whose strides count elements. The first
  /// operand is the input.
  Strips(int64_t rows, int64_t input_stride, int64_t result_stride, Regions operands,
         const Region& result);
  /// The same for the lines along this axis of a window.
  Strips(const WindowGeometry& geometry, size_t axis, Regions operands, const Region& result);

  int64_t lines() const { return images * window.output; }
  /// The nearest place, at or before this line, where a run may start or end.
  int64_t cut_before(int64_t line) const { return line - line % window.output % grain; }
  int64_t cut_after(int64_t line) const;
  /// The bytes of the operand that a run touches. The run must not be empty.
  Span bytes_of(size_t operand, Span run) const;
  /// The lines that write any of these bytes of the operand.
  Span lines_of(size_t operand, Span bytes) const;

  int64_t images = 1;
  WindowAxis window;  ///< over the lines of one image
  int64_t grain = 1;
  std::vector<Use> uses;
  /// What every line reads.
  int64_t weight_bytes = 0;
  /// Memory in which a run leaves something for the next.
  int64_t carried_bytes = 0;
  /// How many steps of a Lookahead all the lines can take.
  int64_t fetching_steps = 0;
  // Rough times: of all the lines, and what it costs to start without a run before.
  double nanoseconds = 0;
  double starting_nanoseconds = 0;

 private:
  void add_uses(int64_t input_stride, int64_t result_stride, Regions operands,
                const Region& result);
};

/// A kernel that a plan may take by strips.
class StripKernel : public Kernel {
 public:
  const Strips* strips() const final { return strips_ ? &*strips_ : nullptr; }

 protected:
  std::optional<Strips> strips_;
};

/// The memory of the next strip, which products fetch while they multiply.
struct Lookahead {
  struct Stretch {
    const std::byte* next;
    int64_t bytes;
  };

  void advance(int64_t bytes) {
    left[0].next += bytes;
    left[0].bytes -= bytes;
    if (left[0].bytes <= 0) left = left.subspan(1);
  }

  std::span<Stretch> left;
  int64_t step;  ///< the bytes to fetch with each term of a register tile
};

/// Some lines to compute.
struct Strip {
  Span lines;
  std::byte* carried = nullptr;
  /// Whether the run before ended where this one starts, and had the same `carried`.
  bool continues = false;
  Lookahead* ahead = nullptr;
};

}  // namespace plait::cpu
