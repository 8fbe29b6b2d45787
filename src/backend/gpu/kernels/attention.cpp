// Attention as one kernel. A group has 32 queries of one head, and meets the keys 64 at a time. It
// keeps each query's largest score so far and rescales its sums whenever that grows, so the scores
// never leave local memory.
#include "backend/gpu/kernels/arithmetic.h"
#include "backend/gpu/kernels/points.h"
#include "ir/softmax.h"

namespace plait::gpu {
namespace {

constexpr int group_queries = 32;
constexpr int tile_keys = 64;
constexpr int attention_threads = 128;
constexpr int staged_depth = 32;
constexpr int widest_values = 128;

// A thread has four queries, and with them four keys of each tile and VALUE_QUADS quads of the
// result. Whatever is kept for each query lies in quads of queries, eight to a line.
constexpr const char* attention_body = R"c(
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)
#define SLOTS(slot, count) for (u32 slot = thread; slot < (count); slot += THREADS)
#define STAGED_KEYS (32 / VALUE_QUADS)
SHARED quad queries[DEPTH * 8];
SHARED quad staged[512];
SHARED quad weights[64 * 8];
const u32 thread = THREAD % THREADS, across = thread % 16, down = thread / 16;

SLOTS(slot, DEPTH * 8) {
  const quad own = load_queries(ARGUMENTS, head, first_query + slot % 32, slot / 32 * 4);
  EACH(e, 4) ((LOCAL float*)queries)[(slot / 32 * 4 + e) * 32 + slot % 32] = own.e[e];
}
float largest[4], total[4], sums[4][VALUE_QUADS * 4];
EACH(i, 4) {
  largest[i] = NOTHING;
  total[i] = 0;
  EACH(j, VALUE_QUADS * 4) sums[i][j] = 0;
}

#pragma unroll 1
for (uindex first_key = 0; first_key < key_count; first_key += 64) {
  float scores[4][4];
  EACH(i, 4) EACH(j, 4) scores[i][j] = 0;
#pragma unroll 1
  for (u32 first = 0; first < DEPTH; first += 32) {
    BARRIER;
    EACH(q, 4) {
      const u32 key = thread % 64, depth = (thread / 64 * 4 + q) * 4;
      const quad own = load_keys(ARGUMENTS, head, first_key + key, first + depth);
      EACH(e, 4) ((LOCAL float*)staged)[(depth + e) * 64 + key] = own.e[e];
    }
    BARRIER;
    EACH(k, 32) {
      const quad a = queries[(first + k) * 8 + down], b = staged[k * 16 + across];
      EACH(i, 4) EACH(j, 4) scores[i][j] += a.e[i] * b.e[j];
    }
  }

  quad top;
  EACH(i, 4) {
    const quad mask = load_mask(ARGUMENTS, head, first_query + down * 4 + i, first_key + across * 4);
    top.e[i] = largest[i];
    EACH(j, 4) {
      const bool is_key = first_key + across * 4 + j < key_count;
      scores[i][j] = is_key ? scores[i][j] * SCALE + mask.e[j] : NOTHING;
      top.e[i] = fmax(top.e[i], scores[i][j]);
    }
  }
  BARRIER;
  staged[across * 8 + down] = top;
  BARRIER;
  EACH(other, 16) {
    const quad theirs = staged[other * 8 + down];
    EACH(i, 4) top.e[i] = fmax(top.e[i], theirs.e[i]);
  }
  EACH(i, 4) {
    const float shift = top.e[i] == NOTHING ? 0 : top.e[i];
    const float rescale = exp(largest[i] - shift);
    largest[i] = top.e[i];
    total[i] *= rescale;
    EACH(j, VALUE_QUADS * 4) sums[i][j] *= rescale;
    EACH(j, 4) total[i] += scores[i][j] = exp(scores[i][j] - shift);
  }
  EACH(j, 4) {
    quad own;
    EACH(i, 4) own.e[i] = scores[i][j];
    // Twisted, or the threads across would meet in one bank.
    weights[(across * 4 + j) * 8 + (down ^ across % 8)] = own;
  }

#pragma unroll 1
  for (u32 first = 0; first < 64 && first_key + first < key_count; first += STAGED_KEYS) {
    BARRIER;
    EACH(q, 4) {
      const u32 slot = thread + q * THREADS;
      staged[slot] = load_values(ARGUMENTS, head, first_key + first + slot / (16 * VALUE_QUADS),
                                 slot % (16 * VALUE_QUADS) * 4);
    }
    BARRIER;
    EACH(k, STAGED_KEYS) {
      const quad a = weights[(first + k) * 8 + (down ^ (first + k) / 4 % 8)];
      EACH(v, VALUE_QUADS) {
        const quad b = staged[(k * VALUE_QUADS + v) * 16 + across];
        EACH(i, 4) EACH(j, 4) sums[i][v * 4 + j] += a.e[i] * b.e[j];
      }
    }
  }
}

quad all;
EACH(i, 4) all.e[i] = total[i];
BARRIER;
staged[across * 8 + down] = all;
BARRIER;
EACH(i, 4) all.e[i] = 0;
EACH(other, 16) {
  const quad theirs = staged[other * 8 + down];
  EACH(i, 4) all.e[i] += theirs.e[i];
}
EACH(i, 4) EACH(v, VALUE_QUADS) {
  quad results;
  EACH(j, 4) results.e[j] = IS_EMPTY(all.e[i]) ? 0 : sums[i][v * 4 + j] / all.e[i];
  store(ARGUMENTS, head, first_query + down * 4 + i, (v * 16 + across) * 4, results);
}
)c";

