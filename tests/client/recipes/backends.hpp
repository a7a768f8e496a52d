#pragma once

#include <gtest/gtest.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <future>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "inlay/recipes.hpp"
#include "inlay/store.hpp"
#include "inlay/testing.hpp"
#include "tests/support/scratch_folder.hpp"
#include "tests/support/server_process.hpp"

namespace inlay::test {

using namespace std::chrono_literals;
using Strings = std::vector<std::string>;

enum class Backend : std::uint8_t { in_process, tcp, redis, valkey };

// A span that a test lets pass, which on Redis and Valkey is real time.
inline constexpr std::chrono::milliseconds kShort = 40ms;
// One that is never meant to pass.
inline constexpr std::chrono::milliseconds kLong = 20s;

std::string url_of(std::uint16_t port);

struct NodeOptions {
  std::filesystem::path unixsocket{};
  // A file to start from.
  std::filesystem::path snapshot{};
};

// A fresh server of any back end. Inlay's clock is frozen.
class Node {
 public:
  explicit Node(Backend backend, const NodeOptions& options = {});

  Client connect(const ConnectOptions& options = {}) const;
  Store open_store() const;
  std::uint16_t port() const { return server_ ? server_->port() : process_->port(); }
  // Null for Redis and Valkey.
  const TestControls* controls() const { return controls_ ? &*controls_ : nullptr; }

 private:
  Backend backend_;
  std::optional<ScratchFolder> folder_;
  std::optional<Server> server_;
  std::optional<TestControls> controls_;
  std::optional<ServerProcess> process_;
};

class BackendTest : public testing::TestWithParam<Backend> {
 protected:
  void SetUp() override;
  virtual NodeOptions node_options() const { return {}; }

  Client connect(const ConnectOptions& options = {}) const { return node_->connect(options); }
  Store open_store() const { return node_->open_store(); }
  Client& client() { return *client_; }
  // A second connection, for a rival or an onlooker.
  Client& other() { return *other_; }
  std::uint16_t port() const { return node_->port(); }
  bool has_controls() const { return node_->controls() != nullptr; }
  const TestControls& controls() const { return *node_->controls(); }

  std::chrono::milliseconds server_time();
  // Sorted.
  Strings keys(const std::string& pattern = "*");
  void await_blocked(std::size_t count = 1);
  // Returns once more than `span` has passed on the server.
  void pass(std::chrono::milliseconds span);
  // Runs `wait`, which is to block until `span` has passed.
  void wait_through(std::chrono::milliseconds span, const std::function<void()>& wait);
  // Runs `wait`, which is to block until `event` has been run. They must not share a client.
  void wait_for(const std::function<void()>& event, const std::function<void()>& wait);

 private:
  std::optional<Node> node_;
  std::optional<Client> client_;
  std::optional<Client> other_;
  std::optional<Client> clock_;
};

std::string backend_name(const testing::TestParamInfo<Backend>& info);

inline std::string shown(const std::optional<Job>& job) {
  return job ? job->payload + " #" + std::to_string(job->attempt) : "none";
}

// Takes and acknowledges all that is there.
template <class Queue>
Strings drain(Queue& queue) {
  Strings payloads;
  while (const auto job = queue.take()) {
    payloads.push_back(job->payload);
    EXPECT_TRUE(queue.ack(*job));
  }
  return payloads;
}

inline Strings numbers(int count) {
  Strings all(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) all[static_cast<std::size_t>(i)] = std::to_string(1000 + i);
  return all;
}

// Runs `work` in so many threads at once, each with its number.
inline void in_threads(int count, const std::function<void(int)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) threads.emplace_back(work, i);
}

// The text of the `Failure` that `action` throws, or else what went wrong.
template <class Failure>
std::string thrown(const std::function<void()>& action) {
  try {
    action();
  } catch (const Failure& failure) {
    return failure.what();
  }
  return "nothing was thrown";
}

}  // namespace inlay::test

#define INLAY_ON_BACKENDS(suite, ...) \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values(__VA_ARGS__), backend_name)
#define INLAY_ON_ALL_BACKENDS(suite) \
  INLAY_ON_BACKENDS(suite, Backend::in_process, Backend::tcp, Backend::redis, Backend::valkey)
// For tests that need the test controls.
#define INLAY_ON_OWN_BACKENDS(suite) INLAY_ON_BACKENDS(suite, Backend::in_process, Backend::tcp)
