#include "server/core/log_output.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>
#include <filesystem>
#include <system_error>

#include "platform/descriptor.hpp"

namespace inlay::detail {
namespace {

Descriptor open_to_append(const std::string& path) {
  return Descriptor(::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600));
}

}  // namespace

std::string log_line(Verbosity level, std::string_view text) {
  constexpr std::string_view kMarks = ".-*#";
  // `strftime` would follow the host's locale.
  constexpr std::string_view kMonths = "JanFebMarAprMayJunJulAugSepOctNovDec";
  timespec now{};
  std::tm local{};
  clock_gettime(CLOCK_REALTIME, &now);
  localtime_r(&now.tv_sec, &local);
  return fmt::format("{}:M {:02} {} {} {:02}:{:02}:{:02}.{:03} {} {}\n", getpid(), local.tm_mday,
                     kMonths.substr(3 * static_cast<std::size_t>(local.tm_mon), 3),
                     1900 + local.tm_year, local.tm_hour, local.tm_min, local.tm_sec,
                     now.tv_nsec / 1'000'000, kMarks[static_cast<std::size_t>(level)], text);
}

void print(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = ::write(descriptor, text.data(), text.size());
    if (written <= 0) return;
    text.remove_prefix(static_cast<std::size_t>(written));
  }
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
