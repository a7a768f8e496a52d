#include "server/net/listeners.hpp"

#include <atomic>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <system_error>
#include <utility>

#include "platform/socket.hpp"
#include "platform/system_calls.hpp"
#include "server/core/engine.hpp"
#include "server/core/event_loop.hpp"
#include "server/net/connections.hpp"
#include "server/net/tls.hpp"
#include "server/net/tls_handshakes.hpp"

namespace inlay::detail {
namespace {

using namespace std::chrono_literals;

constexpr int kAcceptsAtOnce = 64;
constexpr auto kPause = 50ms;
constexpr auto kReportInterval = 1min;

struct TcpListeners {
  std::vector<Descriptor> sockets;
  std::uint16_t port = 0;
};

// As in Redis, a name with a colon is IPv6 and any other is IPv4.
SocketAddress resolve_bind_address(std::string host, std::uint16_t port) {
  using enum SocketAddress::Family;
  if (host == "*") host = "0.0.0.0";
  if (host == "::*") host = "::";
  try {
    return SocketAddress::resolve(host, port, host.find(':') == std::string::npos ? ipv4 : ipv6)[0];
  } catch (const SocketError& error) {
    throw ListenError(host, error.what());
  }
}

// A port that the system picked at the first address may be taken at the second, hence `retries`.
TcpListeners listen_on_each_address(const Config& config, std::int64_t port, int retries = 8) {
  TcpListeners listeners{.port = static_cast<std::uint16_t>(port)};
  for (const std::string& entry : config.bind) {
    const bool is_optional = entry.starts_with('-');
    const auto address = resolve_bind_address(entry.substr(is_optional ? 1 : 0), listeners.port);
    try {
      listeners.sockets.push_back(listen_on_tcp(address, static_cast<int>(config.tcp_backlog)));
      listeners.port = SocketAddress::local_end(listeners.sockets.back().get()).port();
    } catch (const SocketError& error) {
      if (error.code == std::errc::address_in_use && port == 0 && retries > 0) {
        listeners = {};
        return listen_on_each_address(config, port, retries - 1);
      }
      const bool is_missing = error.code == std::errc::address_not_available ||
                              error.code == std::errc::address_family_not_supported;
      if (is_optional && is_missing) continue;
      throw ListenError(address.name(), error.what(), error.code == std::errc::address_in_use);
    }
  }
  return listeners;
}

Descriptor listen_on_unix_socket(const std::string& path, const Config& config) try {
  const auto mode =
      static_cast<unsigned>(config.unixsocketperm != 0 ? config.unixsocketperm : 0600);
  return listen_on_path(path, static_cast<int>(config.tcp_backlog), mode);
} catch (const SocketError& error) {
  throw ListenError(path, error.what());
}

}  // namespace

class Listeners::Listener final : public Watcher, public std::enable_shared_from_this<Listener> {
 public:
  Listener(Listeners& owner, Descriptor socket, TlsHandshakes* handshakes)
      : owner_(owner),
        handshakes_(handshakes),
        socket_(std::move(socket)),
        watch_(std::in_place, owner.reactor_, socket_.get()) {}

  void await() { watch_->await(Readiness::readable, shared_from_this()); }

  // From any thread. The descriptor closes with the last reference.
  void retire() noexcept {
    retired_ = true;
    stop_accepting(socket_.get());
    try {
      owner_.reactor_.resume_later(shared_from_this());
    } catch (const std::bad_alloc&) {
      // At worst, the wait holds the descriptor until the reactor ends.
    }
  }

  void on_ready(Readiness) noexcept override {
    const std::error_code error = accept_some();
    if (retired_) return watch_.reset();
    try {
      error ? owner_.pause(*this, error) : await();
    } catch (const std::bad_alloc&) {
      owner_.pause(*this, std::make_error_code(std::errc::not_enough_memory));
    }
  }

  std::shared_ptr<Listener> next_paused;

