#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "storage/files/file_system.hpp"

namespace inlay::detail {

using Hour = std::chrono::sys_time<std::chrono::hours>;

// A folder of cold backups, named for their hour or day in UTC: hourly-2030-01-31T09.rdb and
// daily-2030-01-31.rdb. It looks at no file with another kind of name. One thread at a time may
// change a folder. Failures throw FileError.
class BackupFolder {
 public:
  enum class Kind : std::uint8_t { hourly, daily };

  BackupFolder(FileSystem& files, std::string path);

  std::string path_for(Kind kind, Hour hour) const;
  bool has(Kind kind, Hour hour) const { return files_.exists(path_for(kind, hour)); }

  // Copies a snapshot, reads the copy back (RdbError if it is damaged), makes it durable, and only
  // then deletes the oldest of its kind, so that `keep` remain.
  void add(Kind kind, Hour hour, File& snapshot, std::size_t keep);

  // The paths of all backups.
  std::vector<std::string> newest_first() const;

 private:
  void prune(Kind kind, const std::string& newest, std::size_t keep);

  FileSystem& files_;
  std::string path_;
};

}  // namespace inlay::detail
