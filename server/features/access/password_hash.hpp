#pragma once

#include <array>
#include <optional>
#include <string_view>

namespace inlay::detail {

// A password's SHA-256 in lower-case hexadecimal, as ACL rules spell it. Comparing two takes the
// same time wherever they differ.
class PasswordHash {
 public:
  static PasswordHash of(std::string_view password);
  static std::optional<PasswordHash> parse(std::string_view digits);

  std::string_view digits() const { return {digits_.data(), digits_.size()}; }
  bool operator==(const PasswordHash& other) const;

 private:
  std::array<char, 64> digits_{};
};

}  // namespace inlay::detail
