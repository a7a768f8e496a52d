#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "inlay/testing.hpp"
#include "server/core/call.hpp"
#include "server/features/transactions/transactions.hpp"
#include "storage/keyspace/random.hpp"

namespace inlay::detail {

// Whether a command is one that client libraries send to set up a connection.
enum class Phase : bool { handshake, work };

// Whether the command runs, and the fault then does something to its reply.
constexpr bool acts_on_reply(Fault::Kind kind) {
  using enum Fault::Kind;
  return kind == drop_reply || kind == delay_reply || kind == cut_reply;
}

// The injected faults that have yet to be used up, and how often each has fired. Misuse throws
// CommandError.
class Faults {
 public:
  explicit Faults(Engine& engine) : engine_(engine) {}

  // Refuses a fault that could never fire.
  FaultId add(Fault fault);
  // False if it was used up or removed before.
  bool remove(FaultId id);
  void clear() { armed_.clear(); }
  // Also forgets the hits, so that the ids given so far become unknown.
  void reset();

  bool empty() const { return armed_.empty(); }
  std::vector<Fault> all() const;
  bool knows(FaultId id) const { return position_of(id) < hits_.size(); }
  void require_known(FaultId id) const;
  std::uint64_t hits(FaultId id) const;

  // Counts a client's or a script's command against each fault that matches, up to the first that
  // fires. The result's `delay` includes the jitter. A reply suffers one fault at most, so with
  // `reply_is_hit` those that act on it are passed over.
  std::optional<Fault> fire(const Call& call, Phase phase, bool reply_is_hit);

 private:
  struct Armed {
    Fault fault;
    Random random;
  };

  // An id from before the last reset wraps around to a position that is out of range.
  std::uint64_t position_of(FaultId id) const { return static_cast<std::uint64_t>(id) - first_id_; }

  Engine& engine_;
  std::vector<Armed> armed_;
  std::uint64_t first_id_ = 1;
  std::vector<std::uint64_t> hits_;  // Of every fault from `first_id_` on.
};

}  // namespace inlay::detail
