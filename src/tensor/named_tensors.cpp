#include <plait/tensor.h>

#include "base/fail.h"

namespace plait {
namespace {

std::string names_of(const NamedTensors& tensors) {
  return join(tensors, [](const NamedTensors::Entry& entry) { return quote(entry.first); });
}

}  // namespace

NamedTensors::NamedTensors(std::initializer_list<Entry> entries) : entries_(entries) {}

void NamedTensors::add(std::string name, Tensor tensor) {
  entries_.emplace_back(std::move(name), std::move(tensor));
}

const Tensor* NamedTensors::find(std::string_view name) const {
  for (const Entry& entry : entries_) {
    if (entry.first == name) return &entry.second;
  }
  return nullptr;
}

const Tensor& NamedTensors::operator[](std::string_view name) const {
  if (const Tensor* tensor = find(name)) return *tensor;
  fail(ErrorKind::index, "no tensor is named {}; the names are {}", quote(name), names_of(*this));
}

std::vector<Tensor> NamedTensors::tensors() const {
  std::vector<Tensor> all;
  all.reserve(entries_.size());
  for (const Entry& entry : entries_) all.push_back(entry.second);
  return all;
}

const Tensor& NamedTensors::at(std::size_t position) const {
  if (position >= size()) {
    fail(ErrorKind::index, "there is no tensor at position {}, since there are {}", position,
         size());
  }
  return entries_[position].second;
}

void NamedTensors::require_size(std::size_t count) const {
  if (size() != count) {
    fail(ErrorKind::value, "expected {} tensor{}, but there are {}: {}", count,
         count == 1 ? "" : "s", size(), names_of(*this));
  }
}

}  // namespace plait
