#include "server/net/connections.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "platform/socket.hpp"
#include "server/net/socket_connection.hpp"

namespace inlay::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kWokenAtOnce = 128;
// A review looks at every connection, so deadlines that are close together share one.
constexpr auto kReviewSlack = 100ms;

constexpr std::string_view kTooManyClients = "ERR max number of clients reached";

std::size_t memory_limit(const Config& config) {
  const auto [amount, is_percent] = config.maxmemory_clients;
  return static_cast<std::size_t>(is_percent ? config.maxmemory / 100 * amount : amount);
}

ConnectionInfo describe_socket(int socket) {
  const auto local = SocketAddress::local_end(socket);
  const auto peer = local.is_unix() ? local : SocketAddress::peer_end(socket);
  const char* const missing_port = local.is_unix() ? ":0" : "";
  return {.address = peer.name() + missing_port,
          .local_address = local.name() + missing_port,
          .descriptor = socket,
          .unix_socket = local.is_unix(),
          .loopback = peer.is_loopback()};
}

}  // namespace

Connections::Connections(Engine& engine, Reactor& reactor)
    : engine_(engine),
      reactor_(reactor),
      spare_buffers_(reactor),
      review_(reactor, [this] { review(); }) {}

Connections::~Connections() {
  while (first_woken_) first_woken_ = std::move(first_woken_->next_woken);
}

void Connections::admit(Descriptor socket) noexcept try {
  admit(make_socket_stream(std::move(socket)));
} catch (const std::bad_alloc&) {
  // The socket has been closed.
}

void Connections::admit(std::unique_ptr<ByteStream> stream,
                        const std::function<void(Session&)>& prepare) noexcept {
  std::shared_ptr<SocketConnection> connection;
  try {
    ConnectionInfo info = describe_socket(stream->descriptor());
    const CommandScope scope(engine_);
    if (engine_.is_stopped()) return;
    if (const auto error = refusal(info)) {
      const std::string reply = fmt::format("-{}\r\n", *error);
      ++engine_.stats().connections_rejected;
      stream->send(std::array{std::string_view(reply)});
      return;
    }
    const std::chrono::seconds keepalive = engine_.config().tcp_keepalive;
    if (!info.unix_socket) tune_tcp(info.descriptor, keepalive, keepalive / kKeepAliveProbes);
    connection = std::make_shared<SocketConnection>(*this, std::move(stream), std::move(info));
    all_.insert(connection);
    connection->start();
    if (prepare) connection->prepare_session(prepare);
  } catch (const std::exception&) {
    all_.erase(connection);
    return;
  }
  connection->proceed();
}

std::optional<std::string_view> Connections::refusal(const ConnectionInfo& peer) {
  if (std::cmp_greater_equal(engine_.sessions().size(), engine_.config().maxclients)) {
    return kTooManyClients;
  }
  for (const auto& feature : engine_.features()) {
    if (const auto error = feature->connection_refusal(peer)) return error;
  }
  return std::nullopt;
}

void Connections::add_woken(SocketConnection& connection) noexcept {
  if (connection.next_woken || last_woken_ == &connection) return;
  const bool is_first = last_woken_ == nullptr;
  (is_first ? first_woken_ : last_woken_->next_woken) = connection.shared_from_this();
  last_woken_ = &connection;
  if (is_first) reactor_.signal();
}

void Connections::serve_woken() noexcept {
  std::array<std::shared_ptr<SocketConnection>, kWokenAtOnce> woken;
  std::size_t count = 0;
  {
    const CommandScope scope(engine_);
    if (!first_woken_) return;
    const bool committed = engine_.journals().commit();
    while (first_woken_ && count < woken.size()) {
      auto connection = std::exchange(first_woken_, std::move(first_woken_->next_woken));
      if (!first_woken_) last_woken_ = nullptr;
      if (connection->take_output(committed)) woken[count++] = std::move(connection);
    }
    if (first_woken_) reactor_.signal();
  }
  for (const auto& connection : std::span(woken).first(count)) connection->proceed();
}

void Connections::serve_others() noexcept {
  if (serving_others_) return;
  // The command's own arguments lie in the workspace, so the others get a new one.
  auto interrupted = std::move(workspace_);
  serving_others_ = true;
  reactor_.poll();
  serving_others_ = false;
  workspace_ = std::move(interrupted);
}

void Connections::close_all() noexcept {
  while (!all_.empty()) {
    const std::shared_ptr<SocketConnection> connection = *all_.begin();
    connection->finish();
  }
}

Workspace& Connections::workspace() {
  if (!workspace_) workspace_ = std::make_unique_for_overwrite<Workspace>();
  return *workspace_;
}

void Connections::remove(SocketConnection& connection) noexcept {
  all_.erase(connection.shared_from_this());
}

void Connections::report_http(std::string_view peer) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_http_report_) return;
  next_http_report_ = now + 1min;
  engine_.log(
      Verbosity::warning,
      fmt::format("Dropped an HTTP request from {}; a web page may be attacking this port", peer));
}

void Connections::follow_config() noexcept {
  if (std::exchange(timeout_, engine_.config().timeout) != engine_.config().timeout) {
    review_at(std::chrono::steady_clock::now());
  }
}

void Connections::review_at(RealTime when) noexcept {
  try {
    if (when < review_.when() - kReviewSlack) review_.set(when + kReviewSlack);
  } catch (const std::bad_alloc&) {
    // The next connection that is served asks again.
  }
}

void Connections::review() noexcept {
  const CommandScope scope(engine_);
  const auto now = std::chrono::steady_clock::now();
  RealTime next = RealTime::max();
  for (const auto& connection : all_) next = std::min(next, connection->enforce_deadlines(now));
  review_at(next);
}

void Connections::count_memory(std::size_t before, std::size_t now) noexcept {
  memory_ += now - before;
  const std::size_t limit = memory_limit(engine_.config());
  if (now > before && limit > 0 && memory_ > limit) evict_down_to(limit);
}

// `memory_` still counts output that has been sent since, so the present sizes are added up first.
void Connections::evict_down_to(std::size_t limit) noexcept {
  for (;;) {
    std::size_t total = 0;
    SocketConnection* largest = nullptr;
    for (const auto& connection : all_) {
      if (!connection->is_evictable()) continue;
      total += connection->memory();
      if (largest == nullptr || connection->memory() > largest->memory()) largest = &*connection;
    }
    if (total <= limit) return;
    ++engine_.stats().evicted_clients;
    largest->drop("its buffers are the largest, and maxmemory-clients is reached");
  }
}

}  // namespace inlay::detail
