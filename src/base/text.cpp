#include "base/text.h"

#include <cstdlib>
#include <new>

#include "base/fail.h"

namespace plait {

Text Text::make(std::string_view bytes) {
  Text text;
  if (bytes.empty()) return text;
  void* memory = std::malloc(sizeof(Body) + bytes.size());
  if (memory == nullptr)
    fail(ErrorKind::memory, "cannot allocate a string of {} bytes", bytes.size());
  text.body_ = new (memory) Body{1, bytes.size()};
  bytes.copy(reinterpret_cast<char*>(text.body_ + 1), bytes.size());
  return text;
}

void Text::retain() const {
  if (body_ != nullptr) body_->references.fetch_add(1, std::memory_order_relaxed);
}

void Text::release() const {
  if (body_ != nullptr && body_->references.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    std::free(body_);
  }
}

void release_texts(std::span<const Text> texts) {
  for (const Text text : texts) text.release();
}

void TextWrites::remember(const Array& array) {
  for_each_element(array, [&](std::byte* place) { written_.emplace_back(place, text_at(place)); });
}

void TextWrites::settle() noexcept {
  for (const auto& [place, before] : written_) text_at(place).retain();
  for (const auto& [place, before] : written_) before.release();
}

}  // namespace plait
