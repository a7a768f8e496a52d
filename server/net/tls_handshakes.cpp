#include "server/net/tls_handshakes.hpp"

#include <fmt/core.h>

#include <optional>
#include <utility>

#include "platform/socket.hpp"
#include "server/net/connections.hpp"
#include "server/net/tls.hpp"

namespace inlay::detail {

class TlsHandshakes::Handshake final : public Watcher,
                                       public std::enable_shared_from_this<Handshake> {
 public:
  Handshake(TlsHandshakes& owner, std::unique_ptr<TlsStream> stream)
      : owner_(owner),
        peer_(SocketAddress::peer_end(stream->descriptor()).name()),
        stream_(std::move(stream)),
        watch_(std::in_place, owner.reactor_, stream_->descriptor()) {}

  void start(Reactor::Time deadline) {
    position_ = owner_.pending_.emplace(deadline, shared_from_this());
    on_ready(Readiness::resumed);
  }

  void on_ready(Readiness /*readiness*/) noexcept override {
    if (!stream_) return;
    try {
      const TlsStream::Handshake state = stream_->shake_hands();
      if (state == TlsStream::Handshake::done) return admit();
      watch_->await(
          state == TlsStream::Handshake::needs_readable ? Readiness::readable : Readiness::writable,
          shared_from_this());
    } catch (const std::exception& error) {
      give_up(error.what());
    }
  }

  void give_up(const char* reason) noexcept {
    const auto self = shared_from_this();
    leave()->shut_down();
    try {
      owner_.engine_.log(Verbosity::verbose,
                         fmt::format("Closing the TLS connection from {}: {}", peer_, reason));
    } catch (const std::bad_alloc&) {
      // The connection is closed all the same.
    }
  }

 private:
  void admit() {
    const std::function<void(Session&)> identify = [&engine = owner_.engine_,
                                                    name = stream_->peer_name()](Session& client) {
      engine.features().get<Tls>().identify(client, name);
    };
    const auto self = shared_from_this();
    owner_.connections_.admit(leave(), identify);
  }

  std::unique_ptr<TlsStream> leave() noexcept {
    watch_.reset();
    owner_.pending_.erase(position_);
    return std::move(stream_);
  }

  TlsHandshakes& owner_;
  std::string peer_;
  // Both are empty once it has left its owner.
  std::unique_ptr<TlsStream> stream_;
  std::optional<Reactor::Watch> watch_;
  ByDeadline::iterator position_;
};

TlsHandshakes::TlsHandshakes(Engine& engine, Reactor& reactor, Connections& connections)
    : engine_(engine),
      reactor_(reactor),
      connections_(connections),
      timer_(reactor, [this] { give_up_overdue(); }) {}

TlsHandshakes::~TlsHandshakes() = default;

void TlsHandshakes::begin(Descriptor socket) noexcept try {
  std::shared_ptr<const TlsContext> context;
  Reactor::Time deadline = std::chrono::steady_clock::now();
  std::int64_t most = 0;
  {
    const CommandScope scope(engine_);
    context = engine_.features().get<Tls>().context();
    deadline += engine_.settings<TlsListenSettings>().handshake_timeout;
    most = engine_.config().maxclients;
  }
  if (!context) return;
  // The oldest makes room, so that stalled handshakes cannot keep a sound client out.
  if (std::cmp_greater_equal(pending_.size(), most)) {
    pending_.begin()->second->give_up("more handshakes are under way than maxclients allows");
  }
  if (deadline < timer_.when()) timer_.set(deadline);
  tune_tcp(socket.get(), {}, {});
  std::make_shared<Handshake>(*this, context->wrap(make_socket_stream(std::move(socket))))
      ->start(deadline);
} catch (const std::exception&) {
  // The socket has been closed.
}

void TlsHandshakes::give_up_overdue() noexcept {
  while (!pending_.empty()) {
    const Reactor::Time deadline = pending_.begin()->first;
    try {
      if (deadline > std::chrono::steady_clock::now()) return timer_.set(deadline);
    } catch (const std::bad_alloc&) {
      // Without a timer it could stay for ever, so it goes now.
    }
    pending_.begin()->second->give_up("the handshake has passed tls-handshake-timeout");
  }
}

}  // namespace inlay::detail
