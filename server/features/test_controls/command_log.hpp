#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "inlay/testing.hpp"
#include "server/core/call.hpp"
#include "server/core/reply_control.hpp"
#include "server/features/test_controls/faults.hpp"

namespace inlay::detail {

// The latest commands that clients sent, in a ring whose memory is bounded and reused.
class CommandLog {
 public:
  // Names an entry. Once that has been overwritten or cleared, additions to it are ignored.
  enum class EntryId : std::uint64_t {};

  EntryId record(const Call& call, Phase phase);
  void add_fault(EntryId entry, LoggedCommand::Hit fault) noexcept;
  void add_reply(EntryId entry, const ReplyControl& reply);
  void clear();
  // Oldest first.
  std::vector<LoggedCommand> commands(Handshake handshake) const;

 private:
  struct Record {
    const RegisteredCommand* command = nullptr;
    Phase phase = Phase::work;
    SessionId client{};
    DbIndex db{};
    UnixTime time;
    std::string client_name;
    std::string args;  // Each after a byte that holds its length.
    std::optional<std::string> reply;
    std::optional<LoggedCommand::Hit> fault;
  };

  Record* find(EntryId entry);

  std::vector<Record> ring_;
  std::uint64_t first_ = 0;  // The first entry since `clear`, which went to the ring's start.
  std::uint64_t next_ = 0;
};

}  // namespace inlay::detail
