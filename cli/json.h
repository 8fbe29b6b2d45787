// What --json prints.
#pragma once

#include <plait/model.h>

#include <nlohmann/json.hpp>

namespace plait::cli {

using Json = nlohmann::ordered_json;

/// A name in a file need not be UTF-8, as JSON's strings must.
inline std::string json_text(const Json& value) {
  return value.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace plait::cli
