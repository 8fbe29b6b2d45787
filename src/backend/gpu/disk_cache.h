// Compiled kernels, kept from one process to the next.
#pragma once

#include <functional>
#include <string>

namespace plait::gpu {

/// What `make` gave for this key earlier, or else gives now. A cache that is damaged or cannot be
/// written only costs time.
std::string cached_on_disk(const std::string& key, const std::function<std::string()>& make);

}  // namespace plait::gpu
