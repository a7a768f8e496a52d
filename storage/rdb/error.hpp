#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace inlay::detail {

// Why a snapshot or a payload cannot be read. `what()` names the cause and the offset.
class RdbError : public std::runtime_error {
 public:
  enum class Kind : std::uint8_t {
    damaged,
    // May well be sound, but has something that this server cannot hold: a module's value, a newer
    // version, a database beyond the last.
    unsupported,
  };

  RdbError(Kind kind, std::uint64_t offset, const std::string& cause)
      : std::runtime_error(cause + " at offset " + std::to_string(offset)),
        kind_(kind),
        offset_(offset) {}

  Kind kind() const { return kind_; }
  std::uint64_t offset() const { return offset_; }

 private:
  Kind kind_;
  std::uint64_t offset_;
};

}  // namespace inlay::detail
