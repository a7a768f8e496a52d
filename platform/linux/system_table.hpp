#pragma once

#include <string>
#include <vector>

namespace inlay::detail {

// The lines of a file under /proc, each split at its spaces. Empty if the file cannot be read.
std::vector<std::vector<std::string>> read_system_table(const std::string& path);

}  // namespace inlay::detail
