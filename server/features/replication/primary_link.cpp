#include "server/features/replication/primary_link.hpp"

#include <fmt/format.h>

#include <utility>

#include "platform/quiet_thread.hpp"
#include "server/core/event_loop.hpp"
#include "server/core/node_client.hpp"
#include "storage/rdb/loader.hpp"

namespace inlay::detail {
namespace {

constexpr Millis kReconnectDelay{10};
constexpr Millis kRetryDelay{1000};
constexpr Millis kAckInterval{1000};
// Both what is read at once, and what is applied in one hold of the command lock.
constexpr std::size_t kLinkBatch = 64 << 10;

bool receive_some(BlockingSocket& socket, ByteBuffer& input, Millis timeout) {
  const std::size_t size = socket.receive({input.prepare(kLinkBatch), kLinkBatch}, timeout);
  input.commit(size);
  return size > 0;
}

[[noreturn]] void throw_silent() { throw SocketError("it has been silent for repl-timeout"); }

}  // namespace

// Runs `work` under the command lock, once no script is busy.
template <class Work>
auto PrimaryLink::between_commands(Work work) {
  for (;; std::this_thread::sleep_for(Millis(1))) {
    const CommandScope scope(engine_);
    if (is_cancelled_) throw SocketError("interrupted");
    if (!engine_.admission().is_busy()) return work();
  }
}

// The link as one of the server's clients, for CLIENT LIST and CLIENT KILL. It runs no command.
// Made and destroyed without the command lock.
class PrimaryLink::Presence final : private SilentConnection {
 public:
  Presence(PrimaryLink& link, int socket)
      : SilentConnection(link.engine_),
        link_(link),
        info_{.address = SocketAddress::peer_end(socket).name(),
              .local_address = SocketAddress::local_end(socket).name(),
              .descriptor = socket} {
    session_.peer = PeerRole::primary;
    link.between_commands([&] {
      attach();
      link.presence_ = this;
      notify();
    });
  }
  ~Presence() override {
    const CommandScope scope(engine_);
    link_.presence_ = nullptr;
    detach();
  }

  void close() noexcept { engine_.close_session(session_); }

 private:
  ConnectionInfo describe() const override { return info_; }
  void notify() noexcept override {
    if (session_.closing) shut_down_socket(info_.descriptor);
  }

