#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "inlay/testing.hpp"
#include "server/core/command.hpp"
#include "server/core/session.hpp"

namespace inlay::detail {

// The latest commands that clients sent, in a ring whose memory is bounded and reused.
class CommandLog {
 public:
  void record(const Session& session, const RegisteredCommand& command, Args args);
  void clear();
  // Oldest first.
  std::vector<LoggedCommand> commands() const;

 private:
  struct Record {
    SessionId client;
    DbIndex db;
    std::string args;  // Each after a byte that holds its length.
  };

  std::vector<Record> ring_;
  std::size_t next_ = 0;
};

}  // namespace inlay::detail
