// Writing protobuf messages.
#pragma once

#include <concepts>
#include <string>
#include <string_view>

#include "onnx/protobuf.h"

namespace plait::onnx {

/// Fields, by their numbers in onnx.proto. Two messages one after the other are one.
struct Message {
  Message& add(int field, std::string_view text) {
    protozero::pbf_writer(bytes).add_bytes(field, text.data(), text.size());
    return *this;
  }
  Message& add(int field, const Message& inner) { return add(field, inner.bytes); }
  Message& add(int field, std::integral auto number) {
    protozero::pbf_writer(bytes).add_int64(field, static_cast<std::int64_t>(number));
    return *this;
  }
  Message& add(int field, float number) {
    protozero::pbf_writer(bytes).add_float(field, number);
    return *this;
  }
  /// The start of a field whose `length` bytes will follow this message.
  Message& open(int field, std::uint64_t length) {
    constexpr int length_delimited = 2;
    protozero::add_varint_to_buffer(&bytes,
                                    static_cast<std::uint64_t>(field << 3 | length_delimited));
    protozero::add_varint_to_buffer(&bytes, length);
    return *this;
  }

  std::string bytes;
};

}  // namespace plait::onnx
