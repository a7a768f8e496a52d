#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace inlay::detail {

// The name of the file system that holds an open file, if other machines may write to it. A lock
// there may not exclude them, and a Unix socket does not reach them.
std::optional<std::string> network_file_system_of(int descriptor);

// The same decision on Linux, from the type that `statfs` gives and the one in the table of mounts.
// The second matters only for FUSE.
std::optional<std::string> network_file_system(std::uint32_t magic, std::string_view mount_type);

}  // namespace inlay::detail
