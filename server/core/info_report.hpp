#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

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
inline std::string human_bytes(std::size_t bytes) {
  if (bytes < 1024) return fmt::format("{}B", bytes);
  double amount = static_cast<double>(bytes) / 1024;
  const char* unit = "KMGTPE";
  for (; amount >= 1024; ++unit) amount /= 1024;
  return fmt::format("{:.2f}{}", amount, *unit);
}

// The text of INFO.
class InfoReport {
 public:
  template <class T>
  void add(std::string_view name, const T& value) {
    text.append(name).push_back(':');
    if constexpr (std::is_convertible_v<T, std::string_view>) {
      text.append(value);
    } else {
      text.append(fmt::to_string(value));
    }
    text.append("\r\n");
  }
  void add_bytes(std::string_view name, std::size_t bytes) {
    add(name, bytes);
    add(fmt::format("{}_human", name), human_bytes(bytes));
  }
  // With two decimals; zero if `whole` is.
  void add_ratio(std::string_view name, std::uint64_t part, std::uint64_t whole) {
    const double ratio = whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
    add(name, fmt::format("{:.2f}", ratio));
  }

  std::string text;
};

}  // namespace inlay::detail
