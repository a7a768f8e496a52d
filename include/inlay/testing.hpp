#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "inlay/server.hpp"

namespace inlay {

// Something to go wrong with the commands that match. It applies to what clients send, not to what
// their scripts call, and to a connection's handshake only if `command` names that command.
struct Fault {
  enum class Kind : std::uint8_t {
    // Replies with `text` in place of running the command.
    error,
    // Holds that client alone for `delay`, in real time, and then runs the command. If the client
    // goes first, the command runs at that moment.
    delay,
    // Closes the connection before the command runs.
    disconnect,
    // Runs the command, and closes the connection in place of replying. For a command in a
    // transaction, the reply that is lost is EXEC's.
    drop_reply,
  };

  Kind kind = Kind::error;
  std::string text{};
  std::chrono::milliseconds delay{};

  // Each of these that is given must match.
  std::string command{};  // "get", "client" or "client|list".
  std::string key{};      // A glob, for any of the command's keys; for "exec", the queue's.
  std::string client{};   // A name from CLIENT SETNAME.

  // The first `after` matches pass. The next `times` fail, or all of them.
  std::uint64_t after = 0;
  std::optional<std::uint64_t> times{};
};

struct LoggedCommand {
  std::int64_t client_id = 0;
  std::int64_t db = 0;
  // Passwords are left out, and what is very long is cut.
  std::vector<std::string> words{};
};

enum class DataFate : std::uint8_t { kept, lost };

// What a test can do to a server that production will not do on demand. The INLAY command offers
// the same over the wire. The command log starts with the first of these made for a server.
// Any thread may use it. Misuse throws UsageError; a server that has stopped, ConnectionError.
class INLAY_API TestControls {
 public:
  using Time = std::chrono::sys_time<std::chrono::milliseconds>;

  explicit TestControls(const Server& server);

  // The server's one clock. When a move returns, everything due has happened.
  Time now() const;
  void freeze() const;
  void resume() const;
  void advance(std::chrono::milliseconds span) const;
  void set_time(Time time) const;

  // Of the faults that match a command, the oldest that is due fires. A fault whose filters could
  // never match is refused.
  void add_fault(Fault fault) const;
  // Those that are not used up, with what is left of `after` and `times`.
  std::vector<Fault> faults() const;
  void clear_faults() const;

  // Closes every connection and takes no new one, until the server comes back on the same port.
  void begin_outage() const;
  void end_outage(DataFate data = DataFate::kept) const;

  // A checkpoint holds the keys and the function libraries, and can be restored many times. That
  // also takes a frozen or moved clock back, so that the keys have the time left that they had.
  void save_checkpoint(std::string_view name) const;
  void restore_checkpoint(std::string_view name) const;
  // Back to the state of a new server with the same options. It closes the connections that are
  // waiting, subscribed, watching keys or in a transaction; the others stay.
  void reset() const;
  // From here on, the same commands make the same random choices and list things in the same order.
  void seed(std::uint64_t seed) const;

  // The latest thousand commands that clients sent, oldest first.
  std::vector<LoggedCommand> command_log() const;
  void clear_command_log() const;

  // These wait until there are at least `count`, and give false if the real time runs out first.
  bool wait_for_blocked(std::size_t count, std::chrono::milliseconds timeout = kPatience) const;
  bool wait_for_subscribers(std::size_t count, std::chrono::milliseconds timeout = kPatience) const;
  bool wait_for_subscribers(std::string_view channel, std::size_t count,
                            std::chrono::milliseconds timeout = kPatience) const;

  // Every key on a line, sorted, with its type, its time left and its value.
  std::string dump() const;

 private:
  static constexpr std::chrono::seconds kPatience{10};

  std::shared_ptr<detail::Engine> engine_;
};

}  // namespace inlay