  PrimaryLink& link_;
  ConnectionInfo info_;
};

PrimaryLink::PrimaryLink(Engine& engine, Follower& follower, const History& history,
                         Endpoint primary, bool asks_takeover)
    : engine_(engine),
      follower_(follower),
      history_(history),
      primary_(std::move(primary)),
      takeover_(asks_takeover ? Takeover::pending : Takeover::not_asked),
      thread_(start_quiet_thread([this] { run(); })) {}

void PrimaryLink::cancel() noexcept {
  is_cancelled_ = true;
  waiter_.interrupt();
  if (presence_ != nullptr) presence_->close();
}

void PrimaryLink::run() noexcept {
  while (!is_cancelled_) {
    try {
      try {
        follow();
      } catch (const std::exception& error) {
        const Millis delay = between_commands([&] { return record_failure(error); });
        waiter_.wait(-1, false, std::chrono::steady_clock::now() + delay);
      }
    } catch (const std::exception&) {
      // It was cancelled, or there was no memory to report the failure.
    }
  }
  has_ended_ = true;
  engine_.loop().wake();
}

void PrimaryLink::follow() {
  const Millis timeout = between_commands([&] {
    state_ = LinkState::connecting;
    return engine_.settings<ReplicationSettings>().repl_timeout;
  });
  BlockingSocket socket(waiter_, primary_.host, primary_.port, timeout);
  ByteBuffer input;
  sync(socket, input, timeout);
  const Presence presence(*this, socket.descriptor());
  stream(socket, input);
}

void PrimaryLink::sync(BlockingSocket& socket, ByteBuffer& input, Millis timeout) {
  const SyncRequest request = between_commands([&] {
    const auto& settings = engine_.settings<ReplicationSettings>();
    const std::int64_t port = settings.replica_announce_port != 0 ? settings.replica_announce_port
                                                                  : engine_.config().port;
    return SyncRequest{settings.masteruser,
                       settings.masterauth,
                       {settings.replica_announce_ip, static_cast<std::uint16_t>(port)},
                       history_.is_active() ? std::optional(history_.position()) : std::nullopt,
                       takeover_ == Takeover::pending};
  });
  SyncHandshake handshake({.send = [&](std::string_view bytes) { socket.send(bytes, timeout); },
                           .receive =
                               [&](ByteBuffer& into) {
                                 if (!receive_some(socket, into, timeout)) throw_silent();
                               }},
                          input);
  const SyncAnswer answer = handshake.negotiate(request);
  between_commands([&] {
    state_ = LinkState::sync;
    settle_takeover(Takeover::accepted);
  });

  ByteBuffer snapshot;
  if (answer.is_full) {
    snapshot = handshake.receive_snapshot();
    // First, so that a snapshot which cannot be loaded leaves the data as it is.
    verify_snapshot(bytes_source(snapshot.view()), engine_.types());
  }
  between_commands([&] {
    answer.is_full ? follower_.load(snapshot.view(), answer.position)
                   : follower_.resume(answer.position.id);
    engine_.log(Verbosity::notice,
                fmt::format("Following the primary at {}:{}, after a {} sync", primary_.host,
                            primary_.port, answer.is_full ? "full" : "partial"));
  });
}

void PrimaryLink::stream(BlockingSocket& socket, ByteBuffer& input) {
  UnitReader reader;
  RealTime heard = std::chrono::steady_clock::now();
  for (RealTime next_ack = heard;;) {
    std::int64_t offset = 0;
    Millis timeout{};
    const Follower::Progress progress = between_commands([&] {
      if (!history_.is_active()) throw ReplicationError("the data here was changed");
      state_ = LinkState::connected;
      last_heard_ = heard;
      const Follower::Progress made = follower_.apply(reader, input.view(), kLinkBatch);
      // A failure is the journal's to report.
      static_cast<void>(engine_.journals().commit());
      offset = history_.offset();
      timeout = engine_.settings<ReplicationSettings>().repl_timeout;
      return made;
    });
    input.consume(progress.bytes);
    if (input.empty() && input.capacity() > 16 * kLinkBatch) input = {};

    const RealTime now = std::chrono::steady_clock::now();
    if (progress.wants_ack || now >= next_ack) {
      ByteBuffer ack;
      append_request(ack, std::array<std::string_view, 3>{"REPLCONF", "ACK", NumberText(offset)});
      socket.send(ack.view(), timeout);
      next_ack = now + kAckInterval;
    }
    if (progress.bytes >= kLinkBatch) continue;
    if (receive_some(socket, input, std::chrono::ceil<Millis>(next_ack - now))) {
      heard = std::chrono::steady_clock::now();
    } else if (now - heard > timeout) {
      throw_silent();
    }
  }
}

Millis PrimaryLink::record_failure(const std::exception& error) {
  const bool was_up = std::exchange(state_, LinkState::connect) == LinkState::connected;
  if (was_up) down_since_ = std::chrono::steady_clock::now();
  settle_takeover(Takeover::refused);
  if (std::exchange(last_failure_, error.what()) != error.what() || was_up) {
    engine_.log(Verbosity::warning, fmt::format("Cannot follow the primary at {}:{}: {}",
                                                primary_.host, primary_.port, error.what()));
  }
  // A full sync is costly for the primary, so only a link that can go on is made again sooner.
  return was_up && history_.is_active() ? kReconnectDelay : kRetryDelay;
}

void PrimaryLink::settle_takeover(Takeover outcome) {
  if (takeover_ != Takeover::pending) return;
  takeover_ = outcome;
  engine_.wake_soon();
}

}  // namespace inlay::detail
