#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include "protocol/byte_buffer.hpp"

namespace inlay::detail {

// In the order in which INFO gives them.
enum class InfoSection : std::uint8_t {
  server,
  clients,
  memory,
  persistence,
  threads,
  stats,
  replication,
  cpu,
  hotkeys,
  modules,
  commandstats,
  errorstats,
  latencystats,
  cluster,
  keyspace,
  keysizes,
  sentinel,
};

// As "1.50M".
std::string human_bytes(std::size_t bytes);
// As "%.2f" prints an amount that is not negative, in a tenth of the time.
std::string two_decimals(double amount);

// The text of INFO.
class InfoReport {
 public:
  void begin_section(std::string_view title);
  void add(std::string_view name, std::string_view value);
  template <class T>
    requires(!std::is_convertible_v<T, std::string_view>)
  void add(std::string_view name, const T& value) {
    if constexpr (std::is_integral_v<T>) {
      const fmt::format_int digits(value);
      add(name, std::string_view(digits.data(), digits.size()));
    } else {
      add(name, fmt::to_string(value));
    }
  }
  void add_bytes(std::string_view name, std::size_t bytes);
  // With two decimals; zero if `whole` is.
  void add_ratio(std::string_view name, std::uint64_t part, std::uint64_t whole);

  std::string_view text() const { return text_.view(); }

 private:
  ByteBuffer text_;
};

}  // namespace inlay::detail
