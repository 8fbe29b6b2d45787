// Opcodes, casts and reductions in ONNX's ops. Where those leave a corner open, such as a division
// by zero, more nodes give Plait's answer.
#include <cmath>
#include <numbers>

#include "base/fail.h"
#include "base/storage_types.h"
#include "kernels/blocks.h"
#include "kernels/erfc_fit.h"
#include "onnx/export/nodes.h"
#include "onnx/tensors.h"

namespace plait::onnx::writing {
namespace {

Term size_of(const Term& x) { return call("Abs", {x}); }
Term is_infinite(const Term& x) { return equals(size_of(x), HUGE_VAL); }
Term has_minus_sign(const Term& x) { return (x < 0) | (1 / x < 0); }
Term with_sign_of(const Term& x, const Term& sign) {
  return size_of(x) * choose(has_minus_sign(sign), x.like(-1), x.like(1));
}
Term truncated(const Term& x) { return choose(x < 0, call("Ceil", {x}), call("Floor", {x})); }

// These two divide out the error of rounding `1 + x`, as Kahan showed.
Term exp_minus_one(const Term& x) {
  const Term u = call("Exp", {x});
  const Term less = u - 1;
  return choose(equals(u, 1), x, choose(size_of(x) < 1, less * (x / call("Log", {u})), less));
}
Term log_one_plus(const Term& x) {
  const Term u = x + 1;
  const Term logarithm = call("Log", {u});
  return choose(equals(u, 1), x, choose(size_of(x) < 1, logarithm * (x / (u - 1)), logarithm));
}

template <class T>
Term erf_complement(const Term& x) {
  using Fit = kernels::ErfcFit<T>;
  const Term size = call("Min", {size_of(x), x.like(Fit::underflow)});
  const Term t = (size - Fit::pivot) / (size + Fit::pivot);
  Term flat = x.like(Fit::terms.back());
  for (size_t power = Fit::terms.size() - 1; power-- > 0;) flat = flat * t + Fit::terms[power];
  // The square of the leading bits is exact.
  const Term leading = call("Round", {size * 64}) / 64;
  const Term tail = flat / (size * 2 + 1) * call("Exp", {(leading - size) * (leading + size)}) *
                    call("Exp", {0 - leading * leading});
  return choose(x < 0, 2 - tail, tail);
}

Term angle(const Term& y, const Term& x) {
  const Term slope = choose(equals(size_of(y), size_of(x)),
                            call("Min", {call("Ceil", {size_of(y)}), y.like(1)}), size_of(y / x));
  const Term acute = call("Atan", {slope});
  return with_sign_of(choose(has_minus_sign(x), std::numbers::pi - acute, acute), y);
}

Term hypotenuse(const Term& a, const Term& b) {
  const Term longer = call("Max", {size_of(a), size_of(b)});
  const Term ratio = call("Min", {size_of(a), size_of(b)}) / longer;
  const Term length = choose(equals(longer, 0), longer, longer * call("Sqrt", {ratio * ratio + 1}));
  return choose(is_infinite(a) | is_infinite(b), a.like(HUGE_VAL), length);
}

Term float_division(Opcode opcode, const Term& a, const Term& b) {
  Term rest = call("Mod", {a, b}, With().integer("fmod", 1));
  if (opcode == Opcode::fmod) return rest;
  const Term overshoots = (!equals(rest, 0)) & ((rest < 0) ^ (b < 0));
  if (opcode == Opcode::remainder) return with_sign_of(choose(overshoots, rest + b, rest), b);
  const Term whole = call("Round", {(a - rest) / b - plain_cast(overshoots, a.dtype)});
  return choose(equals(b, 0) | is_infinite(a) | is_infinite(b), a / b, with_sign_of(whole, a / b));
}

Term integer_division(Opcode opcode, const Term& a, const Term& b) {
  const bool is_signed = !is_unsigned(a.dtype);
  const bool is_safe = b.number && *b.number > 0;
  const Term divisor =
      is_safe ? b : choose(is_signed ? equals(b, 0) | equals(b, -1) : equals(b, 0), b.like(1), b);
  if (opcode == Opcode::fmod) return a - a / divisor * divisor;
  if (opcode == Opcode::remainder) return call("Mod", {a, divisor});
  Term quotient = a / divisor;
  if (is_signed) {
    const Term rest = a - quotient * divisor;
    quotient = quotient - plain_cast((!equals(rest, 0)) & ((rest < 0) ^ (divisor < 0)), a.dtype);
  }
  return is_safe ? quotient : choose(equals(b, divisor), quotient, a * b);
}

/// By squaring, since Pow goes by way of floats.
Term integer_power(Term base, const Term& exponent) {
  const Term whole_inverse = equals(base * base, 1) & (size_of(base) < 2);
  const int64_t bits =
      exponent.number ? std::ilogb(std::abs(*exponent.number) + 1) + 1 : 8 * itemsize(base.dtype);
  Term rest = size_of(exponent);
  Term power = base.like(1);
  for (int64_t bit = 0; bit < bits; ++bit) {
    const Term half = rest / 2;
    power = choose(equals(half + half, rest), power, power * base);
    base = base * base;
    rest = half;
  }
  return choose((exponent < 0) & !whole_inverse, base.like(0), power);
}

Term shifted(const Term& x, const Term& count, bool left) {
  const DType bits = itemsize(x.dtype) == 4 ? uint32 : uint64;
  const auto width = static_cast<double>(8 * itemsize(x.dtype));
  const Term in_range = (count < width) & !(count < 0);
  // BitShift takes no signed type, so a negative number goes right as its complement.
  const Term flips = left || is_unsigned(x.dtype) ? x.like(0) : 0 - plain_cast(x < 0, x.dtype);
  const Term moved = call("BitShift",
                          {plain_cast(call("BitwiseXor", {x, flips}), bits),
                           plain_cast(count * plain_cast(in_range, x.dtype), bits)},
                          With().text("direction", left ? "LEFT" : "RIGHT"));
  return call("BitwiseXor", {plain_cast(moved, x.dtype) * plain_cast(in_range, x.dtype), flips});
}

/// No runtime would draw the same bits, so these come from its own generator.
Term random_words(const Term& position) {
  const auto half = [&] {
    const With range = With().integer("dtype", code_of(float64)).real("high", 0x1p32);
    return plain_cast(position.writer->node("RandomUniformLike", {position}, float64, range),
                      int64);
  };
  return plain_cast(half() * 0x1p32 + half(), position.dtype);
}

/// The op that does the same, if there is one.
const char* namesake(Opcode opcode, DType dtype) {
  using enum Opcode;
  static constexpr std::pair<Opcode, const char*> on_bools[] = {
      {bitwise_invert, "Not"}, {bitwise_and, "And"}, {minimum, "And"},
      {bitwise_or, "Or"},      {maximum, "Or"},      {bitwise_xor, "Xor"}};
  static constexpr std::pair<Opcode, const char*> on_numbers[] = {{abs, "Abs"},
                                                                  {sign, "Sign"},
                                                                  {floor, "Floor"},
                                                                  {ceil, "Ceil"},
                                                                  {round, "Round"},
                                                                  {sqrt, "Sqrt"},
                                                                  {exp, "Exp"},
                                                                  {log, "Log"},
                                                                  {sin, "Sin"},
                                                                  {cos, "Cos"},
                                                                  {tan, "Tan"},
                                                                  {asin, "Asin"},
                                                                  {acos, "Acos"},
                                                                  {atan, "Atan"},
                                                                  {sinh, "Sinh"},
                                                                  {cosh, "Cosh"},
                                                                  {tanh, "Tanh"},
                                                                  {asinh, "Asinh"},
                                                                  {acosh, "Acosh"},
                                                                  {atanh, "Atanh"},
                                                                  {erf, "Erf"},
                                                                  {sigmoid, "Sigmoid"},
                                                                  {gelu, "Gelu"},
                                                                  {bitwise_invert, "BitwiseNot"},
                                                                  {add, "Add"},
                                                                  {subtract, "Sub"},
                                                                  {multiply, "Mul"},
                                                                  {divide, "Div"},
                                                                  {maximum, "Max"},
                                                                  {minimum, "Min"},
                                                                  {bitwise_and, "BitwiseAnd"},
                                                                  {bitwise_or, "BitwiseOr"},
                                                                  {bitwise_xor, "BitwiseXor"}};
  for (const auto& [own, name] :
       dtype == bool_ ? std::span<const std::pair<Opcode, const char*>>(on_bools) : on_numbers) {
    if (own == opcode) return name;
  }
  return nullptr;
}

/// For operands of a register type.
Term computed_wide(Opcode opcode, const Terms& x) {
  const Term& a = x[0];
  const Term& b = x[x.size() > 1 ? 1 : 0];
  const bool is_float = is_floating(a.dtype);
  if (opcode == Opcode::maximum && is_float && b.name == a.like(0).name) return call("Relu", {a});
  if (const char* name = namesake(opcode, a.dtype)) return call(name, x);
  switch (opcode) {
    case Opcode::negative: return is_unsigned(a.dtype) ? 0 - a : call("Neg", {a});
    case Opcode::trunc: return truncated(a);
    case Opcode::expm1: return exp_minus_one(a);
    case Opcode::log1p: return log_one_plus(a);
    case Opcode::log2: return call("Log", {a}) / std::numbers::ln2;
    case Opcode::log10: return call("Log", {a}) / std::numbers::ln10;
    case Opcode::erfc:
      return a.dtype == float64 ? erf_complement<double>(a) : erf_complement<float>(a);
    case Opcode::floor_divide:
    case Opcode::remainder:
    case Opcode::fmod: return (is_float ? float_division : integer_division)(opcode, a, b);
    case Opcode::pow: return is_float ? call("Pow", x) : integer_power(a, b);
    case Opcode::atan2: return angle(a, b);
    case Opcode::hypot: return hypotenuse(a, b);
    case Opcode::copysign: return with_sign_of(a, b);
    case Opcode::equal: return equals(a, b);
    case Opcode::not_equal: return !equals(a, b);
    case Opcode::less: return a < b;
    case Opcode::less_equal: return test("LessOrEqual", x);
    case Opcode::shift_left:
    case Opcode::shift_right: return shifted(a, b, opcode == Opcode::shift_left);
    case Opcode::prelu: return choose(a < 0, a * b, a);
    case Opcode::where: return choose(a, b, x[2]);
    case Opcode::random_bits: return random_words(x[2]);
    case Opcode::wrap_index:
      // Looking the index up checks its range too.
      return gathered(call("Range", {a.like(0), reshaped(b, {}), a.like(1)}), a, 0);
    default: refuse(info(opcode).name);
  }
}

}  // namespace

void refuse(std::string_view what) {
  fail(ErrorKind::unsupported, "save: ONNX has no form for {}", what);
}

Term converted(const Term& x, DType dtype) {
  if (x.dtype == dtype) return x;
  if (is_storage(dtype)) {
    const Term wide = plain_cast(x, float32);
    const double top = largest_stored(dtype);
    if (is_stored_integer(dtype))
      return plain_cast(
          truncated(call("Clip", {choose(is_nan(wide), wide.like(0), wide),
                                  wide.like(top + 1 - (1 << stored_bits(dtype))), wide.like(top)})),
          dtype);
    With with = With().integer("to", code_of(dtype)).integer("saturate", 0);
    return x.writer->node("Cast", {wide}, dtype,
                          dtype == float8_e8m0fnu ? with.text("round_mode", "nearest") : with);
  }
  if (!is_integer(dtype) || (!is_floating(x.dtype) && !is_storage(x.dtype)))
    return plain_cast(x, dtype);
  const Term wide = plain_cast(x, itemsize(dtype) < 4 && x.dtype != float64 ? float32 : float64);
  const auto highest = highest_value(dtype).as<double>();
  const double top = itemsize(dtype) == 8 ? std::nextafter(highest, 0) : highest;
  const Term inside = plain_cast(call("Clip", {choose(is_nan(wide), wide.like(0), wide),
                                               wide.like(lowest_value(dtype)), wide.like(top)}),
                                 dtype);
  return top == highest ? inside : choose(top < wide, inside.like(highest_value(dtype)), inside);
}

Term computed(Opcode opcode, Terms operands) {
  const DType dtype = operands.back().dtype;
  const bool orders = opcode == Opcode::less || opcode == Opcode::less_equal;
  if (dtype == string && orders) operands = text_ranks(operands);
  const bool widens_bools = dtype == bool_ && (orders || opcode == Opcode::where);
  for (Term& operand : std::span(operands).subspan(opcode == Opcode::where ? 1 : 0))
    operand = plain_cast(operand, widens_bools ? int32 : kernels::register_type(operand.dtype));
  const Term result = computed_wide(opcode, operands);
  return is_storage(dtype) ? converted(result, result_of(opcode, dtype))
                           : plain_cast(result, result_of(opcode, dtype));
}

Term folded(Opcode opcode, const Term& x, const Ints& axes) {
  if (axes.empty()) return x;
  const Term wide = plain_cast(x, x.dtype == bool_ ? int32 : kernels::register_type(x.dtype));
  const char* op = opcode == Opcode::add        ? "ReduceSum"
                   : opcode == Opcode::multiply ? "ReduceProd"
                   : opcode == Opcode::maximum  ? "ReduceMax"
                                                : "ReduceMin";
  const Term listed = x.writer->sizes(axes);
  const bool is_extreme = opcode == Opcode::maximum || opcode == Opcode::minimum;
  if (x.dtype == bool_) {
    // By counting, which is right for no elements too.
    const Term count = call("ReduceSum", {opcode == Opcode::maximum ? wide : 1 - wide, listed});
    return opcode == Opcode::maximum ? 0 < count : equals(count, 0);
  }
  const Term result = call(op, {wide, listed});
  if (!is_extreme || !is_floating(x.dtype)) return plain_cast(result, x.dtype);
  return plain_cast(choose(folded(Opcode::maximum, is_nan(wide), axes), wide.like(NAN), result),
                    x.dtype);
}

Terms text_ranks(const Terms& texts) {
  Writer& writer = *texts[0].writer;
  Terms flat;
  Terms counts;
  for (const Term& text : texts) {
    flat.push_back(reshaped(text, {-1}));
    counts.push_back(writer.node("Shape", {flat.back()}, int64));
  }
  const Terms unique = {writer.fresh(string), writer.fresh(int64), writer.fresh(int64)};
  writer.add_node("Unique", {joined(flat, 0)}, unique);
  Terms ranks;
  for (size_t i = 0; i < texts.size(); ++i) ranks.push_back(writer.fresh(int64));
  writer.add_node("Split", {unique[2], joined(counts, 0)}, ranks);
  for (size_t i = 0; i < texts.size(); ++i)
    ranks[i] = call("Reshape", {ranks[i], writer.node("Shape", {texts[i]}, int64)},
                    With().integer("allowzero", 1));
  return ranks;
}

Term part_of(const Term& z, int64_t which) {
  return call("Gather", {z, z.writer->scalar(which)}, With().integer("axis", -1));
}

Term from_parts(const Term& real, const Term& imag) {
  const Term last = real.writer->sizes({-1});
  return joined({call("Unsqueeze", {real, last}), call("Unsqueeze", {imag, last})}, -1);
}

}  // namespace plait::onnx::writing
