#pragma once

#include <cstdint>
#include <list>
#include <string>
#include <vector>

#include "server/core/call.hpp"

namespace inlay::detail {

struct MonitoringSettings {
  std::int64_t slowlog_max_len = 128;
};

// The latest slow commands, shortened and without their passwords. Used under the command lock.
class SlowLog {
 public:
  struct Record {
    std::int64_t id;
    UnixTime time;
    Micros took;
    std::vector<std::string> args;
    std::string client_address;
    std::string client_name;
  };

  // For a command that took at least the threshold.
  void record(const Call& call, Micros took) noexcept;
  // The newest comes first.
  const std::list<Record>& records() const { return records_; }
  void clear() { records_.clear(); }

 private:
  std::list<Record> records_;
  std::int64_t next_id_ = 0;
};

}  // namespace inlay::detail
