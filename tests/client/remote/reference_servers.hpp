#pragma once

// Real Redis in production's shapes, on 127.0.0.1.

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "tests/client/recipes/backends.hpp"

namespace inlay::test {

inline std::optional<std::string> redis_program() {
  return reference_program("INLAY_REDIS_BIN", "redis-server");
}

// These servers have no clock that a test can move.
inline void await_that(const std::function<bool()>& holds) {
  const auto end = std::chrono::steady_clock::now() + 60s;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > end) throw std::runtime_error("gave up waiting");
    std::this_thread::sleep_for(5ms);
  }
}

struct RedisNode {
  explicit RedisNode(const Strings& flags = {})
      : process(*redis_program(), with_own(flags)), client(Client::connect(url_of(port()))) {}

  std::uint16_t port() const { return process.port(); }
  template <class... Args>
  bool says(const std::string& text, const Args&... command) {
    return client.call(command...).to_string().find(text) != std::string::npos;
  }
  void await_blocked(int count) {
    await_that([&] { return says("blocked_clients:" + std::to_string(count), "INFO", "clients"); });
  }

  ScratchFolder folder;
  ServerProcess process;
  Client client;

 private:
  Strings with_own(Strings flags) const {
    flags.insert(flags.end(),
                 {"--dir", folder.path(), "--hz", "100", "--repl-diskless-sync-delay", "0"});
    return flags;
  }
};

}  // namespace inlay::test
