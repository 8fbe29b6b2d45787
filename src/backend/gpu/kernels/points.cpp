#include "backend/gpu/kernels/points.h"

#include <algorithm>

#include "backend/gpu/kernels/arithmetic.h"

namespace plait::gpu {

Access::Access(Source& source, const Region& region, Ints strides, Source::Use use)
    : pointer(source.pointer(region, use)),
      dtype(region.dtype),
      strides(std::move(strides)),
      first_byte(region.offset) {}

Access::Access(Source& source, const Region& region, const Shape& domain, Source::Use use)
    : Access(source, region, Ints(domain.size(), 0), use) {
  for (size_t axis = 0; axis < region.rank(); ++axis) {
    if (region.shape[axis] != 1)
      strides[domain.size() - region.rank() + axis] = region.strides[axis];
  }
}

int64_t count_along(const Shape& domain, const Ints& axes) {
  int64_t count = 1;
  for (const int64_t axis : axes) count *= int64_t{domain[axis]};
  return count;
}

std::string both(const std::string& a, const std::string& b) {
  return a == "true" ? b : b == "true" ? a : fmt::format("({} & {})", a, b);
}

Sweep::Sweep(Source& source, const Shape& domain, const Ints& axes, bool may_take_quads) {
  const int64_t total = count_along(domain, axes);
  // Little work is done soonest by as many threads as it can occupy.
  const int64_t crowd = source.lowering().traits().cores * int64_t{2} * group_threads;
  count = may_take_quads && total % quad == 0 && total >= crowd ? quad : 1;
  threads = total / count >= crowd ? group_threads : group_threads / 2;
  groups = ceil_div(total / count, threads);
  walk = {"i", axes};
  source.line("const uindex i = ((uindex)GROUP * THREADS + THREAD) * {};", count);
  source.line("if (i >= {}) return;", source.number(total));
}

Points::Points(Source& source, Shape domain, std::vector<Walk> walks, int count)
    : source_(source), domain_(std::move(domain)), walks_(std::move(walks)), count_(count) {}

std::string Points::let(std::string_view type, const std::string& expression) {
  std::string& name = names_[fmt::format("{} {}", type, expression)];
  if (name.empty())
    source_.line("const {} {} = {};", type, name = source_.fresh_name(), expression);
  return name;
}

int64_t Points::length(const Walk& walk) const { return count_along(domain_, walk.axes); }

std::string Points::index(const Walk& walk, int point) const {
  return &walk == &walks_.back() && point > 0 ? fmt::format("({} + {})", walk.index, point)
                                              : walk.index;
}

std::vector<Points::Run> Points::runs(const Walk& walk, const Ints& strides) const {
  std::vector<Run> all;
  for (size_t i = walk.axes.size(); i-- > 0 && length(walk) > 0;) {
    const Run next{domain_[walk.axes[i]], strides[walk.axes[i]]};
    if (next.size == 1) continue;
    if (!all.empty() && all.back().size * all.back().stride == next.stride) {
      all.back().size *= next.size;
    } else {
      all.push_back(next);
    }
  }
  return all;
}

std::string Points::offset(const Ints& strides, int point) {
  if (point > 0) {
    // Points that share their fastest run are evenly spaced.
    const std::vector<Run> last = runs(walks_.back(), strides);
    if (last.empty() || (last.size() == 1 || last[0].size % count_ == 0)) {
      const int64_t step = last.empty() ? 0 : last[0].stride;
      return step == 0 ? offset(strides, 0)
                       : let("index", fmt::format("{} + {} * {}", offset(strides, 0), point,
                                                  source_.number(step)));
    }
  }
  std::string sum = "0";
  for (const Walk& walk : walks_) {
    const std::vector<Run> own = runs(walk, strides);
    int64_t inner = 1;
    for (const Run& run : own) {
      if (run.stride != 0) {
        sum += fmt::format(" + (index)({}{}{}) * {}", index(walk, point),
                           inner > 1 ? " / " + source_.number(inner) : "",
                           &run != &own.back() ? " % " + source_.number(run.size) : "",
                           source_.number(run.stride));
      }
      inner *= run.size;
    }
  }
  return let("index", sum);
}

std::string Points::coordinate(size_t axis, int point) {
  Ints strides(domain_.size(), 0);
  strides[axis] = 1;
  return offset(strides, point);
}

std::string Points::is_inside(int point) {
  std::string all = "true";
  for (const Walk& walk : walks_) {
    if (!walk.overruns) continue;
    const int64_t end = length(walk);
    all = both(all, let("bool", fmt::format("{} < {}", index(walk, end % count_ == 0 ? 0 : point),
                                            source_.number(end))));
  }
  return all;
}

std::string Points::is_within(std::span<const Reach> reaches, int point) {
  std::string all = "true";
  for (const auto& [output_axis, tap_axis, stride, dilation, before, size] : reaches) {
    Ints strides(domain_.size(), 0);
    strides[output_axis] = stride;
    strides[tap_axis] = dilation;
    all = both(all, let("bool", fmt::format("(uindex)({} - {}) < {}", offset(strides, point),
                                            source_.number(before), source_.number(size))));
  }
  return all;
}

bool Points::is_packed(const Access& access) const {
  const int64_t width = itemsize(access.dtype);
  const int64_t alignment = std::min(width * count_, widest_access);
  const Walk& last = walks_.back();
  const std::vector<Run> own = runs(last, access.strides);
  if (count_ == 1 || own.empty() || own[0].stride != 1 || own[0].size % count_ != 0 ||
      (access.first_byte + access.shift * width) % alignment != 0)
    return false;
  for (const Walk& walk : walks_) {
    const std::vector<Run> all = runs(walk, access.strides);
    for (const Run& run : std::span(all).subspan(&walk == &last ? 1 : 0)) {
      if (run.stride * width % alignment != 0) return false;
    }
  }
  // All the points must be in the padding, or none.
  return std::ranges::all_of(access.reaches, [&](const Reach& reach) {
    Ints moves(domain_.size(), 0);
    moves[reach.output_axis] = moves[reach.tap_axis] = 1;
    const Run fastest = runs(last, moves)[0];
    return fastest.stride == 0 && fastest.size % count_ == 0;
  });
}

std::string Points::element(const Access& access, int point, const std::string& further) {
  return fmt::format("{}[{} + {} + {}]", access.pointer, offset(access.strides, point),
                     source_.number(access.shift), further);
}

std::string Points::load(const Access& access, int point) {
  const bool packs = is_packed(access);
  const int first = packs ? 0 : point;
  const std::string is_there = both(is_inside(first), is_within(access.reaches, first));
  const std::string place = element(access, first);
  if (!packs) {
    return let(value_type(access.dtype),
               fmt::format("{} ? {} : 0", is_there, loaded(source_, access.dtype, place)));
  }
  std::string& pack = names_[place];
  if (pack.empty()) {
    source_.line("{0} {1} = {{{{0}}}};\nif ({2}) {1} = *(GLOBAL const {0}*)&{3};",
                 pack_type(source_, access.dtype, count_), pack = source_.fresh_name(), is_there,
                 place);
  }
  return let(value_type(access.dtype),
             loaded(source_, access.dtype, fmt::format("{}.e[{}]", pack, point)));
}

void Points::store(const Access& access, std::span<const std::string> values,
                   const std::string& condition) {
  const auto as_stored = [&](const std::string& value) {
    return fmt::format("({}){}", stored_type(access.dtype), stored(source_, access.dtype, value));
  };
  const bool packs = is_packed(access);
  for (int point = 0; point < (packs ? 1 : count_); ++point) {
    const std::string is_there = both(condition, is_inside(point));
    const std::string place = element(access, point);
    if (packs) {
      source_.line("if ({0}) {{ const {1} pack = {{{{{2}}}}}; *(GLOBAL {1}*)&{3} = pack; }}",
                   is_there, pack_type(source_, access.dtype, count_), join(values, as_stored),
                   place);
    } else {
      source_.line("if ({}) {} = {};", is_there, place, as_stored(values[point]));
    }
  }
}

}  // namespace plait::gpu
