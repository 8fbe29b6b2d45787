#include "backend/cpu/requantizer.h"

#include <cmath>

#include "backend/cpu/epilogue_chain.h"

namespace plait::cpu {
namespace {

class StepFinder {
  using Instruction = ir::Instruction;
  using Step = kernels::RequantizeStep;
  using enum Step::Kind;
  static constexpr float infinity = std::numeric_limits<float>::infinity();

 public:
  StepFinder(Requantizer& found, const ir::Program& program, Regions inputs, const Ints& order,
             std::vector<Region>& operands)
      : found_(found), program_(program), inputs_(inputs), order_(order), operands_(operands) {}

  void follow() {
    for (int& value = found_.done; !found_.job.gives_codes;) {
      const int reader = only_reader(program_, value);
      if (reader < 0 || !take(program_.code[reader], value)) return;
      value = reader;
    }
  }

 private:
  bool take(const Instruction& next, int value) {
    const DType dtype = program_.code[value].dtype;
    if (next.kind == Instruction::Kind::cast) {
      if (dtype == int32) return next.dtype == float32;
      return next.dtype == uint8 && &next == &program_.code[program_.outputs[0].value] &&
             take_store();
    }
    if (dtype != float32) return false;
    if (next.is(Opcode::round)) return append({round});
    const int other = next.operands[next.operands[0] == value ? 1 : 0];
    if (next.is(Opcode::add)) return take_term(other);
    if (next.is(Opcode::multiply)) return take_factor(other);
    if (next.is(Opcode::prelu) && next.operands[0] == value) {
      if (const std::optional<float> factor = number(other)) return append({slope, -1, *factor});
      return is_load(other, float32, column_strides()) && append({slope_columns, operand(other)});
    }
    if (!next.is(Opcode::maximum) && !next.is(Opcode::minimum)) return false;
    const std::optional<float> bound = number(other);
    return bound && (next.is(Opcode::maximum) ? take_clamp(*bound, infinity)
                                              : take_clamp(-infinity, *bound));
  }

  bool take_term(int id) {
    if (const std::optional<float> term = number(id)) return append({add, -1, *term});
    if (is_load(id, float32, column_strides())) return append({add_columns, operand(id)});
    if (is_load(id, float32, inputs_[0].strides)) return append({add_floats, operand(id)});
    // (codes - zero) * scale
    const Instruction& product = program_.code[id];
    if (!product.is(Opcode::multiply)) return false;
    const Instruction& centred = program_.code[product.operands[0]];
    if (!centred.is(Opcode::subtract)) return false;
    const Instruction& cast = program_.code[centred.operands[0]];
    const std::optional<float> scale = number(product.operands[1]);
    const std::optional<float> zero = number(centred.operands[1]);
    return scale && zero && cast.kind == Instruction::Kind::cast &&
           is_load(cast.operands[0], uint8, inputs_[0].strides) &&
           append({add_codes, operand(cast.operands[0]), *scale, *zero});
  }

  bool take_factor(int id) {
    if (const std::optional<float> factor = number(id))
      return merge_factor(*factor) || append({multiply, -1, *factor});
    if (is_load(id, float32, column_strides())) return append({multiply_columns, operand(id)});
    if (is_load(id, float32, Ints(order_.size(), 0)))
      return append({multiply_rows, operand(id), 0});
    Shape rows = inputs_[0].shape;
    rows[order_.back()] = 1;
    Ints strides = dense_layout(float32, rows, order_).strides;
    strides[order_.back()] = 0;
    return is_load(id, float32, strides) && append({multiply_rows, operand(id), 1});
  }

  /// Folds a factor into the last multiplication and the steps since, if it can.
  bool merge_factor(float factor) {
    std::vector<Step>& steps = found_.steps;
    const auto last = std::find_if_not(steps.rbegin(), steps.rend(), [](const Step& step) {
      return step.kind == add || step.kind == add_columns || step.kind == add_codes ||
             step.kind == clamp || is_slope(step);
    });
    constexpr float far_from_one = 0x1p40;
    if (last == steps.rend() || (last->kind != multiply && last->kind != multiply_columns) ||
        factor < 1 / far_from_one || factor > far_from_one)
      return false;
    for (Step& step : std::ranges::subrange(steps.rbegin(), last + 1)) {
      if (!is_slope(step)) step.first *= factor;
      if (step.kind == clamp) step.second *= factor;
    }
    return true;
  }

  bool take_clamp(float low, float high) {
    if (!ends_with(clamp)) return append({clamp, -1, low, high});
    Step& last = found_.steps.back();
    last.first = std::clamp(last.first, low, high);
    last.second = std::clamp(last.second, low, high);
    return true;
  }

  /// A cast to uint8 takes the place of the rounding, the zero point and any clamp before it.
  bool take_store() {
    std::vector<Step>& steps = found_.steps;
    if (steps.size() < 2 || !ends_with(add) || steps.end()[-2].kind != round) return false;
    const float zero = steps.back().first;
    if (zero < 0 || zero > 255 || zero != std::trunc(zero)) return false;
    steps.resize(steps.size() - 2);
    take_clamp(-zero, 255 - zero);
    kernels::Requantization& job = found_.job;
    job.gives_codes = true;
    job.low = steps.back().first;
    job.high = steps.back().second;
    job.zero = static_cast<int>(zero);
    steps.pop_back();
    return true;
  }

  static bool is_slope(const Step& step) {
    return step.kind == slope || step.kind == slope_columns;
  }
  bool ends_with(Step::Kind kind) const {
    return !found_.steps.empty() && found_.steps.back().kind == kind;
  }
  bool append(const Step& step) {
    found_.steps.push_back(step);
    return true;
  }
  std::optional<float> number(int id) const {
    const Instruction& own = program_.code[id];
    if (own.kind != Instruction::Kind::constant) return {};
    const auto value = read_element(own.dtype, own.bits.data()).as<float>();
    return std::isfinite(value) ? std::optional(value) : std::nullopt;
  }
  bool is_load(int id, DType dtype, const Ints& strides) const {
    const Instruction& own = program_.code[id];
    return own.kind == Instruction::Kind::load && own.dtype == dtype && own.input > 0 &&
           has_strides(inputs_[own.input], inputs_[0], strides);
  }
  int operand(int load) { return add_operand(operands_, inputs_[program_.code[load].input]); }
  Ints column_strides() const {
    Ints strides(order_.size(), 0);
    strides[order_.back()] = 1;
    return strides;
  }

  Requantizer& found_;
  const ir::Program& program_;
  Regions inputs_;
  const Ints& order_;
  std::vector<Region>& operands_;
};

}  // namespace

Requantizer::Requantizer(const ir::Program& program, int sums, Regions inputs, const Ints& order,
                         std::vector<Region>& operands)
    : done(sums) {
  job.sums_are_integers = program.code[sums].dtype == int32;
  StepFinder(*this, program, inputs, order, operands).follow();
}

}  // namespace plait::cpu
