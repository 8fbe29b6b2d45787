// What the standard's attention ops share with ONNX Runtime's own.
#pragma once

#include "onnx/node.h"

namespace plait::onnx {

/// [batch, steps, heads * size] as [batch, heads, steps, size], and back.
Tensor split_heads(const Tensor& x, Size heads);
Tensor merge_heads(const Tensor& x);

/// Queries, keys and values are [batch, heads, steps, size]. Keys may have fewer heads.
struct Attention {
  /// These two take what broadcasts to [batch, heads, queries, keys].
  void allow(const Tensor& mask);
  void add(const Tensor& term);
  /// A query sees keys up to this far before and after its own position, or any for -1. The first
  /// query's position is `offset`: one number, or one for each sample.
  void limit_to_window(const Tensor& offset, int64_t before, int64_t after);

  Tensor output() const;
  /// The scores, then those capped, then masked, and then the weights.
  std::array<Tensor, 4> stages() const;

  Tensor query;
  Tensor key;
  Tensor value;
  std::optional<double> scale = {};
  double softcap = 0;
  /// For each head, a score that takes weight and gives nothing.
  Tensor sink = {};
  Tensor allowed = {};
  Tensor bias = {};
};

/// Turns pairs among the first elements of each head, by angles that are [batch, steps, pairs].
Tensor rotated(const Tensor& x, const Tensor& cosines, const Tensor& sines, bool interleaved);

}  // namespace plait::onnx
