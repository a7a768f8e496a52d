#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace inlay::detail {

// What `inlay::open` is given.
struct StoreUrl {
  enum class Kind : std::uint8_t { memory, file, remote };

  // Throws UsageError with the cause. Of a remote URL it reads only the scheme.
  static StoreUrl parse(std::string_view url);

  Kind kind = Kind::memory;
  // For `file`: the folder's absolute path.
  std::string folder;
};

}  // namespace inlay::detail
