// Bounding boxes.
#include <plait/creation.h>
#include <plait/nn.h>
#include <plait/operators.h>
#include <plait/sorting.h>

#include <cmath>

#include "ops/compose.h"

namespace plait::nn {
namespace {

void require_boxes(const char* op, const Tensor& boxes, size_t least_rank, size_t most_rank) {
  require_rank(op, "boxes", boxes, least_rank, most_rank);
  require_kind(op, boxes.dtype(), reals);
  detail::require_equal(boxes.shape(-1), 4, {op, "boxes with four coordinates", &boxes.shape()});
}

/// The greatest value of the type that is not above `threshold`, so that the same values exceed it.
Tensor rounded_down(double threshold, DType dtype) {
  const auto single = static_cast<float>(threshold);
  if (dtype == float64 || single <= threshold) return asarray(threshold, dtype);
  return asarray(std::nextafter(single, -HUGE_VALF));
}

Tensor suppress(const char* op, const Tensor& boxes, const Tensor& scores, const Tensor& groups,
                double iou_threshold, const SuppressionOptions& options) {
  require_boxes(op, boxes, 2, 2);
  for (const Tensor* vector : {&scores, groups.defined() ? &groups : &scores}) {
    require_defined(op, *vector);
    require_kind(op, vector->dtype(), vector == &scores ? reals : integers);
    detail::require_equal(
        vector->shape(), {boxes.shape(0)},
        {op, "a vector with one entry for each box", &vector->shape(), &boxes.shape()});
  }
  Tensor order;
  if (options.score_threshold) {
    const Tensor passed = nonzero(scores > *options.score_threshold)[0];
    order = take(passed, argsort(take(scores, passed), 0, {.descending = true}));
  } else {
    order = argsort(scores, 0, {.descending = true});
  }
  const Size most = options.max_output.value_or(order.size());
  detail::require_at_least(most, 0, {op, "a max_output that is not negative"});
  const DType dtype = kernels::register_type(floating(boxes.dtype()));
  const Tensor sorted = astype(take(boxes, order, 0), dtype);
  const Tensor classes = groups.defined() ? astype(take(groups, order), int64) : zeros_like(order);
  const Tensor threshold = rounded_down(iou_threshold, dtype);
  return masked_select(order, apply(ir::Suppress{most}, {&sorted, &classes, &threshold}));
}

}  // namespace

Tensor box_convert(const Tensor& boxes, BoxFormat in_fmt, BoxFormat out_fmt) {
  require_boxes("box_convert", boxes, 1, max_rank);
  if (in_fmt == out_fmt) return copy(boxes);
  // Each coordinate by itself makes long rows, where pairs would make rows of two.
  const bool halves = in_fmt == BoxFormat::cxcywh || out_fmt == BoxFormat::cxcywh;
  std::vector<Tensor> parts =
      unstack(narrow(halves ? astype(boxes, floating(boxes.dtype())) : boxes, -1, 0, 4), -1);
  for (const size_t axis : {0, 1}) {
    Tensor& place = parts[axis];
    const Tensor size = in_fmt == BoxFormat::xyxy ? parts[axis + 2] - place : parts[axis + 2];
    if (in_fmt == BoxFormat::cxcywh) place = addcmul(place, size, -0.5);
    if (out_fmt == BoxFormat::cxcywh) place = addcmul(place, size, 0.5);
    parts[axis + 2] = out_fmt == BoxFormat::xyxy ? place + size : size;
  }
  return stack(parts, -1);
}

Tensor nms(const Tensor& boxes, const Tensor& scores, double iou_threshold,
           const SuppressionOptions& options) {
  return suppress("nms", boxes, scores, {}, iou_threshold, options);
}

Tensor batched_nms(const Tensor& boxes, const Tensor& scores, const Tensor& idxs,
                   double iou_threshold, const SuppressionOptions& options) {
  require_defined("batched_nms", idxs);
  return suppress("batched_nms", boxes, scores, idxs, iou_threshold, options);
}

}  // namespace plait::nn
