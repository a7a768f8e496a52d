#include "server/features/replication/replicas.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "server/core/registry.hpp"
#include "server/features/replication/full_copy.hpp"

namespace inlay::detail {
namespace {

// A snapshot is made no further ahead of its reader than twice this.
constexpr std::size_t kTransferWindow = 1 << 20;
// A socket does not say when it has drained, so a transfer that waits for that looks again.
constexpr Millis kDrainCheck{2};

}  // namespace

struct Replicas::Transfer {
  explicit Transfer(Replica& receiver) : replica(receiver) {}

  Replica& replica;
  std::optional<FullCopy> copy;  // Until the walk has ended.
  ReplicationId end_mark = ReplicationId::random();
  ByteBuffer unsent;
};

Replicas::Replicas(Engine& engine, Persistence& persistence, History& history,
                   std::function<SnapshotExtras()> begin_copy)
    : engine_(engine),
      persistence_(persistence),
      history_(history),
      begin_copy_(std::move(begin_copy)) {}

Replicas::~Replicas() = default;

bool Replicas::empty() const {
  return std::ranges::all_of(replicas_,
                             [](const auto& entry) { return entry.second.state == State::client; });
}

void Replicas::list(std::vector<ReplicaStatus>& out) const {
  constexpr std::string_view kStates[] = {"", "wait_bgsave", "send_bulk", "send_bulk", "online"};
  const RealTime now = std::chrono::steady_clock::now();
  for (const auto& [id, replica] : replicas_) {
    if (replica.state == State::client || replica.session->closing) continue;
    Endpoint address = replica.options.announced;
    if (address.host.empty())
      address.host = host_in(replica.session->connection->describe().address);
    out.push_back({std::move(address), kStates[static_cast<std::size_t>(replica.state)],
                   replica.offset,
                   std::chrono::floor<std::chrono::seconds>(now - replica.acknowledged_at)});
  }
}

ReplicaOptions& Replicas::options_of(const Session& client) { return replicas_[client.id].options; }

Replicas::Replica& Replicas::enlist(Session& client, State state) {
  Replica& replica = replicas_[client.id];
  replica.session = &client;
  replica.state = state;
  replica.acknowledged_at = replica.heard_at = std::chrono::steady_clock::now();
  client.peer = PeerRole::syncing_replica;
  client.reply_mode = ReplyMode::off;
  engine_.wake_soon();
  return replica;
}

bool Replicas::try_continue(Session& client, const StreamPosition& position) {
  const std::optional<std::string_view> missed = history_.since(position);
  const ReplicaOptions& options = options_of(client);
  if (!missed || (position.offset < dialect_since_ && !options.is_inlay)) return false;

  const std::string answer = options.takes_new_id
                                 ? fmt::format("+CONTINUE {}\r\n", history_.position().id.view())
                                 : "+CONTINUE\r\n";
  Replica& replica = enlist(client, State::online);
  replica.is_psync = true;
  replica.offset = position.offset;
  go_online(replica);
  send(replica, answer);
  send(replica, *missed);
  ++counts_.continued;
  return true;
}

void Replicas::start_full_sync(Session& client, bool is_psync) {
  enlist(client, State::waiting).is_psync = is_psync;
  ++counts_.full;
}

void Replicas::acknowledge(const Session& client, std::int64_t offset) {
  const auto found = replicas_.find(client.id);
  if (found == replicas_.end() || found->second.state < State::loading) return;
  Replica& replica = found->second;
  replica.offset = std::max(replica.offset, offset);
  replica.acknowledged_at = std::chrono::steady_clock::now();
  if (replica.state == State::loading) go_online(replica);
}

void Replicas::remove(const Session& client) noexcept {
  if (transfer_ && transfer_->replica.session == &client) end_transfer();
  replicas_.erase(client.id);
  if (client.peer != PeerRole::client) engine_.wake_soon();
}

void Replicas::drop_all() noexcept {
  end_transfer();
  for (const auto& [id, replica] : replicas_) {
    if (replica.state != State::client) engine_.close_session(*replica.session);
  }
}

void Replicas::drop_syncing() noexcept {
  if (transfer_) engine_.close_session(*transfer_->replica.session);
  end_transfer();
}

void Replicas::note_effect(Args effect) noexcept {
  if (dialect_ == StreamDialect::modules) return;
  const StreamDialect needed = dialect_of(engine_.registry().commands, effect);
  if (needed <= dialect_) return;
  dialect_ = needed;
  dialect_has_risen_ = true;
}

void Replicas::feed(std::string_view bytes) noexcept {
  const bool is_new_dialect = std::exchange(dialect_has_risen_, false);
  if (is_new_dialect) dialect_since_ = history_.offset();
  for (auto& [id, replica] : replicas_) {
    if (replica.state < State::copying || replica.session->closing) continue;
    if (replica.options.wants_only_snapshot) continue;
    if (is_new_dialect && replica.is_psync && !replica.options.is_inlay) {
      replica.session->connection->drop(
          "the replica may not know a command that was used. It must sync again, which only "
          "Redis 8.8 or later can now do");
    } else {
      replica.state == State::online ? send(replica, bytes) : hold(replica, bytes);
    }
  }
}

void Replicas::send(Replica& replica, std::string_view bytes) noexcept {
  if (replica.session->closing) return;
  Connection& connection = *replica.session->connection;
  try {
    connection.raw_output()->append(bytes);
    connection.wake();
  } catch (const std::bad_alloc& error) {
    connection.drop(error.what());
  }
}

void Replicas::hold(Replica& replica, std::string_view bytes) noexcept {
  Connection& connection = *replica.session->connection;
  const std::int64_t limit = engine_.config().replica_output_limit.hard_bytes;
  if (limit > 0 && std::cmp_greater(replica.held.size() + bytes.size(), limit)) {
    ++engine_.stats().output_limit_disconnections;
    return connection.drop("it passed client-output-buffer-limit");
  }
  try {
    replica.held.append(bytes);
  } catch (const std::bad_alloc& error) {
    connection.drop(error.what());
  }
}

void Replicas::go_online(Replica& replica) noexcept {
  replica.state = State::online;
  replica.session->peer = PeerRole::replica;
  send(replica, std::exchange(replica.held, {}).view());
}

void Replicas::tick() {
  if (empty()) return;
  if (const RealTime now = std::chrono::steady_clock::now(); now >= next_check_)
    check_liveness(now);
  engine_.wake_at(next_check_);
  if (transfer_ && transfer_->replica.session->closing) end_transfer();

  const auto waiting = std::ranges::find_if(replicas_, [](const auto& entry) {
    return entry.second.state == State::waiting && !entry.second.session->closing;
  });
  // A tick follows the end of a save.
  if (!transfer_ && (waiting == replicas_.end() || !persistence_.is_idle())) return;
  Replica& replica = transfer_ ? transfer_->replica : waiting->second;
  try {
    if (!transfer_) begin_transfer(replica);
    step_transfer();
  } catch (const std::bad_alloc& error) {
    end_transfer();
    replica.session->connection->drop(error.what());
  }
}

void Replicas::begin_transfer(Replica& replica) {
  const bool needs_newest = dialect_ != StreamDialect::classic && replica.is_psync &&
                            !replica.options.wants_only_snapshot;
  transfer_ = std::make_unique<Transfer>(replica);
  transfer_->copy.emplace(engine_.keyspace(), begin_copy_(), needs_newest);
  persistence_.lend_snapshot([this] { finish_copy(); });
  replica.state = State::copying;
  if (replica.is_psync) {
    send(replica,
         fmt::format("+FULLRESYNC {} {}\r\n", history_.position().id.view(), history_.offset()));
  }
  if (replica.options.takes_end_mark) {
    send(replica, fmt::format("$EOF:{}\r\n", transfer_->end_mark.view()));
  }
}

void Replicas::step_copy() {
  Transfer& transfer = *transfer_;
  if (transfer.copy->step(transfer.unsent)) return;
  transfer.copy.reset();
  persistence_.return_snapshot();
  if (transfer.replica.options.takes_end_mark) {
    transfer.unsent.append(transfer.end_mark.view());
  } else {
    send(transfer.replica, fmt::format("${}\r\n", transfer.unsent.size()));
  }
}

void Replicas::finish_copy() noexcept {
  try {
    while (transfer_ && transfer_->copy) step_copy();
  } catch (const std::bad_alloc& error) {
    transfer_->replica.session->connection->drop(error.what());
    end_transfer();
  }
}

void Replicas::step_transfer() {
  Transfer& transfer = *transfer_;
  Replica& replica = transfer.replica;
  // Without an end mark the size comes first, so the whole file is made before any of it is sent.
  const bool streams = replica.options.takes_end_mark;
  const bool walks = transfer.copy && (!streams || transfer.unsent.size() < kTransferWindow);
  if (walks) step_copy();
  const bool sends = (streams || !transfer.copy) &&
                     replica.session->connection->describe().output_bytes < kTransferWindow;
  if (sends) {
    const std::string_view part = transfer.unsent.view().substr(0, kTransferWindow);
    send(replica, part);
    transfer.unsent.consume(part.size());
  }
  if (transfer.copy || !transfer.unsent.empty()) {
    return engine_.wake_at(walks || sends ? RealTime()
                                          : std::chrono::steady_clock::now() + kDrainCheck);
  }

  end_transfer();
  if (replica.options.wants_only_snapshot) {
    replica.session->closing = true;
  } else if (streams) {
    // A replica finds the end mark only if nothing follows it, so the stream waits for its ACK.
    replica.state = State::loading;
  } else {
    go_online(replica);
  }
}

void Replicas::end_transfer() noexcept {
  if (!transfer_) return;
  if (transfer_->copy) persistence_.return_snapshot();
  transfer_.reset();
  engine_.wake_soon();
}

void Replicas::check_liveness(RealTime now) {
  next_check_ = now + std::chrono::seconds(1);
  for (auto& [id, replica] : replicas_) {
    if (replica.state == State::client || replica.session->closing) continue;
    const ConnectionInfo info = replica.session->connection->describe();
    const bool is_online = replica.state == State::online;
    const std::uint64_t traffic = info.bytes_received + (is_online ? 0 : info.bytes_sent);
    // One that came with SYNC never acknowledges anything.
    if (std::exchange(replica.traffic, traffic) != traffic || (is_online && !replica.is_psync)) {
      replica.heard_at = now;
    }
    const bool awaits_size = transfer_ && &transfer_->replica == &replica && transfer_->copy &&
                             !replica.options.takes_end_mark;
    if (now - replica.heard_at > engine_.settings<ReplicationSettings>().repl_timeout) {
      replica.session->connection->drop("the replica has been silent for repl-timeout");
    } else if (awaits_size || (replica.state == State::waiting &&
                               now - replica.acknowledged_at >= std::chrono::seconds(1))) {
      send(replica, "\n");
    }
  }
}

}  // namespace inlay::detail
