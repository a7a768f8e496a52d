#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "client/remote/address.hpp"
#include "inlay/reply.hpp"
#include "protocol/args.hpp"

namespace inlay::detail {

using OwnedArgs = std::vector<std::string>;

// What a new connection is told, so that it is like the last.
struct Login {
  static Login from(const Address& address);
  std::vector<OwnedArgs> commands() const;
  // As a Transport's.
  std::string identity() const;

  OwnedArgs credentials;
  bool resp3 = false;
  std::string db = "0";
  std::string name;
};

// How long the server may rightly keep the reply to a command back; none if for ever.
std::optional<std::chrono::milliseconds> blocking_time(Args args);
inline bool may_block(Args args) { return blocking_time(args) != std::chrono::milliseconds(0); }

// What a server holds for one client, followed from the commands and their replies. It does no
// input or output. Used by one thread at a time.
class SessionTracker {
 public:
  explicit SessionTracker(Login login) : login_(std::move(login)) {}

  const Login& login() const { return login_; }
  // The source of a script that this client has loaded. None within a transaction, where loading it
  // again would be queued.
  const std::string* script(std::string_view digest) const;

  // Before commands are sent. Throws ConnectionError if they would carry on a transaction that was
  // lost, and UsageError if their replies could not be matched with them.
  void admit(std::span<const Args> commands);
  bool is_in_transaction() const { return in_transaction_; }
  // A transaction or a watch, of which the caller has yet to hear.
  bool has_lost_state() const { return lost_ != Lost::nothing; }
  bool has_lost_transaction() const { return lost_ >= Lost::transaction; }
  // Whether the connection has a transaction, a watch or anything that sends it messages.
  bool holds_state() const;
  // Whether messages have been missed since the last subscription began.
  bool has_lost_messages() const { return lost_messages_; }

  // Whether this came unasked, when the next reply is due to `awaited`, which may be empty.
  bool is_push(const Reply& reply, Args awaited) const;
  // Takes note of a reply. False if the command has more to come.
  bool note_reply(Args args, const Reply& reply);
  // Takes note that the connection is gone. True if more than the login went with it.
  bool note_loss(std::span<const Args> unanswered);

 private:
  enum class Lost : std::uint8_t { nothing, watch, transaction, watched_transaction };

  bool is_subscribed() const;
  bool is_listening() const { return is_subscribed() || monitoring_ || tracking_; }
  bool note_confirmation(Args args, std::size_t kind, bool joins, const Reply& reply);
  void note_success(Args args, const Reply& reply);
  void note_hello(Args args);
  void end_transaction(const Reply& reply);
  void forget_server_state();

  Login login_;
  std::map<std::string, std::string, std::less<>> scripts_;

  bool in_transaction_ = false;
  bool watching_ = false;
  // One for each queued command; empty unless it matters here.
  std::vector<OwnedArgs> queued_;

  // Channels, patterns and shard channels.
  std::array<std::set<std::string, std::less<>>, 3> subscriptions_;
  std::size_t confirmations_ = 0;
  bool monitoring_ = false;
  bool tracking_ = false;

  Lost lost_ = Lost::nothing;
  bool lost_messages_ = false;
};

}  // namespace inlay::detail
