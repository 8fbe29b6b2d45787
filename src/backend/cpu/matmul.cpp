// A MatMul node as a tiled product, or as dot products where one side has only a few vectors.
#include "backend/cpu/product.h"
#include "backend/cpu/words.h"

namespace plait::cpu {
namespace {

/// The region as one matrix whose rows run over all but its last axis, if its strides allow.
std::optional<Region> as_matrix(Region region) {
  const Size rows = element_count(region.shape.part(0, region.rank() - 1));
  if (!ir::take_view(ir::Reshape{{rows, region.shape.back()}}, region, region.offset)) return {};
  return region;
}

Region transposed(const Region& matrix) { return matrix.view(ir::Permute{{1, 0}}); }

/// result[i][j] = bias[i][j] + the dot product of row i of `matrix` and row j of `vectors`.
void schedule_dots(Schedule& schedule, const Region& matrix, const Region& vectors,
                   const std::optional<Region>& bias, const Region& result) {
  const std::array operands = {matrix, in_order(schedule, vectors, {0, 1}), bias.value_or(result),
                               result};
  const int64_t width = itemsize(result.dtype);
  const int64_t length = matrix.shape[1];
  const int64_t count = vectors.shape[0];
  const int64_t rows = matrix.shape[0];
  // A block of rows stays in cache while the vectors take turns.
  const int64_t block = count == 1 ? rows : 8;
  const Shares shares(ceil_div(rows, 4), static_cast<double>(count * (length * width + 256)) / 32);
  const auto task = [=, dots = kernels::product_kernels(result.dtype).dots,
                     has_bias = bias.has_value(), stride = matrix.strides[0],
                     starts = operands[2].strides,
                     results = result.strides](int64_t index, std::byte* const* data, std::byte*) {
    const int64_t end = std::min(4 * shares.end(index), rows);
    for (int64_t i = 4 * shares.first(index); i < end; i += block) {
      for (int64_t j = 0; j < count; ++j) {
        dots({.matrix = {data[0] + i * stride * width, stride},
              .rows = std::min(block, end - i),
              .vector = data[1] + j * length * width,
              .length = length,
              .start = {has_bias ? data[2] + (i * starts[0] + j * starts[1]) * width : nullptr,
                        starts[0]},
              .result = data[3] + (i * results[0] + j * results[1]) * width,
              .result_stride = results[0]});
      }
    }
  };
  schedule.add(make_kernel("dot products", shares.tasks, 0, task), operands);
}

/// A register tile needs B's rows, and a vector's width of them. False if it is the better way.
bool lower_as_dots(Schedule& schedule, const ir::MatMul& op, Regions inputs, const Region& output) {
  constexpr int64_t few = 4;
  if (element_count(inputs[1].shape.part(0, inputs[1].rank() - 2)) != 1) return false;
  const std::optional a = as_matrix(inputs[0]);
  const std::optional b = as_matrix(inputs[1]);
  const std::optional result = as_matrix(output);
  if (!a || !b || !result) return false;
  const int64_t columns = b->shape[1];
  const bool few_columns = columns == 1 || (columns <= few && b->shape[0] >= 32 * columns);
  const bool by_rows = few_columns && has_adjacent_columns(*a);
  const bool by_columns = a->shape[0] <= few && b->strides[0] == 1 && !schedule.is_kept(*b);
  if (!by_rows && !by_columns) {
    if (columns != 1 || a->strides[0] != 1 || a->shape[0] == 1 || op.has_bias || op.epilogue)
      return false;
    // A column-major matrix times a vector is the vector times a row-major one.
    lower_matmul(schedule, op, std::array{transposed(*b), transposed(*a)}, transposed(*result));
  } else if (op.epilogue) {
    lower_apart(schedule, op, inputs, output);
  } else {
    std::optional<Region> bias;
    if (op.has_bias) bias = inputs[2].view(ir::Broadcast{result->shape});
    if (by_rows) {
      schedule_dots(schedule, *a, transposed(*b), bias, *result);
    } else {
      schedule_dots(schedule, transposed(*b), *a, bias ? transposed(*bias) : bias,
                    transposed(*result));
    }
  }
  return true;
}

}  // namespace

void lower_matmul(Schedule& schedule, ir::MatMul op, Regions inputs, const Region& output) {
  const Region* const live = std::exchange(op.has_live_rows, false) ? &inputs.back() : nullptr;
  if (live != nullptr) inputs = inputs.first(inputs.size() - 1);
  if (op.epilogue && inputs[0].dtype == float64) return lower_apart(schedule, op, inputs, output);
  const bool is_coded = op.terms == ir::Summing::Terms::coded;
  if (op.is_plain() && lower_as_dots(schedule, op, inputs, output)) return;
  if (is_coded && lower_as_coded_dots(schedule, op, inputs, output)) return;
  const size_t rank = output.rank();
  if (!has_adjacent_columns(output)) {
    const Region result = schedule.temporary(dense_layout(output.dtype, output.shape));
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
  if (takes_words(op)) {
    product.terms = terms_for(a.dtype);
    a = in_words(schedule, a, a.rank() - 1, row_major_order(a.rank()));
  }
  product.dtype = a.dtype;
  product.rows = output.shape[rank - 2];
  product.columns = output.shape[rank - 1];
  product.depth = a.shape.back();
  product.a_stride = a.strides[a.rank() - 2];
  product.result_stride = output.strides[rank - 2];
  const size_t b_leading = b.rank() - 2;
  if (is_coded) {
    product.b_strides = {0, 0};
  } else if (takes_words(op)) {
    b = pack_words(schedule, b, b_leading);
  } else if (schedule.is_kept(b)) {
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
  Epilogue epilogue(schedule, op, inputs.subspan(op.operand_count()), output, row_major_order(rank),
                    operands);
  if (is_coded)
    product.coded.emplace(schedule, op.coding, product.depth, inputs.subspan(1, 3), operands);
  if (live != nullptr) {
    product.live_rows = operands.size();
    operands.push_back(in_order(schedule, *live, {0}));
  }
  schedule_product(schedule, {std::move(product), std::move(epilogue)}, operands);
}

}  // namespace plait::cpu
