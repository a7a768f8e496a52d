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

enum class FaultId : std::int64_t {};

// Something to go wrong with the commands that match. It applies to a connection's handshake only
// if `command` names that command.
struct Fault {
  enum class Kind : std::uint8_t {
    // Replies with `text` in place of running the command.
    error,
    // Holds that client alone for `delay`, in real time, and then runs the command. If the client
    // goes first, the command runs at that moment.
    delay,
    // Closes the connection before the command runs.
    disconnect,
    // These three run the command, and act on its reply; in a transaction, on EXEC's.
    // Closes the connection in place of replying.
    drop_reply,
    // Holds the reply back for `delay`, in real time.
    delay_reply,
    // Sends at most `bytes` of the reply, never all of it, and closes the connection.
    cut_reply,
    // Neither runs the command nor answers. The connection stays open and silent, until the client
    // closes it or the fault is removed.
    black_hole,
  };

  Kind kind = Kind::error;
  std::string text{};
  std::chrono::milliseconds delay{};
  std::chrono::milliseconds jitter{};  // Up to this much is added to each delay, at random.
  std::size_t bytes = 0;

  // Each of these that is given must match.
  std::string command{};  // "get", "client", "client|list" or an ACL category, such as "@write".
  std::string key{};      // A glob, for any of the command's keys; for "exec", the queue's.
  std::string client{};   // A name from CLIENT SETNAME.
  // Matches what scripts call, in place of what clients send. For an error or a fault on the reply.
  bool in_script = false;

  // The first `after` matches pass. Each later one fires with `probability`, up to `times` times.
  std::uint64_t after = 0;
  std::optional<std::uint64_t> times{};
  double probability = 1;
  // For `jitter` and `probability`. Without it, one is drawn from the server's generator.
  std::optional<std::uint64_t> seed{};

  FaultId id{};  // The server sets it.
};

// Its keyword in INLAY FAULT ADD, such as "DROPREPLY".
INLAY_API std::string_view to_string(Fault::Kind kind);

// Passwords are left out, and what is very long is cut.
struct LoggedCommand {
  struct Hit {
    FaultId id;
    Fault::Kind kind;
  };

  std::int64_t client_id = 0;
  std::int64_t db = 0;
  std::vector<std::string> words{};
  std::string client_name{};
  std::chrono::sys_time<std::chrono::milliseconds>
      time{};  // Of its arrival, on the server's clock.
  // As `Reply::to_string` gives it, even if a fault kept it from the client.
  std::optional<std::string> reply{};
  std::optional<Hit> fault{};
};

enum class Handshake : std::uint8_t { left_out, included };
enum class Clients : std::uint8_t { kept, dropped };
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
  FaultId add_fault(Fault fault) const;
  // How often it has fired, also once it is used up or removed. A reset makes the id unknown.
  std::uint64_t hits(FaultId id) const;
  // False if it was already used up or removed.
  bool remove_fault(FaultId id) const;
  // Those that are not used up, with what is left of `after` and `times`.
  std::vector<Fault> faults() const;
  void clear_faults() const;

  // Closes every connection and takes no new one, until the server comes back on the same port.
  void begin_outage() const;
  // This one ends by itself after `length` of real time, unless it is ended before.
  void begin_outage(std::chrono::milliseconds length, DataFate data = DataFate::kept) const;
  // The data is lost if either the beginning or the end says so.
  void end_outage(DataFate data = DataFate::kept) const;

  // A checkpoint holds the keys and the function libraries, and can be restored many times. That
  // also takes a frozen or moved clock back, so that the keys have the time left that they had.
  void save_checkpoint(std::string_view name) const;
  void restore_checkpoint(std::string_view name) const;
  // Back to the state of a new server with the same options. It closes the connections that are
  // waiting, subscribed, watching keys or in a transaction; the others stay unless `dropped`.
  void reset(Clients clients = Clients::kept) const;
  // From here on, the same commands make the same random choices and list things in the same order.
  void seed(std::uint64_t seed) const;

  // The latest thousand commands that clients sent, oldest first.
  std::vector<LoggedCommand> command_log(Handshake handshake = Handshake::left_out) const;
  void clear_command_log() const;

  // These wait until there are at least `count`, and give false if the real time runs out first.
  bool wait_for_blocked(std::size_t count, std::chrono::milliseconds timeout = kPatience) const;
  bool wait_for_subscribers(std::size_t count, std::chrono::milliseconds timeout = kPatience) const;
  bool wait_for_subscribers(std::string_view channel, std::size_t count,
                            std::chrono::milliseconds timeout = kPatience) const;
  bool wait_for_hits(FaultId id, std::size_t count,
                     std::chrono::milliseconds timeout = kPatience) const;

  // Every key on a line, sorted, with its type, its time left and its value.
  std::string dump() const;

 private:
  static constexpr std::chrono::seconds kPatience{10};

  std::shared_ptr<detail::Engine> engine_;
};

}  // namespace inlay
