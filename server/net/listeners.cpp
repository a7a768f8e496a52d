#include "server/net/listeners.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include "server/core/engine.hpp"
#include "server/net/connections.hpp"
#include "server/net/sockets.hpp"

namespace inlay::detail {
namespace {

using namespace std::chrono_literals;

constexpr int kAcceptsAtOnce = 64;
constexpr auto kPause = 50ms;
constexpr auto kReportInterval = 1min;

}  // namespace

class Listeners::Listener final : public Watcher, public std::enable_shared_from_this<Listener> {
 public:
  Listener(Listeners& owner, Descriptor socket)
      : owner_(owner), watch_(owner.reactor_, std::move(socket)) {}

  void await() { watch_.await(Readiness::readable, shared_from_this()); }

  // Shutting the socket down frees its port at once and ends the wait, whichever thread does it.
  // The descriptor closes with the last reference.
  void retire() noexcept {
    retired_ = true;
    ::shutdown(watch_.descriptor(), SHUT_RDWR);
  }

  void on_ready(Readiness) noexcept override {
    const int error = accept_some();
    if (retired_) return;
    try {
      error == 0 ? await() : owner_.pause(*this, error);
    } catch (const std::bad_alloc&) {
      owner_.pause(*this, ENOMEM);
    }
  }

  std::shared_ptr<Listener> next_paused;

 private:
  // Returns the error, if trying again at once would only meet it again.
  int accept_some() noexcept {
    for (int count = 0; count < kAcceptsAtOnce && !retired_; ++count) {
      Descriptor socket(
          ::accept4(watch_.descriptor(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
      if (socket) {
        owner_.connections_.admit(std::move(socket));
      } else if (errno != ECONNABORTED && errno != EINTR) {
        return errno == EAGAIN ? 0 : errno;
      }
    }
    return 0;
  }

  Listeners& owner_;
  Reactor::Watch watch_;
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
  // The old port is kept until the new one is open. New addresses on the same port may overlap it.
  if (!config.listen || (config.port == tcp_port_ && config.bind != tcp_addresses_)) close_tcp();
  if (config.listen && (tcp_.empty() || config.port != tcp_port_)) {
    TcpListeners opened = listen_on_tcp(config);
    close_tcp();
    tcp_.reserve(opened.sockets.size());
    for (Descriptor& socket : opened.sockets) tcp_.push_back(watch(std::move(socket)));
    tcp_addresses_ = config.bind;
    tcp_port_ = config.port = opened.port;
  }
  if (!config.unixsocket.empty() && !unix_) {
    const auto path = std::filesystem::path(config.dir) / config.unixsocket;
    // The host may change its working folder before the file is removed.
    unix_path_ = std::filesystem::absolute(path);
    unix_ = watch(listen_on_path(path, config));
  }
}

void Listeners::close() noexcept {
  close_tcp();
  if (!unix_) return;
  ::unlink(unix_path_.c_str());
  std::exchange(unix_, nullptr)->retire();
}

std::shared_ptr<Listeners::Listener> Listeners::watch(Descriptor socket) {
  auto listener = std::make_shared<Listener>(*this, std::move(socket));
  listener->await();
  return listener;
}

void Listeners::close_tcp() noexcept {
  for (const auto& listener : tcp_) listener->retire();
  tcp_.clear();
}

void Listeners::pause(Listener& listener, int error) noexcept {
  listener.next_paused = std::exchange(paused_, listener.shared_from_this());
  const auto now = std::chrono::steady_clock::now();
  try {
    retry_.set(now + kPause);
    if (now < next_report_) return;
    next_report_ = now + kReportInterval;
    engine_.log(Verbosity::warning,
                "Cannot accept connections for now: " + std::generic_category().message(error));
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
