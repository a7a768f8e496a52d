#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "inlay/client.hpp"
#include "inlay/server.hpp"

namespace inlay {

namespace detail {
class StoreState;
struct StoreAccess;
}  // namespace detail

struct OpenOptions {
  // Lines of redis.conf, for a server that runs in this process.
  std::vector<std::string> directives{};
  // As `Options::log`.
  std::function<void(LogLevel, std::string_view)> log{};
  // For calls that go to another process.
  ConnectOptions timeouts{};
  // A TCP port on 127.0.0.1 for a server that runs in this process. Zero picks a free one.
  std::optional<std::uint16_t> port{};
};

// The data at one URL. It is a handle: copies are cheap and share one pool of connections, and any
// thread may use it. It stays open until `close`, or until its last copy, recipe and client is
// gone. In a forked child it opens the URL again, at its first use.
class INLAY_API Store {
 public:
  // There is no moved-from state: a move copies.
  Store(const Store&) = default;
  Store& operator=(const Store&) = default;
  ~Store() = default;

  // As on a Client, on whichever connection is free. A command that would leave state on that
  // connection, such as SELECT, MULTI, WATCH, SUBSCRIBE or HELLO, throws UsageError.
  template <detail::Arg... Args>
  Reply call(std::string_view name, const Args&... args) const {
    return call(std::span<const std::string_view>(std::array<std::string_view, 1 + sizeof...(args)>{
        name, static_cast<std::string_view>(detail::ArgText<Args>(args))...}));
  }
  Reply call(std::span<const std::string_view> args) const;
  Reply call(const std::vector<std::string>& args) const;
  template <detail::Arg... Args>
  Reply call(const std::stop_token& stop, std::string_view name, const Args&... args) const {
    return call_async(name, args...).get(stop);
  }
  template <detail::Arg... Args>
  Pending<Reply> call_async(std::string_view name, const Args&... args) const {
    return call_async(
        std::span<const std::string_view>(std::array<std::string_view, 1 + sizeof...(args)>{
            name, static_cast<std::string_view>(detail::ArgText<Args>(args))...}));
  }
  Pending<Reply> call_async(std::span<const std::string_view> args) const;

  // The commands share one connection, so they may hold a whole transaction, from MULTI to EXEC.
  std::vector<Reply> pipeline(const std::vector<std::vector<std::string>>& commands) const;

  // A connection of the caller's own, for WATCH, SUBSCRIBE and the like.
  Client connect() const;

  // An address that any Redis client can be given.
  std::string url() const;

  // Makes a backup now, and returns its path.
  std::string backup() const;
  // Replaces all the data with that of a backup.
  void restore(const std::string& path) const;

  // Closes it for every copy in this process. Calls that are blocked, and later ones, throw
  // ConnectionError. Throws SaveError if the data could not be saved. A later call does nothing.
  void close() const;

 private:
  friend struct detail::StoreAccess;

  explicit Store(std::shared_ptr<detail::StoreState> state);

  std::shared_ptr<detail::StoreState> state_;
};

// Opens "memory:", "file:<folder>", or the URL of a server as `Client::connect` takes it.
INLAY_API Store open(std::string_view url, OpenOptions options = {});

}  // namespace inlay
