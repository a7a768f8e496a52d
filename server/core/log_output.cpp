#include "server/core/log_output.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <chrono>
#include <filesystem>
#include <system_error>

#include "platform/descriptor.hpp"
#include "platform/process.hpp"
#include "platform/time.hpp"

namespace inlay::detail {

std::string log_line(Verbosity level, std::string_view text) {
  constexpr std::string_view kMarks = ".-*#";
  // `strftime` would follow the host's locale.
  constexpr std::string_view kMonths = "JanFebMarAprMayJunJulAugSepOctNovDec";
  const auto now = std::chrono::system_clock::now();
  const std::tm local = local_time(std::chrono::system_clock::to_time_t(now));
  return fmt::format("{}:M {:02} {} {} {:02}:{:02}:{:02}.{:03} {} {}\n", process_id(),
                     local.tm_mday, kMonths.substr(3 * static_cast<std::size_t>(local.tm_mon), 3),
                     1900 + local.tm_year, local.tm_hour, local.tm_min, local.tm_sec,
                     now.time_since_epoch() / std::chrono::milliseconds(1) % 1000,
                     kMarks[static_cast<std::size_t>(level)], text);
}

LogFile::LogFile(const Config& config)
    : path_(std::filesystem::absolute(std::filesystem::path(config.dir) / config.logfile)) {
  if (!open_to_append(path_)) {
    throw std::system_error(errno, std::generic_category(), "cannot open the logfile " + path_);
  }
}

void LogFile::write(Verbosity level, std::string_view text) const {
  print(open_to_append(path_).get(), log_line(level, text));
}

}  // namespace inlay::detail
