// Which products and convolutions go to the vendor's libraries. These know nothing of epilogues, so
// only work that dwarfs one more pass over its result is worth handing over.
#include "backend/gpu/kernels/product.h"

namespace plait::gpu {
namespace {

constexpr double fewest_multiplications = 2e9;
constexpr int64_t least_depth = 512;

bool is_plain(const Ending& ending) { return ending.program->code.size() == 1; }

bool is_worth_a_library(const Ending& ending, int64_t depth, bool uses_bfloat16) {
  const auto results = static_cast<double>(int64_t{element_count(ending.output.shape)});
  return results * static_cast<double>(depth) >= fewest_multiplications &&
         (depth >= least_depth || uses_bfloat16 || is_plain(ending));
}

/// The region with one axis for each of these lists of the domain's, if its strides allow.
std::optional<Region> as_matrices(Region region, const Shape& domain, const Ints& strides,
                                  const std::array<Ints, 3>& lists) {
  region.shape = {};
  region.strides = {};
  Shape merged;
  for (const Ints& axes : lists) {
    merged.push_back(count_along(domain, axes));
    for (const int64_t axis : axes) {
      region.shape.push_back(domain[axis]);
      region.strides.push_back(strides[axis]);
    }
  }
  const bool fits = ir::take_view(ir::Reshape{merged}, region, region.offset) &&
                    region.offset % widest_access == 0 && byte_range(region).begin == 0;
  return fits ? std::optional(region) : std::nullopt;
}

bool is_aligned(const Region& region) { return region.offset % widest_access == 0; }

/// Where a library leaves its sums: in the output itself, if nothing is left to do to them.
Region place_for_sums(Lowering& lowering, const Ending& ending, const Ints& order) {
  const Region& output = ending.output;
  if (is_plain(ending) && output.dtype == float32 && is_dense_in_order(output, order) &&
      is_aligned(output))
    return output;
  return lowering.temporary(dense_layout(float32, output.shape, order));
}

void add_call(Lowering& lowering, const std::shared_ptr<const LibraryCall>& call,
              const std::array<Region, 3>& operands, const Region& sums, const Ending& ending) {
  lowering.add(call, operands);
  if (sums.buffer != ending.output.buffer) lower_ending(lowering, {&sums, 1}, ending);
}

}  // namespace

bool lower_by_library(Lowering& lowering, const Product& product, const Ending& ending) {
  const auto& [domain, batch, row, column, depth, a, b] = product;
  const bool rounds = lowering.target().uses_bfloat16;
  if (a.region.dtype != float32 || !a.reaches.empty() ||
      !is_worth_a_library(ending, count_along(domain, depth), rounds))
    return false;
  const std::array factors = {as_matrices(a.region, domain, a.strides, {batch, row, depth}),
                              as_matrices(b.region, domain, b.strides, {batch, depth, column})};
  if (!factors[0] || !factors[1]) return false;

  Ints order = batch;
  order.append(row);
  order.append(column);
  const Region sums = place_for_sums(lowering, ending, order);
  std::array operands = {*factors[0], *factors[1],
                         *as_matrices(sums, domain, sums.strides, {batch, row, column})};
  for (size_t i = 0; i < 2 && rounds; ++i)
    operands[i] = lowering.temporary(dense_layout(bfloat16, operands[i].shape));
  const auto call = lowering.driver().library_product({operands[0], operands[1], operands[2]});
  if (!call) return false;
  for (size_t i = 0; i < 2 && rounds; ++i) lowering.copy(*factors[i], operands[i]);
  add_call(lowering, call, operands, sums, ending);
  return true;
}

bool lower_by_library(Lowering& lowering, const ir::Conv& op, Regions inputs,
                      const Region& output) {
  // Its methods round otherwise than the op's own sums, and it has none from bfloat16 to float32.
  if (!lowering.optimizes() || lowering.target().uses_bfloat16 || inputs[0].dtype != float32 ||
      output.rank() != 4 || op.groups != 1 || cpu::is_pixelwise(op.window))
    return false;
  const Ending ending(op, float32, inputs.subspan(2), output, 1);
  if (!is_worth_a_library(ending, element_count(inputs[1].shape.part(1, 4)), false)) return false;
  const Ints order = channels_last_order(4);
  const auto dense = [&](const Region& region) {
    return dense_layout(float32, region.shape, order);
  };
  const auto call = lowering.driver().library_conv(
      op.window, {dense(inputs[0]), dense(inputs[1]), dense(output)});
  if (!call || !std::ranges::all_of(inputs.first(2), is_aligned)) return false;
  const Region sums = place_for_sums(lowering, ending, order);
  add_call(lowering, call,
           {lowering.in_order(inputs[0], order), lowering.in_order(inputs[1], order), sums}, sums,
           ending);
  return true;
}

}  // namespace plait::gpu