/// The operands, each with the result's leading axes.
struct Heads {
  Region queries;
  Region keys;  ///< with the depth last
  Region values;
  std::optional<Region> mask;
  Region result;

  int64_t count() const { return element_count(result.shape.part(0, result.rank() - 2)); }
  int64_t query_count() const { return result.shape[result.rank() - 2]; }
  int64_t key_count() const { return keys.shape[keys.rank() - 2]; }
  int64_t groups() const { return count() * ceil_div(query_count(), group_queries); }
  int64_t padded_depth() const { return round_up(int64_t{keys.shape.back()}, staged_depth); }
};

/// Few groups that each meet many keys would leave most of a device idle.
bool suits_one_kernel(const Lowering& lowering, const Heads& heads) {
  constexpr int64_t fewest_queries = 8;
  const int64_t local_floats =
      heads.padded_depth() * group_queries + int64_t{tile_keys} * (staged_depth + group_queries);
  return !lowering.target().uses_bfloat16 && heads.query_count() >= fewest_queries &&
         !is_empty(heads.keys) && heads.result.shape.back() <= widest_values &&
         local_floats * itemsize(float32) <= lowering.traits().local_bytes &&
         (heads.key_count() <= tile_keys || heads.groups() >= lowering.traits().cores);
}

/// Four neighbours along the last axis. Past either end, they load zeros and store nothing.
Points quad_of(Source& source, const Region& region) {
  const auto last = static_cast<int64_t>(region.rank()) - 1;
  return {source,
          region.shape,
          {{"head", row_major_order(region.rank() - 2)},
           {"row", {last - 1}, true},
           {"column", {last}, true}},
          quad};
}

void write_load(Source& source, const char* name, const std::optional<Region>& region) {
  std::vector<std::string> values(quad, "0");
  if (region) {
    Points points = quad_of(source, *region);
    const Access access(source, *region, region->shape, Source::Use::read);
    for (int point = 0; point < quad; ++point) values[point] = points.load(access, point);
  }
  source.line("const quad result = {{{{{}}}}};\nreturn result;", join(values, std::identity()));
  source.end_function(
      fmt::format("quad load_{}(PARAMETERS, uindex head, uindex row, uindex column)", name));
}

