#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/features/persistence/persistence.hpp"
#include "server/features/replication/dialect.hpp"
#include "server/features/replication/history.hpp"
#include "server/features/replication/settings.hpp"

namespace inlay::detail {

// A replica, as its primary reports it.
struct ReplicaStatus {
  bool is_online() const { return state == "online"; }

  Endpoint address;
  std::string_view state;
  std::int64_t offset = 0;  // What it has acknowledged.
  std::chrono::seconds lag{0};
};

// What a client has said of itself with REPLCONF.
struct ReplicaOptions {
  Endpoint announced;
  bool takes_end_mark = false;  // It can read a snapshot whose size is not known in advance.
  bool takes_new_id = false;
  bool is_inlay = false;  // It never skips a command that it does not know.
  bool wants_only_snapshot = false;
};

struct SyncCounts {
  std::uint64_t full = 0;
  std::uint64_t continued = 0;
  std::uint64_t not_continued = 0;
};

// The replicas that follow this server over sockets. They get their snapshots one after another.
//
// Redis and Valkey skip a command that they do not know, and would silently drift. So when the
// stream first needs a newer dialect they are cut off, and must start again from a snapshot that
// only a server which knows that dialect can load. Used under the command lock.
class Replicas {
 public:
  // `begin_copy` is called as each snapshot starts, and gives what goes into it beside the keys.
  Replicas(Engine& engine, Persistence& persistence, History& history,
           std::function<SnapshotExtras()> begin_copy);
  ~Replicas();

  bool empty() const;
  void list(std::vector<ReplicaStatus>& out) const;
  SyncCounts& counts() { return counts_; }

  ReplicaOptions& options_of(const Session& client);
  // These two answer PSYNC and SYNC, for a client that has raw output. The first returns false if
  // the backlog cannot serve it.
  bool try_continue(Session& client, const StreamPosition& position);
  void start_full_sync(Session& client, bool is_psync);
  void acknowledge(const Session& client, std::int64_t offset);
  void remove(const Session& client) noexcept;
  void drop_all() noexcept;
  // Drops the one that is getting its snapshot, if any.
  void drop_syncing() noexcept;

  // For each effect, before the `feed` that holds it.
  void note_effect(Args effect) noexcept;
  // For bytes that have just joined the history.
  void feed(std::string_view bytes) noexcept;

  void tick();
  // Ends the walk of the keyspace now, if there is one, and keeps the result in memory.
  void finish_copy() noexcept;

 private:
  enum class State : std::uint8_t { client, waiting, copying, loading, online };
  struct Replica {
    ReplicaOptions options;
    Session* session = nullptr;
    State state = State::client;
    bool is_psync = false;
    ByteBuffer held;  // The stream, until it has loaded its snapshot.
    std::int64_t offset = 0;
    RealTime acknowledged_at;
    std::uint64_t traffic = 0;  // Its byte count, which last moved at `heard_at`.
    RealTime heard_at;
  };
  struct Transfer;

  Replica& enlist(Session& client, State state);
  void send(Replica& replica, std::string_view bytes) noexcept;
  void hold(Replica& replica, std::string_view bytes) noexcept;
  void go_online(Replica& replica) noexcept;
  void begin_transfer(Replica& replica);
  void step_copy();
  void step_transfer();
  void end_transfer() noexcept;
  void check_liveness(RealTime now);

  Engine& engine_;
  Persistence& persistence_;
  History& history_;
  std::function<SnapshotExtras()> begin_copy_;
  std::map<SessionId, Replica> replicas_;
  std::unique_ptr<Transfer> transfer_;
  StreamDialect dialect_ = StreamDialect::classic;
  bool dialect_has_risen_ = false;  // In bytes that are yet to be fed.
  std::int64_t dialect_since_ = 0;  // The offset at which it last rose.
  RealTime next_check_;
  SyncCounts counts_;
};

}  // namespace inlay::detail
