// The few neighbouring points of a domain on which one thread works, and their places in memory.
#pragma once

#include <unordered_map>

#include "backend/gpu/kernels/source.h"

namespace plait::gpu {

/// The points that a thread takes at once where it can.
inline constexpr int quad = 4;

/// Where a sliding window reads along one axis: at `output * stride + tap * dilation - before`.
struct Reach {
  size_t output_axis;
  size_t tap_axis;
  int64_t stride;
  int64_t dilation;
  int64_t before;
  int64_t size;  ///< outside it there is nothing to read
};

/// An operand as a function of the domain's indices.
struct Access {
  Access() = default;
  /// `region` is on the device, and has these strides along the domain's axes.
  Access(Source& source, const Region& region, Ints strides, Source::Use use);
  /// For one that broadcasts to the domain.
  Access(Source& source, const Region& region, const Shape& domain, Source::Use use);

  std::string pointer;
  DType dtype = float32;
  Ints strides;
  int64_t first_byte = 0;  ///< how far it is from an aligned address
  int64_t shift = 0;       ///< the offset of the domain's first point
  std::vector<Reach> reaches;
};

/// One index that counts through several axes, the slowest first.
struct Walk {
  std::string index;  ///< a variable of the type `uindex`
  Ints axes;
  /// Whether it may be past the end. Such points load zeros and store nothing.
  bool overruns = false;
};

/// It writes statements where the source now stands, and serves only within that block.
class Points {
 public:
  /// The points follow one another along the last walk, whose index is a multiple of `count`. On an
  /// axis that no walk has, they are at 0.
  Points(Source& source, Shape domain, std::vector<Walk> walks, int count);

  Source& source() const { return source_; }
  int count() const { return count_; }

  /// The name of a constant with this value, which is declared the first time.
  std::string let(std::string_view type, const std::string& expression);

  std::string coordinate(size_t axis, int point);
  std::string offset(const Ints& strides, int point);
  /// Conditions, which are "true" where they always hold.
  std::string is_inside(int point);
  std::string is_within(std::span<const Reach> reaches, int point);

  /// The element at a further offset from the point's own, as it is stored.
  std::string element(const Access& access, int point, const std::string& further = "0");
  /// The name of a value.
  std::string load(const Access& access, int point);
  /// A value for each point.
  void store(const Access& access, std::span<const std::string> values,
             const std::string& condition = "true");

 private:
  /// Axes that a walk passes through as if they were one.
  struct Run {
    int64_t size;
    int64_t stride;
  };

  int64_t length(const Walk& walk) const;
  /// The fastest first.
  std::vector<Run> runs(const Walk& walk, const Ints& strides) const;
  bool is_packed(const Access& access) const;
  std::string index(const Walk& walk, int point) const;

  Source& source_;
  Shape domain_;
  std::vector<Walk> walks_;
  int count_;
  std::unordered_map<std::string, std::string> names_;
};

/// `a && b`, without what always holds.
std::string both(const std::string& a, const std::string& b);

/// Starts a kernel in which each thread takes `count` points of one walk over these axes.
struct Sweep {
  Sweep(Source& source, const Shape& domain, const Ints& axes, bool may_take_quads);

  Walk walk;
  int count;
  int threads;
  int64_t groups;
};

int64_t count_along(const Shape& domain, const Ints& axes);

}  // namespace plait::gpu
