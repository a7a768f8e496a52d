#pragma once

#include <string_view>

#include "server/core/engine.hpp"
#include "server/core/null_writer.hpp"
#include "server/features/persistence/persistence.hpp"
#include "server/features/replication/primary_protocol.hpp"
#include "server/features/replication/replicas.hpp"
#include "server/features/scripting/scripting.hpp"

namespace inlay::detail {

// Puts what a primary sends into a replica's data, and passes it on to the replica's own history
// and replicas. If a call throws, the history is no longer active, so that the next sync is a full
// one. Used under the command lock, between commands.
class Follower {
 public:
  Follower(Engine& engine, Scripting& scripting, Persistence& persistence, History& history,
           Replicas& replicas)
      : engine_(engine),
        scripting_(scripting),
        persistence_(persistence),
        history_(history),
        replicas_(replicas) {}

  // Replaces all of the data.
  void load(std::string_view snapshot, const StreamPosition& position);
  // The primary goes on from the data that is here, under this id.
  void resume(const ReplicationId& id) noexcept;

  struct Progress {
    std::size_t bytes = 0;
    bool wants_ack = false;
  };
  // Runs the whole units at the start of `input`, until `most` bytes are passed.
  Progress apply(UnitReader& reader, std::string_view input, std::size_t most);

  // Whether the change that is being made comes from the primary.
  bool is_applying() const { return is_applying_; }
  // The database that the stream has selected.
  DbIndex db() const { return session_.db; }

 private:
  class Applying;

  void run(Args args, Progress& progress);

  Engine& engine_;
  Scripting& scripting_;
  Persistence& persistence_;
  History& history_;
  Replicas& replicas_;
  Session session_;
  NullWriter reply_;
  bool is_applying_ = false;
};

}  // namespace inlay::detail
