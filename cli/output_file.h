// The file that -o names.
#pragma once

#include <plait/tensor.h>

namespace plait::cli {

/// Refuses, before the model runs, a file that cannot hold the outputs or is one of `sources`.
void check_output_file(const std::string& path, std::size_t output_count,
                       const std::vector<std::string>& sources);

/// The same for a file of any kind.
void require_writable_place(const std::string& path, const std::vector<std::string>& sources);
void require_other_file(const std::string& path, const std::vector<std::string>& sources);

void write_output_file(const std::string& path, const NamedTensors& outputs);

}  // namespace plait::cli
