// The ops that change a Typed tensor's axes. Axes go in as template arguments, by number or by
// name.
#pragma once

#include <plait/products.h>
#include <plait/typed/tensor.h>

PLAIT_BEGIN_TYPED
namespace plait {

template <TypedTensor A, TypedTensor B>
auto matmul(const A& x1, const B& x2) {
  PLAIT_DEDUCE(matmul(A::form, B::form));
  return PLAIT_AS_DEDUCED(matmul(x1.tensor(), x2.tensor()));
}

// Reductions. With no axis they cover the whole tensor.

/// The last argument of a reduction that keeps its axes, with a size of 1.
inline constexpr std::true_type keepdims;

#define PLAIT_TYPED_REDUCTION(name, gives)                                               \
  template <AxisId... axes, TypedTensor X, bool keeps = false>                           \
  auto name(const X& x, std::bool_constant<keeps> /*keepdims*/ = {}) {                   \
    PLAIT_DEDUCE(reduce(#name, detail::rules::Gives::gives, X::form, {axes...}, keeps)); \
    return PLAIT_AS_DEDUCED(name(x.tensor(), detail::deduced_axes<deduced>(), keeps));   \
  }
PLAIT_TYPED_REDUCTION(sum, total)
PLAIT_TYPED_REDUCTION(prod, total)
PLAIT_TYPED_REDUCTION(min, same)
PLAIT_TYPED_REDUCTION(max, same)
PLAIT_TYPED_REDUCTION(all, truth)
PLAIT_TYPED_REDUCTION(any, truth)
PLAIT_TYPED_REDUCTION(count_nonzero, position)
PLAIT_TYPED_REDUCTION(mean, floats)
PLAIT_TYPED_REDUCTION(logsumexp, floats)
#undef PLAIT_TYPED_REDUCTION

/// What to take from the count before dividing by it, as in `var<0>(x, {.correction = 1})`.
struct Correction {
  double correction;
};

#define PLAIT_TYPED_SPREAD(name)                                                               \
  template <AxisId... axes, TypedTensor X, bool keeps = false>                                 \
    requires(sizeof...(axes) > 0) /* or it would take the axes of `var(x, {0})` */             \
  auto name(const X& x, Correction correction, std::bool_constant<keeps> /*keepdims*/ = {}) {  \
    PLAIT_DEDUCE(reduce(#name, detail::rules::Gives::real_floats, X::form, {axes...}, keeps)); \
    return PLAIT_AS_DEDUCED(                                                                   \
        name(x.tensor(), detail::deduced_axes<deduced>(), {correction.correction, keeps}));    \
  }                                                                                            \
  template <AxisId... axes, TypedTensor X, bool keeps = false>                                 \
  auto name(const X& x, std::bool_constant<keeps> /*keepdims*/ = {}) {                         \
    PLAIT_DEDUCE(reduce(#name, detail::rules::Gives::real_floats, X::form, {axes...}, keeps)); \
    return PLAIT_AS_DEDUCED(                                                                   \
        name(x.tensor(), detail::deduced_axes<deduced>(), {.keepdims = keeps}));               \
  }
PLAIT_TYPED_SPREAD(var)
PLAIT_TYPED_SPREAD(std)
#undef PLAIT_TYPED_SPREAD

#define PLAIT_TYPED_POSITION(name)                                                                \
  template <AxisId... axis, TypedTensor X, bool keeps = false>                                    \
  auto name(const X& x, std::bool_constant<keeps> /*keepdims*/ = {}) {                            \
    static_assert(sizeof...(axis) <= 1, #name ": expected one axis, or none");                    \
    PLAIT_DEDUCE(reduce(#name, detail::rules::Gives::position, X::form, {axis...}, keeps));       \
    return PLAIT_AS_DEDUCED(                                                                      \
        name(x.tensor(),                                                                          \
             sizeof...(axis) > 0 ? std::optional(detail::deduced_number<deduced>) : std::nullopt, \
             keeps));                                                                             \
  }
PLAIT_TYPED_POSITION(argmin)
PLAIT_TYPED_POSITION(argmax)
#undef PLAIT_TYPED_POSITION

// Joining

template <AxisId axis, TypedTensor X, TypedTensor... Others>
auto concat(const X& first, const Others&... others) {
  PLAIT_DEDUCE(concat(axis, X::form, Others::form...));
  return PLAIT_AS_DEDUCED(
      concat({first.tensor(), others.tensor()...}, detail::deduced_number<deduced>));
}

/// The new axis may get a name.
template <std::int64_t axis, Axis name = dynamic, TypedTensor X, TypedTensor... Others>
auto stack(const X& first, const Others&... others) {
  PLAIT_DEDUCE(stack(axis, name, X::form, Others::form...));
  return PLAIT_AS_DEDUCED(stack({first.tensor(), others.tensor()...}, axis));
}

// Shapes

/// The same tensor with another name for one axis, or with none for "".
template <AxisId axis, Axis name, TypedTensor X>
auto rename(const X& x) {
  PLAIT_DEDUCE(rename(X::form, axis, name));
  std::vector<std::string> labels;
  if (x->has_labels()) (labels = x->labels())[detail::deduced_number<deduced>].clear();
  return PLAIT_AS_DEDUCED(labels.empty() ? x.tensor() : with_labels(x.tensor(), labels));
}

/// A name alone keeps the size of the axis that has it. One other may have no size, and is worked
/// out.
template <Axis... axes, TypedTensor X>
auto reshape(const X& x) {
  PLAIT_DEDUCE(reshape(X::form, detail::form_from(X::form.dtype, {axes...})));
  const Shape shape = [&]<std::size_t... I>(std::index_sequence<I...>) {
    [[maybe_unused]] const auto size = [&](std::int64_t known, std::int64_t source) {
      return source < 0 ? Size(known) : x.shape()[static_cast<std::size_t>(source)];
    };
    return Shape{size(std::integral_constant<std::int64_t, deduced.form.axes[I].size>(),
                      detail::deduced_number<deduced, I>)...};
  }(std::make_index_sequence<deduced.form.rank()>());
  return PLAIT_AS_DEDUCED(reshape(x.tensor(), shape));
}

/// Merges the axes from `start` to `end`, both included.
template <AxisId start = 0, AxisId end = -1, TypedTensor X>
auto flatten(const X& x) {
  PLAIT_DEDUCE(flatten(X::form, start, end));
  return PLAIT_AS_DEDUCED(
      flatten(x.tensor(), detail::deduced_number<deduced, 0>, detail::deduced_number<deduced, 1>));
}

/// A matrix whose rows are the axes before `axis`, and whose columns are the rest.
template <AxisId axis, TypedTensor X>
auto flatten_at(const X& x) {
  PLAIT_DEDUCE(flatten_at(X::form, axis));
  return PLAIT_AS_DEDUCED(
      reshape(x.tensor(), detail::matrix_shape(x.shape(), detail::deduced_number<deduced>)));
}

template <AxisId... axes, TypedTensor X>
auto permute_dims(const X& x) {
  PLAIT_DEDUCE(permute_dims(X::form, {axes...}));
  return PLAIT_AS_DEDUCED(permute_dims(x.tensor(), detail::deduced_numbers<deduced>()));
}

template <AxisId first, AxisId second, TypedTensor X>
auto swapaxes(const X& x) {
  PLAIT_DEDUCE(swapaxes("swapaxes", X::form, first, second));
  return PLAIT_AS_DEDUCED(
      swapaxes(x.tensor(), detail::deduced_number<deduced, 0>, detail::deduced_number<deduced, 1>));
}

template <TypedTensor X>
auto matrix_transpose(const X& x) {
  PLAIT_DEDUCE(swapaxes("matrix_transpose", X::form, -2, -1));
  return PLAIT_AS_DEDUCED(matrix_transpose(x.tensor()));
}

/// With no axis, it removes those whose type says that their size is 1.
template <AxisId... axes, TypedTensor X>
auto squeeze(const X& x) {
  PLAIT_DEDUCE(squeeze(X::form, {axes...}));
  return PLAIT_AS_DEDUCED(squeeze(x.tensor(), detail::deduced_numbers<deduced>()));
}

/// The new axis may get a name.
template <std::int64_t axis = 0, Axis name = dynamic, TypedTensor X>
auto expand_dims(const X& x) {
  PLAIT_DEDUCE(expand_dims(X::form, axis, name));
  return PLAIT_AS_DEDUCED(expand_dims(x.tensor(), axis));
}

template <std::int64_t... repetitions, TypedTensor X>
auto tile(const X& x) {
  PLAIT_DEDUCE(tile(X::form, {repetitions...}));
  return PLAIT_AS_DEDUCED(tile(x.tensor(), Shape{repetitions...}));
}

/// How much to add before and after one axis. A negative amount cuts.
struct Border {
  AxisId axis;
  std::int64_t before;
  std::int64_t after;
};

template <Border first, Border... others, TypedTensor X>
auto pad(const X& x, PadMode mode = PadMode::constant, const Scalar& constant_values = 0) {
  PLAIT_DEDUCE(pad(X::form, {first.axis, others.axis...}, {first.before, others.before...},
                   {first.after, others.after...}));
  const Ints axes = detail::deduced_numbers<deduced>();
  std::vector<PadWidth> widths(X::rank);
  const std::int64_t* axis = axes.begin();
  for (const PadWidth width :
       {PadWidth{first.before, first.after}, PadWidth{others.before, others.after}...})
    widths[static_cast<std::size_t>(*axis++)] = width;
  return PLAIT_AS_DEDUCED(pad(x.tensor(), widths, mode, constant_values));
}

template <AxisId axis, std::int64_t before, std::int64_t after, TypedTensor X>
auto pad(const X& x, PadMode mode = PadMode::constant, const Scalar& constant_values = 0) {
  return pad<Border{axis, before, after}>(x, mode, constant_values);
}

// Selecting

/// The stop of a slice that goes as far as it can.
inline constexpr std::int64_t to_end = INT64_MAX;

/// A view of `start:stop:step` along one axis. Unlike in Python, ends beyond the axis are an error.
template <AxisId axis, std::int64_t start, std::int64_t stop = to_end, std::int64_t step = 1,
          TypedTensor X>
auto slice(const X& x) {
  static constexpr Slice range{start, stop == to_end ? std::optional<Size>() : stop, step};
  PLAIT_DEDUCE(slice(X::form, axis, range));
  static constexpr auto own = static_cast<std::size_t>(detail::deduced_number<deduced>);
  if constexpr (deduced.error.empty() && !X::form.axes[own].has_size())
    detail::require_within(range, x.shape(), own);
  const auto entries = []<std::size_t... I>(std::index_sequence<I...>) {
    return std::array{Index(I == own ? range : Slice())...};
  }(std::make_index_sequence<own + 1>());
  return PLAIT_AS_DEDUCED(index(x.tensor(), entries));
}

/// The axes of `indices` take the place of `axis`.
template <AxisId axis, TypedTensor X, TypedTensor I>
auto take(const X& x, const I& indices) {
  PLAIT_DEDUCE(take(X::form, I::form, axis));
  return PLAIT_AS_DEDUCED(take(x.tensor(), indices.tensor(), detail::deduced_number<deduced>));
}

/// One element of `x` for each index.
template <AxisId axis, TypedTensor X, TypedTensor I>
auto gather(const X& x, const I& index) {
  PLAIT_DEDUCE(gather(X::form, I::form, axis));
  return PLAIT_AS_DEDUCED(gather(x.tensor(), detail::deduced_number<deduced>, index.tensor()));
}

}  // namespace plait
PLAIT_END_TYPED
