#include "backend/cpu/axis_table.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace plait::cpu {
namespace {

using Coordinates = Sampling::Coordinates;
using Filter = Sampling::Filter;
using Rounding = Sampling::Rounding;

int64_t padded_position(int64_t position, int64_t size, PadMode mode) {
  if (position >= 0 && position < size) return position;
  if (mode == PadMode::wrap) return Size(position) % size;
  if (mode != PadMode::reflect || size == 1) return std::clamp<int64_t>(position, 0, size - 1);
  const int64_t phase = Size(position) % (2 * (size - 1));
  return phase < size ? phase : 2 * (size - 1) - phase;
}

/// Where in the input a result's position lies.
double source_coordinate(const ir::AxisMap::Resize& resize, double position, double from,
                         double to) {
  // Multiplying before dividing keeps a coordinate that is a whole number exact.
  const auto shrunk = [&](double x) { return resize.scale > 0 ? x / resize.scale : x * from / to; };
  const double exact_size = resize.scale > 0 ? from * resize.scale : to;
  switch (resize.sampling.coordinates) {
    case Coordinates::asymmetric: return shrunk(position);
    case Coordinates::align_corners: return to == 1 ? 0 : position * (from - 1) / (to - 1);
    case Coordinates::tf_half_pixel_for_nn: return shrunk(position + 0.5);
    case Coordinates::tf_crop_and_resize: {
      const double start = resize.sampling.crop_start;
      const double reach = (resize.sampling.crop_end - start) * (from - 1);
      return start * (from - 1) + (to == 1 ? reach / 2 : position * reach / (to - 1));
    }
    case Coordinates::half_pixel_symmetric:
      return from / 2 * (1 - to / exact_size) + shrunk(position + 0.5) - 0.5;
    case Coordinates::pytorch_half_pixel:
      if (to == 1) return 0;
      break;
    case Coordinates::half_pixel: break;
  }
  return shrunk(position + 0.5) - 0.5;
}

double nearest(double x, Rounding rounding) {
  // A scale such as 0.6 is stored a little off, which must not tip a position over an edge.
  const double halves = std::round(2 * x) / 2;
  if (std::abs(x - halves) <= 1e-7 * (std::abs(x) + 1)) x = halves;
  switch (rounding) {
    case Rounding::round_prefer_floor: return std::ceil(x - 0.5);
    case Rounding::round_prefer_ceil: return std::floor(x + 0.5);
    case Rounding::floor: return std::floor(x);
    case Rounding::ceil: break;
  }
  return std::ceil(x);
}

/// Keys' cubic convolution kernel.
double cubic_weight(double distance, double a) {
  const double x = std::min(std::abs(distance), 2.0);
  return x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : a * (((x - 5) * x + 8) * x - 4);
}

/// How many times wider than usual the filter is.
double stretch_of(const ir::AxisMap::Resize& resize, int64_t from, int64_t to) {
  if (!resize.sampling.antialias || to == 0) return 1;
  const double step =
      resize.scale > 0 ? 1 / resize.scale : static_cast<double>(from) / static_cast<double>(to);
  return std::max(step, 1.0);
}

void tabulate_resize(const ir::AxisMap::Resize& resize, int64_t from, AxisTable& table) {
  const double stretch = stretch_of(resize, from, table.size);
  const int64_t taps_before = table.taps / 2 - 1;
  const Sampling& sampling = resize.sampling;
  const auto last = static_cast<double>(from - 1);
  for (int64_t i = 0; i < table.size; ++i) {
    const double x = source_coordinate(resize, static_cast<double>(i), static_cast<double>(from),
                                       static_cast<double>(table.size));
    if (sampling.filter == Filter::nearest) {
      table.positions[i] =
          static_cast<int64_t>(std::clamp(nearest(x, sampling.rounding), 0.0, last));
      continue;
    }
    const bool linear = sampling.filter == Filter::linear;
    double total = 0;
    for (int64_t tap = 0; tap < table.taps; ++tap) {
      const double source = std::floor(x) + static_cast<double>(tap - taps_before);
      const double distance = (x - source) / stretch;
      double weight = linear ? std::max(1 - std::abs(distance), 0.0)
                             : cubic_weight(distance, sampling.cubic_coefficient);
      if (sampling.exclude_outside && (source < 0 || source > last)) weight = 0;
      table.positions[tap * table.size + i] = static_cast<int64_t>(std::clamp(source, 0.0, last));
      table.weights[tap * table.size + i] = weight;
      total += weight;
    }
    for (int64_t tap = 0;
         tap < table.taps && total != 0 && (sampling.exclude_outside || stretch > 1); ++tap) {
      table.weights[tap * table.size + i] /= total;
    }
  }
}

bool is_identity(const ir::AxisMap::Resize& resize, int64_t from, int64_t to) {
  if (from != to) return false;
  const auto size = static_cast<double>(to);
  for (int64_t i = 0; i < to; ++i) {
    const auto position = static_cast<double>(i);
    if (source_coordinate(resize, position, size, size) != position) return false;
  }
  return true;
}

AxisTable blank_table(int64_t size, int64_t taps) {
  const auto entries = static_cast<size_t>(size * taps);
  return {size, taps, std::vector<int64_t>(entries), std::vector<double>(taps > 1 ? entries : 0)};
}

}  // namespace

AxisTable tabulate(const ir::AxisMap& map) {
  if (const auto* pad = std::get_if<ir::AxisMap::Pad>(&map.rule)) {
    AxisTable table = blank_table(map.to, 1);
    const int64_t before = pad->before;
    for (int64_t i = 0; i < table.size; ++i) {
      table.positions[i] = padded_position(i - before, map.from, pad->mode);
    }
    return table;
  }
  const auto& resize = std::get<ir::AxisMap::Resize>(map.rule);
  if (is_identity(resize, map.from, map.to)) {
    // Even with a weight of 0, a second tap would spread NaN and infinity to the neighbours.
    AxisTable table = blank_table(map.to, 1);
    std::iota(table.positions.begin(), table.positions.end(), int64_t{0});
    return table;
  }
  const Filter filter = resize.sampling.filter;
  const double reach = (filter == Filter::linear ? 1 : 2) * stretch_of(resize, map.from, map.to);
  AxisTable table = blank_table(
      map.to, filter == Filter::nearest ? 1 : 2 * static_cast<int64_t>(std::ceil(reach)));
  tabulate_resize(resize, map.from, table);
  return table;
}

AxisTable compose(const AxisTable& first, const AxisTable& second) {
  AxisTable table = blank_table(second.size, first.taps * second.taps);
  for (int64_t tap = 0; tap < table.taps; ++tap) {
    for (int64_t i = 0; i < table.size; ++i) {
      const int64_t outer = tap % second.taps * second.size + i;
      const int64_t inner = tap % first.taps * first.size + second.positions[outer];
      table.positions[tap * table.size + i] = first.positions[inner];
      if (table.taps == 1) continue;
      table.weights[tap * table.size + i] =
          first.taps > 1 ? first.weights[inner] : second.weights[outer];
    }
  }
  return table;
}

}  // namespace plait::cpu
