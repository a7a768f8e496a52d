#include "server/core/info_report.hpp"

#include <fmt/compile.h>

#include <cmath>

#include "protocol/copy_bytes.hpp"

namespace inlay::detail {

std::string two_decimals(double amount) {
  const double whole = std::floor(amount);
  const auto hundredths = static_cast<unsigned>(std::lrint((amount - whole) * 100));
  return fmt::format(FMT_COMPILE("{}.{}{}"), static_cast<std::uint64_t>(whole) + hundredths / 100,
                     hundredths / 10 % 10, hundredths % 10);
}

std::string human_bytes(std::size_t bytes) {
  if (bytes < 1024) return fmt::to_string(bytes) + 'B';
  double amount = static_cast<double>(bytes) / 1024;
  const char* unit = "KMGTPE";
  for (; amount >= 1024; ++unit) amount /= 1024;
  return two_decimals(amount) + *unit;
}

void InfoReport::begin_section(std::string_view title) {
  text_.append(text_.empty() ? "# " : "\r\n# ");
  text_.append(title);
  text_.append("\r\n");
}

void InfoReport::add(std::string_view name, std::string_view value) {
  const std::size_t size = name.size() + value.size() + 3;
  char* out = copy_bytes(text_.prepare(size), name);
  *out++ = ':';
  copy_bytes(copy_bytes(out, value), "\r\n");
  text_.commit(size);
}

void InfoReport::add_bytes(std::string_view name, std::size_t bytes) {
  add(name, bytes);
  text_.append(name);
  add("_human", human_bytes(bytes));
}

void InfoReport::add_ratio(std::string_view name, std::uint64_t part, std::uint64_t whole) {
  add(name, two_decimals(whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole)));
}

}  // namespace inlay::detail
