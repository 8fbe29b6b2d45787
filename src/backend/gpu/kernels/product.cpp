#include "backend/gpu/kernels/product.h"

#include <algorithm>

#include "backend/gpu/kernels/arithmetic.h"
#include "backend/gpu/kernels/tiling.h"
#include "ir/builder.h"

namespace plait::gpu {
namespace {

std::vector<std::string> parts_of_quad(const char* name) {
  std::vector<std::string> parts;
  for (int point = 0; point < quad; ++point) parts.push_back(fmt::format("{}.e[{}]", name, point));
  return parts;
}

void return_quad(Source& source, std::span<const std::string> values) {
  source.line("const real4 result = {{{{{}}}}};\nreturn result;", join(values, std::identity()));
}

class ProductKernel {
 public:
  ProductKernel(Lowering& lowering, const Product& product, const ProductSizes& sizes,
                const Tiling& tiling)
      : source_(lowering), product_(product), sizes_(sizes), tiling_(tiling) {}

  /// With several splits, the output has one more axis, last, for them.
  void write(const Ending& ending) {
    const bool rounds = sizes_.uses_bfloat16 && !tiling_.uses_tensor_cores;
    source_.define(fmt::format("typedef {} real;\ntypedef {} real4;\n#define ROUNDED(x) {}",
                               value_type(sizes_.dtype), pack_type(source_, sizes_.dtype, quad),
                               rounds ? rounded(source_, bfloat16, "x") : "(x)"));
    const bool a_deep = product_.depth_axes.size() > 1 || !adjoins(product_.a, product_.row_axes);
    const bool b_deep =
        !adjoins(product_.b, product_.column_axes) && adjoins(product_.b, product_.depth_axes);
    for (const auto& [name, value] : {std::pair{"ROWS", tiling_.rows},
                                      {"COLUMNS", tiling_.columns},
                                      {"DEPTH", tiling_.depth},
                                      {"THREAD_ROWS", tiling_.thread_rows},
                                      {"THREAD_COLUMNS", tiling_.thread_columns},
                                      {"SLICES", tiling_.slices},
                                      {"STAGED", tiling_.staged()},
                                      {"TENSOR_CORES", tiling_.uses_tensor_cores},
                                      {"A_DEEP", a_deep},
                                      {"B_DEEP", b_deep}})
      source_.define(fmt::format("#define {} {}\n", name, value));
    source_.define(product_definitions);
    write_load("load_a", product_.a, row_walk(), a_deep);
    write_load("load_b", product_.b, column_walk(), b_deep);
    write_ending(ending);
    write_body();
  }

 private:
  /// Whether the fastest of these axes has neighbouring elements.
  bool adjoins(const Product::Factor& factor, const Ints& axes) const {
    int64_t stride = 0;
    for (const int64_t axis : axes)
      stride = product_.domain[axis] > 1 ? factor.strides[axis] : stride;
    return stride == 1;
  }

  Walk batch_walk() const { return {"batch", product_.batch_axes}; }
  Walk row_walk() const { return {"row", product_.row_axes, sizes_.rows % tiling_.rows != 0}; }
  Walk column_walk() const {
    return {"column", product_.column_axes, sizes_.columns % tiling_.columns != 0};
  }

  void write_load(const char* name, const Product::Factor& factor, const Walk& across, bool deep) {
    const Walk depth{"depth", product_.depth_axes,
                     sizes_.depth % (tiling_.depth * tiling_.splits) != 0};
    Points points(source_, product_.domain,
                  {batch_walk(), deep ? across : depth, deep ? depth : across}, quad);
    const Access access = factor.access(source_);
    std::vector<std::string> values;
    for (int point = 0; point < quad; ++point) values.push_back(points.load(access, point));
    return_quad(source_, values);
    source_.end_function(fmt::format("real4 {}(PARAMETERS, uindex batch, uindex {}, uindex depth)",
                                     name, across.index));
  }

  void write_ending(const Ending& ending) {
    const size_t rank = product_.domain.size() - product_.depth_axes.size();
    const Shape shape = product_.domain.part(0, rank);
    const ProgramInputs inputs(source_, {ending.program, shape}, ending.inputs, 1);
    Points points(source_, shape, {batch_walk(), row_walk(), column_walk()}, quad);
    Evaluation evaluation(points, inputs);
    evaluation.give_first_input(parts_of_quad("sums"));
    std::vector<std::string> values = evaluation.values(ending.program->outputs[0].value);
    for (std::string& value : values) value.insert(0, "(real)");
    return_quad(source_, values);
    source_.end_function(
        "real4 finish(PARAMETERS, uindex batch, uindex row, uindex column, real4 sums)");

    const Walk split{"split", tiling_.splits > 1 ? Ints{static_cast<int64_t>(rank)} : Ints()};
    Points(source_, ending.output.shape, {split, batch_walk(), row_walk(), column_walk()}, quad)
        .store({source_, ending.output, ending.output.shape, Source::Use::write},
               parts_of_quad("results"));
    source_.end_function(
        "void store(PARAMETERS, uindex split, uindex batch, uindex row, uindex column, real4 "
        "results)");
  }

