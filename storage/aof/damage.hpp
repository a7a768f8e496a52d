#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace inlay::detail {

// Bytes in an append-only file, or in its manifest, that no crash can explain.
class AofDamage : public std::runtime_error {
 public:
  AofDamage(std::uint64_t offset, const std::string& cause)
      : std::runtime_error(cause), offset_(offset) {}

  // Everything before this offset is whole.
  std::uint64_t offset() const { return offset_; }

 private:
  std::uint64_t offset_;
};

}  // namespace inlay::detail
