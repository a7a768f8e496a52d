#pragma once

#include <array>
#include <charconv>
#include <chrono>
#include <concepts>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "inlay/pending.hpp"
#include "inlay/reply.hpp"

namespace inlay {

class Store;

namespace detail {

class HeldLocks;
class Link;
class StoreState;
class Transport;

template <class T>
concept Number = std::is_arithmetic_v<T> && !std::same_as<T, bool> && !std::same_as<T, char>;

template <class T>
concept Arg = Number<T> || std::convertible_to<const T&, std::string_view>;

// A number's text, for the length of one call.
class Digits {
 public:
  template <Number T>
  explicit Digits(T number) : end_(std::to_chars(text_, text_ + sizeof text_, number).ptr) {}
  Digits(const Digits&) = delete;
  Digits& operator=(const Digits&) = delete;
  explicit operator std::string_view() const { return {text_, end_}; }

 private:
  char text_[48];
  const char* end_;
};

template <class T>
using ArgText = std::conditional_t<Number<T>, Digits, std::string_view>;

}  // namespace detail

// The server was reached, and refused the user, the password or the database.
class INLAY_API LoginRefused : public ConnectionError {
 public:
  using ConnectionError::ConnectionError;
};

// For a connection over a socket. The timeouts are in real time.
struct ConnectOptions {
  // For connecting and logging in. Looking up a host's name is not covered.
  std::chrono::milliseconds connect_timeout = std::chrono::seconds(5);
  // For each reply. A blocking command gets the time that it asks for on top of this.
  std::chrono::milliseconds call_timeout = std::chrono::seconds(10);
  // Leaves connecting to the first call, for a server that may be down now.
  bool lazy = false;
};

// One connection to a server, used by one thread at a time. An error that the server answers with
// is a `Reply`; a lost connection throws ConnectionError.
class INLAY_API Client {
 public:
  // Connects to Inlay, Redis or Valkey:
  //
  //   redis://[[user]:password@]host[:port][/db]
  //   redis+cluster://[[user]:password@]host[:port][,host[:port]...]
  //   redis+sentinel://[[user]:password@]host[:port][,host[:port]...]/name[/db]
  //   unix://[[user]:password@]/path[?db=N]
  //
  // With `rediss` for `redis`, it uses TLS and verifies the certificate. See docs/remote.md.
  //
  // When the connection is lost, the next call makes another, with the same user, database,
  // protocol and name. No command is sent twice: one whose reply is lost throws OutcomeUnknown.
  // A transaction, a watch or a subscription does not survive, and using it further throws.
  static Client connect(std::string_view url, const ConnectOptions& options = {});

  explicit Client(std::unique_ptr<detail::Transport> transport);
  Client(Client&& other) noexcept;
  Client& operator=(Client&& other) noexcept;
  ~Client();

  // Runs one command, whose arguments are strings and numbers, and waits for its reply:
  //
  //   client.call("SET", "lock", token, "NX", "PX", 30000);
  //
  // SUBSCRIBE and its kin give their last confirmation.
  template <detail::Arg... Args>
  Reply call(std::string_view name, const Args&... args) {
    return call(std::span<const std::string_view>(std::array<std::string_view, 1 + sizeof...(args)>{
        name, static_cast<std::string_view>(detail::ArgText<Args>(args))...}));
  }
  Reply call(std::span<const std::string_view> args);
  Reply call(const std::vector<std::string>& args);

  // The same, where a request to stop ends a blocking command with Cancelled.
  template <detail::Arg... Args>
  Reply call(const std::stop_token& stop, std::string_view name, const Args&... args) {
    return call_async(name, args...).get(stop);
  }

  // The same, for a blocking command that must not hold a thread.
  template <detail::Arg... Args>
  Pending<Reply> call_async(std::string_view name, const Args&... args) {
    return call_async(
        std::span<const std::string_view>(std::array<std::string_view, 1 + sizeof...(args)>{
            name, static_cast<std::string_view>(detail::ArgText<Args>(args))...}));
  }
  Pending<Reply> call_async(std::span<const std::string_view> args);

  // Runs the commands in order, in one round trip, and gives a reply for each. It is not atomic.
  std::vector<Reply> pipeline(const std::vector<std::vector<std::string>>& commands);

  // The next thing that came unasked: a published message, an invalidation or a MONITOR line.
  // The timeout is in real time, and zero only looks.
  Reply receive();
  std::optional<Reply> receive(std::chrono::milliseconds timeout);
  Reply receive(const std::stop_token& stop) { return *receive_async().get(stop); }
  Pending<std::optional<Reply>> receive_async(std::chrono::milliseconds timeout = kForever);

 private:
  friend class Store;
  friend class detail::Link;

  detail::Transport& transport() const;

  // Keeps open the Store that it came from, if any.
  std::shared_ptr<detail::StoreState> store_;
  std::unique_ptr<detail::Transport> transport_;
  // Null until a Lock is used.
  std::shared_ptr<detail::HeldLocks> locks_;
};

}  // namespace inlay