void write_attention(Lowering& lowering, const ir::Attention& op, const Heads& heads) {
  Source source(lowering);
  source.define(
      fmt::format("typedef {} quad;\n#define DEPTH {}\n#define VALUE_QUADS {}\n#define SCALE {}\n"
                  "#define NOTHING {}\n#define IS_EMPTY(total) ({})",
                  pack_type(source, float32, quad), heads.padded_depth(),
                  ceil_div(int64_t{heads.result.shape.back()}, widest_values / 2),
                  constant_text(float32, op.scale), constant_text(float32, lowest_value(float32)),
                  op.empty_rows == ir::EmptyRows::nan    ? "false"
                  : op.empty_rows == ir::EmptyRows::zero ? "!((total) > 0)"
                                                         : "(total) == 0"));
  write_load(source, "queries", heads.queries);
  write_load(source, "keys", heads.keys);
  write_load(source, "values", heads.values);
  write_load(source, "mask", heads.mask);
  const std::array<std::string, quad> results = {"results.e[0]", "results.e[1]", "results.e[2]",
                                                 "results.e[3]"};
  quad_of(source, heads.result)
      .store({source, heads.result, heads.result.shape, Source::Use::write}, results);
  source.end_function(
      "void store(PARAMETERS, uindex head, uindex row, uindex column, quad results)");

  source.line(
      "const uindex head = GROUP / {0}, first_query = GROUP % {0} * (uindex){1};\n"
      "const uindex key_count = {2};\n{3}",
      source.number(heads.groups() / heads.count()), group_queries,
      source.number(heads.key_count()), attention_body);
  source.end_kernel(fmt::format("{} queries on {} keys, {} times", heads.query_count(),
                                heads.key_count(), heads.count()),
                    heads.groups(), attention_threads, 4);
}

Region swapped_last_axes(const Region& region) {
  Ints order = row_major_order(region.rank());
  std::swap(order[region.rank() - 2], order.back());
  return region.view(ir::Permute{order});
}

void lower_in_three(Lowering& lowering, const ir::Attention& op, const Heads& heads) {
  Shape shape = heads.result.shape;
  shape.back() = heads.key_count();
  std::vector<Region> terms = {lowering.temporary(dense_layout(float32, shape))};
  lowering.lower(ir::MatMul(), std::array{heads.queries, swapped_last_axes(heads.keys)}, terms);
  ir::Builder builder;
  ir::Expr scores = builder.load(0, float32) * op.scale;
  if (heads.mask) {
    scores = scores + builder.load(1, float32);
    terms.push_back(*heads.mask);
  }
  const Region weights = lowering.temporary(terms[0]);
  lowering.lower(ir::Tile{builder.finish("softmax", softmax(scores, op.empty_rows)), shape,
                          detail::axis_bit(shape.size() - 1)},
                 terms, {&weights, 1});
  lowering.lower(ir::MatMul(), std::array{weights, heads.values}, {&heads.result, 1});
}

}  // namespace

void lower_attention(Lowering& lowering, const ir::Attention& op, Regions inputs,
                     const Region& output) {
  const auto for_each_head = [&](size_t input, Size rows, Size columns) {
    Shape shape = output.shape;
    shape[shape.size() - 2] = rows;
    shape.back() = columns;
    return lowering.resident(inputs[input]).view(ir::Broadcast{shape});
  };
  const Size queries = output.shape[output.rank() - 2];
  const Size depth = inputs[0].shape.back();
  const Size keys = inputs[1].shape.back();
  const Heads heads{
      for_each_head(0, queries, depth), swapped_last_axes(for_each_head(1, depth, keys)),
      for_each_head(2, keys, output.shape.back()),
      op.has_mask ? std::optional(for_each_head(3, queries, keys)) : std::nullopt, output};
  (suits_one_kernel(lowering, heads) ? write_attention : lower_in_three)(lowering, op, heads);
}

}  // namespace plait::gpu