  void write_body() {
    const int64_t across = ceil_div(sizes_.columns, tiling_.columns);
    const int64_t down = ceil_div(sizes_.rows, tiling_.rows);
    source_.line(
        "const uindex first_column = GROUP % {0} * (uindex)COLUMNS;\n"
        "const uindex first_row = GROUP / {0} % {1} * (uindex)ROWS;\n"
        "const uindex split = GROUP / {0} / {1} % {2}, batch = GROUP / {0} / {1} / {2};\n"
        "const index steps = {3};\n{4}",
        source_.number(across), source_.number(down), source_.number(tiling_.splits),
        source_.number(ceil_div(sizes_.depth, tiling_.depth * tiling_.splits)), product_body);
    source_.end_kernel(
        fmt::format("{}x{}x{} in tiles of {}x{}x{}{}{}", sizes_.rows, sizes_.columns, sizes_.depth,
                    tiling_.rows, tiling_.columns, tiling_.depth,
                    tiling_.splits > 1 ? fmt::format(", split {} ways", tiling_.splits) : "",
                    tiling_.uses_tensor_cores ? ", on tensor cores" : ""),
        across * down * tiling_.splits * sizes_.batches, tiling_.threads(),
        tiling_.groups_on_a_core);
  }

  Source source_;
  const Product& product_;
  ProductSizes sizes_;
  Tiling tiling_;
};

}  // namespace

void lower_ending(Lowering& lowering, Regions parts, const Ending& ending) {
  std::vector<Region> inputs = ending.inputs;
  ir::Builder builder;
  ir::Expr total;
  for (const Region& part : parts) {
    const ir::Expr own = builder.load(static_cast<int>(inputs.size()), part.dtype);
    total = &part == parts.data() ? own : total + own;
    inputs.push_back(part);
  }
  const auto read = [&](const ir::Instruction& load) {
    return load.input == 0 ? total : builder.add(load);
  };
  const ir::Expr result = builder.append(*ending.program, read)[ending.program->outputs[0].value];
  lower_tile(lowering, {builder.finish("ending", result), ending.output.shape}, inputs,
             {&ending.output, 1});
}

Access Product::Factor::access(Source& source) const {
  Access result(source, region, strides, is_weight ? Source::Use::read_all : Source::Use::read);
  result.shift = shift;
  result.reaches = reaches;
  return result;
}

void lower_product(Lowering& lowering, const Product& product, const Ending& ending) {
  if (lower_by_library(lowering, product, ending)) return;
  const DType dtype = product.a.region.dtype;
  const ProductSizes sizes{dtype,
                           count_along(product.domain, product.batch_axes),
                           count_along(product.domain, product.row_axes),
                           count_along(product.domain, product.column_axes),
                           count_along(product.domain, product.depth_axes),
                           dtype == float32 && lowering.target().uses_bfloat16};
  const Tiling tiling = choose_tiling(lowering.traits(), sizes);
  if (tiling.splits == 1) return ProductKernel(lowering, product, sizes, tiling).write(ending);

  Shape shape = ending.output.shape;
  shape.push_back(tiling.splits);
  Ints order = {std::ssize(shape) - 1};
  for (const Ints* axes : {&product.batch_axes, &product.row_axes, &product.column_axes})
    order.append(*axes);
  const Region partials = lowering.temporary(dense_layout(dtype, shape, order));
  ProductKernel(lowering, product, sizes, tiling).write({{}, dtype, {}, partials, 0});
  std::vector<Region> parts;
  for (int split = 0; split < tiling.splits; ++split) {
    parts.push_back(partials.view(ir::Narrow{shape.size() - 1, {split, 1}})
                        .view(ir::Reshape{ending.output.shape}));
  }
  lower_ending(lowering, parts, ending);
}

void lower_matmul(Lowering& lowering, const ir::MatMul& op, Regions inputs, const Region& output) {
  const auto rank = static_cast<int64_t>(output.rank());
  Product product;
  product.domain = output.shape;
  product.domain.push_back(inputs[0].shape.back());
  const auto factor = [&](const Region& region, const Ints& axes, bool is_weight) {
    Product::Factor result{region, Ints(rank + 1, 0), is_weight};
    const auto own = static_cast<int64_t>(region.rank());
    for (int64_t axis = 0; axis < own; ++axis) {
      if (region.shape[axis] != 1)
        result.strides[axis < own - 2 ? axis + rank - own : axes[axis - own + 2]] =
            region.strides[axis];
    }
    return result;
  };
  const Region& b = inputs[1];
  const bool has_weights = lowering.is_on_host(b);
  product.a =
      factor(lowering.resident(inputs[0]), {rank - 2, rank}, lowering.is_on_host(inputs[0]));
  product.b = factor(has_weights ? lowering.in_order(b, row_major_order(b.rank())) : b,
                     {rank, rank - 1}, has_weights);
  // One B for a whole batch makes one tall product.
  for (int64_t axis = 0; axis < rank - 1; ++axis)
    (product.b.strides[axis] == 0 ? product.row_axes : product.batch_axes).push_back(axis);
  product.column_axes = {rank - 1};
  product.depth_axes = {rank};
  lower_product(lowering, product, {op, b.dtype, inputs.subspan(2), output, output.rank() - 1});
}

}  // namespace plait::gpu
