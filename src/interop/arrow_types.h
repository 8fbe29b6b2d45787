// What reading and writing Arrow's types share.
#pragma once

#include <plait/arrow.h>

#include <nlohmann/json.hpp>

namespace plait::arrow_types {

/// The formats of the types that have one, in the order of DType.
inline constexpr std::string_view letters = "bcsilCSILe-fg";

inline constexpr std::string_view name_key = "ARROW:extension:name";
inline constexpr std::string_view settings_key = "ARROW:extension:metadata";
inline constexpr std::string_view fixed_shape = "arrow.fixed_shape_tensor";
inline constexpr std::string_view variable_shape = "arrow.variable_shape_tensor";

/// Releases one of the interface's structs, unless that is done.
template <class Struct>
void release(Struct* own) {
  if (own != nullptr && own->release != nullptr) own->release(own);
}

}  // namespace plait::arrow_types
