// A MatMul node as a tiled product.
#include "backend/cpu/product.h"

namespace plait::cpu {
namespace {

/// The region as one matrix whose rows run over all but its last axis, if its strides allow.
std::optional<Region> as_matrix(Region region) {
  const Size rows = element_count(region.shape.part(0, region.rank() - 1));
  if (!ir::take_view(ir::Reshape{{rows, region.shape.back()}}, region, region.offset)) return {};
  return region;
}

bool has_adjacent_columns(const Region& region) {
  return region.strides.back() == 1 || region.shape.back() <= 1;
}

}  // namespace

void lower_matmul(Schedule& schedule, const ir::MatMul& op, Regions inputs, const Region& output) {
  const size_t rank = output.rank();
  if (!has_adjacent_columns(output)) {
    const Region result = schedule.temporary(dense_layout(float32, output.shape));
    lower_matmul(schedule, op, inputs, result);
    return schedule_copy(schedule, result, output);
  }
  Region a = inputs[0];
  Region b = inputs[1];
  // One B for the whole batch makes one tall product, which reads B once.
  const bool one_b = element_count(b.shape.part(0, b.rank() - 2)) == 1;
  if (!has_adjacent_columns(a) || (one_b && !as_matrix(a))) {
    a = in_order(schedule, a, row_major_order(a.rank()));
  }

  Product product;
  product.rows = output.shape[rank - 2];
  product.columns = output.shape[rank - 1];
  product.depth = a.shape.back();
  product.a_stride = a.strides[a.rank() - 2];
  product.result_stride = output.strides[rank - 2];
  const size_t b_leading = b.rank() - 2;
  if (schedule.is_kept(b)) {
    b = pack_panels(schedule, b, b_leading);
  } else {
    product.b_strides = {b.strides[b_leading], b.strides.back()};
  }

  if (const auto tall = as_matrix(output); one_b && tall) {
    product.rows = tall->shape[0];
    product.a_stride = as_matrix(a)->strides[0];
    product.result_stride = tall->strides[0];
  } else {
    const auto batch_stride = [&](const Region& region, size_t leading, size_t axis) {
      const size_t missing = rank - 2 - leading;
      return axis < missing || region.shape[axis - missing] == 1 ? 0
                                                                 : region.strides[axis - missing];
    };
    for (size_t axis = 0; axis + 2 < rank; ++axis) {
      product.batches.push_back({.size = output.shape[axis],
                                 .a = batch_stride(a, a.rank() - 2, axis),
                                 .b = batch_stride(b, b_leading, axis),
                                 .result = output.strides[axis],
                                 .rows = element_count(output.shape.part(axis + 1, rank - 1))});
    }
  }
  std::vector<Region> operands = {a, b};
  Epilogue epilogue(schedule, op, inputs.subspan(2), output, row_major_order(rank), operands);
  schedule_product(schedule, std::move(product), std::move(epilogue), operands);
}

}  // namespace plait::cpu
