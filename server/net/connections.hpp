#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <unordered_set>

#include "platform/byte_stream.hpp"
#include "platform/descriptor.hpp"
#include "platform/reactor.hpp"
#include "protocol/byte_buffer.hpp"
#include "protocol/request_parser.hpp"
#include "server/core/engine.hpp"
#include "server/net/spare_buffers.hpp"

namespace inlay::detail {

class SocketConnection;

// What a connection needs only while it is being served. All share one, so that an idle connection
// holds no buffer and the busy ones use memory that is in the cache.
struct Workspace {
  std::array<char, std::size_t{64} << 10> received;
  RequestBatch batch;
  ByteBuffer spare_output;
};

// A server's socket connections, and the rules that concern all of them: who is let in, who has
// been idle too long, and how much memory they may hold together. Used on the reactor's thread and
// without the command lock, except where stated.
class Connections {
 public:
  Connections(Engine& engine, Reactor& reactor);
  ~Connections();

  // Serves a new socket, or tells it why not and closes it.
  void admit(Descriptor socket) noexcept;
  // `prepare`, if given, gets the new session under the command lock, before its first command.
  void admit(std::unique_ptr<ByteStream> stream,
             const std::function<void(Session&)>& prepare = {}) noexcept;
  // Sends the output of those that were woken, with one commit for all.
  void serve_woken() noexcept;
  // From within a command that has given up the command lock: serves the other connections.
  void serve_others() noexcept;
  // Under the command lock.
  void follow_config() noexcept;
  // From any thread, once the reactor has stopped.
  void close_all() noexcept;

  // The rest is for SocketConnection.

  Engine& engine() { return engine_; }
  Reactor& reactor() { return reactor_; }
  Workspace& workspace();
  SpareBuffers& spare_buffers() { return spare_buffers_; }
  // Under the command lock, from any thread.
  void add_woken(SocketConnection& connection) noexcept;
  // These three are under the command lock.
  void remove(SocketConnection& connection) noexcept;
  void count_memory(std::size_t before, std::size_t now) noexcept;
  void report_http(std::string_view peer);
  // Has every connection's deadlines looked at, no later than shortly after `when`.
  void review_at(RealTime when) noexcept;

 private:
  std::optional<std::string_view> refusal(const ConnectionInfo& peer);
  void review() noexcept;
  void evict_down_to(std::size_t limit) noexcept;

  Engine& engine_;
  Reactor& reactor_;
  std::unordered_set<std::shared_ptr<SocketConnection>> all_;
  std::unique_ptr<Workspace> workspace_;
  SpareBuffers spare_buffers_;
  bool serving_others_ = false;
  Reactor::Timer review_;
  std::chrono::seconds timeout_{0};
  std::size_t memory_ = 0;
  RealTime next_http_report_;

  // A queue that is linked through the connections, so that waking one cannot fail. Under the
  // command lock.
  std::shared_ptr<SocketConnection> first_woken_;
  SocketConnection* last_woken_ = nullptr;
};

}  // namespace inlay::detail
