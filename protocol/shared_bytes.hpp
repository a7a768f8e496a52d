#pragma once

#include <memory>
#include <string_view>

namespace inlay::detail {

// Bytes that stay as they are, and where they are, for as long as a copy of `owner` exists. Any
// thread may read them and drop them.
struct SharedBytes {
  std::string_view view;
  std::shared_ptr<const void> owner;
};

}  // namespace inlay::detail
