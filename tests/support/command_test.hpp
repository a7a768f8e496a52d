#pragma once

#include <gtest/gtest.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "inlay/client.hpp"

namespace inlay::detail {
class Engine;
}

namespace inlay::test {

using namespace std::chrono_literals;

// A connection that never waits, so that one thread can play several blocked clients.
// Commands are written as in redis-cli, and replies as by `Reply::to_string`.
class Peer {
 public:
  explicit Peer(std::shared_ptr<detail::Engine> engine);
  Peer(Peer&&) noexcept;
  ~Peer();

  // Runs a command and leaves its replies, if any, for `next`.
  void send(std::string_view command);
  // The next reply or push, or "none".
  std::string next();
  // `send` and `next`. An expected text that ends in "..." is a prefix.
  void check(std::string_view command, std::string_view expected,
             const char* file = __builtin_FILE(), int line = __builtin_LINE());
  bool is_closed() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// A fresh server with no port and a clock frozen at `kStart`.
class CommandTest : public ::testing::Test {
 protected:
  static constexpr std::int64_t kStart = 1'700'000'000'000;

  CommandTest();
  ~CommandTest() override;

  template <class... ArgList>
  Reply run(const ArgList&... args) {
    return client_.call(args...);
  }
  // As `Peer::check`, on the connection that `run` uses:  check("LRANGE l 0 -1", R"(["a", "b"])");
  void check(std::string_view command, std::string_view expected,
             const char* file = __builtin_FILE(), int line = __builtin_LINE());
  // Runs a command that must not fail.
  void given(std::string_view command, const char* file = __builtin_FILE(),
             int line = __builtin_LINE());

  // On return, everything that is due has happened.
  void advance(std::chrono::milliseconds time);
  Peer peer() { return Peer(engine_); }
  Client connect();
  detail::Engine& engine() { return *engine_; }

 private:
  std::shared_ptr<detail::Engine> engine_;
  Client client_;
};

}  // namespace inlay::test
