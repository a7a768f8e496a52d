#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace inlay::detail {

enum class FsyncPolicy : std::uint8_t { always, everysec, no };

struct SaveRule {
  std::chrono::seconds after;
  std::int64_t changes;
};

// The defaults are those of a server that has no folder.
struct PersistenceSettings {
  std::string dbfilename = "dump.rdb";
  std::vector<SaveRule> save;
  bool rdbcompression = true;
  bool rdbchecksum = true;
  bool stop_writes_on_bgsave_error = true;
  bool appendonly = false;
  FsyncPolicy appendfsync = FsyncPolicy::everysec;
  std::string appendfilename = "appendonly.aof";
  std::string appenddirname = "appendonlydir";
  bool aof_load_truncated = true;
  bool aof_timestamp_enabled = false;
  bool no_appendfsync_on_rewrite = false;
  std::int64_t auto_aof_rewrite_percentage = 100;
  std::int64_t auto_aof_rewrite_min_size = 64 << 20;
  bool recover_damaged = false;
  std::string backup_dir;
  std::int64_t backup_keep_hourly = 48;
  std::int64_t backup_keep_daily = 30;
  std::vector<std::string> backup_command;
};

}  // namespace inlay::detail
