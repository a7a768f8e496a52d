#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <string>

#include "server/features/access/selector.hpp"
#include "storage/keyspace/time.hpp"

namespace inlay::detail {

enum class AccessContext : std::uint8_t { toplevel, multi, lua };

// ACL LOG: the latest denials, with repeats counted in one record.
class AccessLog {
 public:
  struct Event {
    Denial::Reason reason;
    AccessContext context;
    std::string object;
    std::string username;

    bool operator==(const Event&) const = default;
  };
  struct Record {
    Event event;
    std::int64_t id = 0;
    std::int64_t count = 0;
    UnixTime created;
    UnixTime updated;
    std::string client_report;
  };

  void add(Event event, std::string client_report, UnixTime now);
  void trim(std::size_t max_size);
  // The newest comes first.
  const std::list<Record>& records() const { return records_; }

 private:
  std::list<Record> records_;
  std::int64_t next_id_ = 0;
};

}  // namespace inlay::detail
