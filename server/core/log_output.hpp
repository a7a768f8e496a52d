#pragma once

// Writes log lines in Redis's format. Any thread may use these.

#include <string>
#include <string_view>

#include "server/config/config.hpp"

namespace inlay::detail {

// With the process, the local time, the level's mark and a line end.
std::string log_line(Verbosity level, std::string_view text);

// The `logfile`. It is opened for each line, so that it can be rotated.
class LogFile {
 public:
  // Throws if it cannot be opened.
  explicit LogFile(const Config& config);

  void write(Verbosity level, std::string_view text) const;

 private:
  std::string path_;
};

}  // namespace inlay::detail
