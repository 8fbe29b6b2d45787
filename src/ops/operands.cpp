#include "ops/operands.h"

#include <plait/creation.h>

#include "base/fail.h"

namespace plait {

DType common_type(std::span<const Operand> operands) {
  std::optional<DType> common;
  for (const Operand& operand : operands) {
    const Tensor* tensor = operand.tensor();
    if (tensor != nullptr && common != tensor->dtype())
      common = common ? result_type(*common, tensor->dtype()) : tensor->dtype();
  }
  for (const Operand& operand : operands) {
    if (operand.tensor() == nullptr)
      common = common ? result_type(*common, operand.scalar()) : default_type(operand.scalar());
  }
  return *common;
}

bool holds_exactly(DType integer_type, const Scalar& value) {
  if (value.dtype() == uint64) return integer_type == uint64;
  const auto number = value.as<int64_t>();
  const int64_t bits = 8 * itemsize(integer_type);
  if (is_unsigned(integer_type)) return number >= 0 && number >> (bits - 1) <= 1;
  return (number < 0 ? ~number : number) >> (bits - 1) == 0;
}

void store_number(DType dtype, std::byte* element, const Scalar& value) {
  if (is_integer(dtype) && is_integer(value.dtype()) && !holds_exactly(dtype, value)) {
    fail(ErrorKind::value, "the integer {} is out of range for {}", to_string(asarray(value)),
         dtype);
  }
  write_element(dtype, element, value);
}

Tensor zero_of(DType dtype) { return dtype == string ? asarray("") : asarray(0, dtype); }

const Tensor& CastOperand::set(const char* op, const Operand& operand, DType dtype) {
  const Tensor* given = operand.tensor();
  if (given != nullptr && given->dtype() == dtype) return *(tensor_ = given);
  if (given != nullptr || operand.scalar().is_symbolic() || dtype == string) {
    return *(tensor_ = new (&made_) Tensor(as_tensor(op, operand, dtype)));
  }
  store_number(dtype, bits_.data(), operand.scalar());
  tensor_ = new (&made_) Tensor;
  Array& array = made_.own_array();
  array.dtype = dtype;
  array.storage =
      detail::StorageRef(new (&storage_) detail::Storage{.destroy = [](detail::Storage*) {}});
  array.data = bits_.data();
  return made_;
}

}  // namespace plait
