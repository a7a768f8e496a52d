#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "storage/files/file_system.hpp"
#include "storage/keyspace/value_type.hpp"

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

  // Copies a snapshot, reads the copy back (RdbError if it is damaged), and makes it durable.
  void add(Kind kind, Hour hour, File& snapshot, ValueTypes types);
  // Deletes the oldest of a kind until `keep` remain, but never the one that was just added.
  void prune(Kind kind, Hour added, std::size_t keep);

  // A daily backup that has yet to be copied off-site has an empty file beside it.
  void mark_pending(const std::string& daily);
  void clear_pending(const std::string& daily);
  // Their paths, newest first.
  std::vector<std::string> pending() const;

  // The paths of all backups.
  std::vector<std::string> newest_first() const;

 private:
  static std::string pending_marker(std::string_view daily) {
    return std::string(daily) + ".pending";
  }

  FileSystem& files_;
  std::string path_;
};

}  // namespace inlay::detail
