#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <string>

#include "platform/linux/system_table.hpp"
#include "platform/other_process.hpp"

namespace inlay::detail {

std::optional<ProcessStatus> status_of_process(pid_t pid) {
  constexpr std::size_t kUserTime = 11;
  constexpr std::size_t kSystemTime = 12;
  const auto lines = read_system_table(fmt::format("/proc/{}/stat", pid));
  if (lines.empty()) return std::nullopt;
  // The fields follow the program's name, which is in brackets and may hold any character.
  const auto name_end = std::find_if(lines.back().rbegin(), lines.back().rend(),
                                     [](const std::string& field) { return field.ends_with(')'); });
  const std::span<const std::string> fields(name_end.base(), lines.back().end());
  if (fields.size() <= kSystemTime) return std::nullopt;
  return ProcessStatus{.is_stopped = fields[0] == "T" || fields[0] == "t",
                       .ticks = number_in<std::uint64_t>(fields[kUserTime]) +
                                number_in<std::uint64_t>(fields[kSystemTime])};
}

}  // namespace inlay::detail