 private:
  // Returns the error, if trying again at once would only meet it again.
  std::error_code accept_some() noexcept {
    std::error_code error;
    for (int count = 0; count < kAcceptsAtOnce && !retired_; ++count) {
      Descriptor socket = accept_socket(socket_.get(), error);
      if (!socket) break;
      handshakes_ != nullptr ? handshakes_->begin(std::move(socket))
                             : owner_.connections_.admit(std::move(socket));
    }
    return error;
  }

  Listeners& owner_;
  TlsHandshakes* handshakes_;
  Descriptor socket_;
  std::optional<Reactor::Watch> watch_;
  std::atomic<bool> retired_ = false;
};

Listeners::Listeners(Engine& engine, Reactor& reactor, Connections& connections)
    : engine_(engine),
      reactor_(reactor),
      connections_(connections),
      retry_(reactor, [this] { resume(); }) {}

Listeners::~Listeners() = default;

void Listeners::open() {
  Config& config = engine_.config();
  if (config.listen) {
    open_tcp(plain_, config.port, nullptr);
    config.port = plain_.number;
  } else {
    plain_.close();
  }
  open_tls();
  if (!config.unixsocket.empty() && !unix_) {
    const auto path = std::filesystem::path(config.dir) / config.unixsocket;
    // The host may change its working folder before the file is removed.
    unix_path_ = std::filesystem::absolute(path);
    unix_ = watch(listen_on_unix_socket(path, config));
  }
}

void Listeners::open_tcp(TcpPort& tcp, std::int64_t port, TlsHandshakes* handshakes) {
  const Config& config = engine_.config();
  // The old port is kept until the new one is open. New addresses on the same port may overlap it.
  if (port == tcp.number && config.bind != tcp.addresses) tcp.close();
  if (!tcp.listeners.empty() && port == tcp.number) return;
  TcpListeners opened = listen_on_each_address(config, port);
  tcp.close();
  tcp.listeners.reserve(opened.sockets.size());
  for (Descriptor& socket : opened.sockets) {
    tcp.listeners.push_back(watch(std::move(socket), handshakes));
  }
  tcp.addresses = config.bind;
  tcp.number = opened.port;
}

void Listeners::open_tls() {
  const std::int64_t port = engine_.settings<TlsListenSettings>().port;
  if (port == 0) return tls_.close();
  if (!handshakes_) handshakes_ = std::make_unique<TlsHandshakes>(engine_, reactor_, connections_);
  // Any port is the one from before, if there was one, so that a reset does not move it.
  open_tcp(tls_, port == TlsListenSettings::kAnyPort ? tls_.number : port, handshakes_.get());
  engine_.config().edit<TlsListenSettings>().port = tls_.number;
}

void Listeners::close() noexcept {
  plain_.close();
  tls_.close();
  if (!unix_) return;
  std::remove(unix_path_.c_str());
  std::exchange(unix_, nullptr)->retire();
}

std::shared_ptr<Listeners::Listener> Listeners::watch(Descriptor socket,
                                                      TlsHandshakes* handshakes) {
  auto listener = std::make_shared<Listener>(*this, std::move(socket), handshakes);
  listener->await();
  return listener;
}

void Listeners::TcpPort::close() noexcept {
  for (const auto& listener : listeners) listener->retire();
  listeners.clear();
}

void Listeners::pause(Listener& listener, std::error_code error) noexcept {
  listener.next_paused = std::exchange(paused_, listener.shared_from_this());
  const auto now = std::chrono::steady_clock::now();
  try {
    retry_.set(now + kPause);
    if (now < next_report_) return;
    next_report_ = now + kReportInterval;
    engine_.log(Verbosity::warning, "Cannot accept connections for now: " + error.message());
  } catch (const std::bad_alloc&) {
    reactor_.signal();
  }
}

void Listeners::resume() noexcept {
  if (retry_.when() != Reactor::Time::max()) return;
  for (auto next = std::move(paused_); next;) {
    std::exchange(next, std::move(next->next_paused))->on_ready(Readiness::resumed);
  }
}

}  // namespace inlay::detail
