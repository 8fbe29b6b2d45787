#include "io/quantized_entries.h"

#include <plait/creation.h>

#include <map>

#include "base/fail.h"
#include "ops/quantize.h"

namespace plait::io {
namespace {

/// Of int64: the bits, the block or else 0, the axis of the blocks, and then the shape.
constexpr std::string_view form_suffix = ".plait_form";
constexpr size_t form_header = 3;
constexpr auto part_suffixes = std::to_array<std::pair<const char*, Tensor Quantized::*>>(
    {{".plait_codes", &Quantized::codes},
     {".plait_scales", &Quantized::scales},
     {".plait_zero_points", &Quantized::zeros}});

using Unclaimed = std::map<std::string_view, const Tensor*, std::less<>>;

Tensor claim_quantized(const std::string& name, const Tensor& form, Unclaimed& entries) {
  const std::string op = "the quantised tensor " + quote(name);
  if (form.dtype() != int64 || form.ndim() != 1 || form.size() < form_header ||
      form.size() > form_header + max_rank)
    fail(ErrorKind::value, "{} has a form of {} {}, which Plait did not write", op, form.dtype(),
         form.shape());
  const std::vector<int64_t> numbers = form.to_vector<int64_t>();
  Quantized parts;
  for (const auto& [suffix, part] : part_suffixes) {
    const auto found = entries.find(name + suffix);
    if (found == entries.end()) fail(ErrorKind::value, "{} lacks {}", op, quote(name + suffix));
    parts.*part = *entries.extract(found).mapped();
  }
  if (numbers[1] != 0)
    parts.coding = {static_cast<int>(std::clamp<int64_t>(numbers[0], 0, 9)), numbers[1]};
  parts.axis = static_cast<size_t>(numbers[2]);
  Shape shape;
  for (const int64_t size : std::span(numbers).subspan(form_header)) shape.push_back(size);
  detail::require_valid(op.c_str(), shape);
  byte_count(float32, shape);
  return checked_quantized(op.c_str(), parts, shape);
}

}  // namespace

NamedTensors split_quantized(const NamedTensors& tensors) {
  NamedTensors entries;
  for (const auto& [name, tensor] : tensors) {
    if (!tensor.is_quantized()) {
      entries.add(name, tensor);
      continue;
    }
    const Quantized& parts = parts_of(tensor);
    const auto [bits, block] = parts.coding.value_or(kernels::Coding{8, 0});
    std::vector<int64_t> form = {bits, block, static_cast<int64_t>(parts.axis)};
    form.insert(form.end(), tensor.shape().begin(), tensor.shape().end());
    entries.add(name + std::string(form_suffix), asarray(form));
    for (const auto& [suffix, part] : part_suffixes) entries.add(name + suffix, parts.*part);
  }
  return entries;
}

NamedTensors join_quantized(NamedTensors entries) {
  const auto is_form = [](const NamedTensors::Entry& entry) {
    return entry.first.ends_with(form_suffix);
  };
  if (std::ranges::none_of(entries, is_form)) return entries;
  Unclaimed unclaimed;
  for (const auto& [name, tensor] : entries) unclaimed.emplace(name, &tensor);
  std::map<std::string_view, NamedTensors::Entry> joined;
  for (const NamedTensors::Entry& entry : entries) {
    if (!is_form(entry)) continue;
    const std::string name = entry.first.substr(0, entry.first.size() - form_suffix.size());
    if (unclaimed.contains(name))
      fail(ErrorKind::value, "two tensors have the name {}", quote(name));
    joined[entry.first] = {name, claim_quantized(name, entry.second, unclaimed)};
  }
  std::vector<NamedTensors::Entry> tensors;
  for (const NamedTensors::Entry& entry : entries) {
    if (unclaimed.contains(entry.first))
      tensors.push_back(is_form(entry) ? joined[entry.first] : entry);
  }
  return NamedTensors(std::move(tensors));
}

}  // namespace plait::io
