// What a primary sends a replica. An input's first byte is the size of each read, and the rest is
// the primary's side of a link: the answers of the handshake, a snapshot, and the stream.

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "server/api/assembly.hpp"
#include "server/features/replication/follower.hpp"
#include "server/features/replication/full_copy.hpp"
#include "server/features/test_controls/keyspace_dump.hpp"
#include "storage/rdb/loader.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/support/command_sampler.hpp"
#include "tests/support/memory_file_system.hpp"

namespace inlay::fuzz {
namespace {

using namespace detail;

constexpr UnixTime kLinkStart = from_unix_ms(1'700'000'000'000);

// A stream's commands are free of the limits on a string's size, as those of an AOF are.
bool may_take_too_much(std::string_view input) {
  const std::string lower = to_lower(input);
  return std::ranges::any_of(std::array{"setrange", "setbit", "bitfield", "function", "bf."},
                             [&](const char* name) { return lower.find(name) != lower.npos; });
}

class ReplicaTrial {
 public:
  // Reads until the input ends or is refused, and describes the state that has come of it.
  std::string follow(std::string_view input, std::size_t read_size) {
    const CommandScope scope(engine_);
    const auto receive = [&](ByteBuffer& into) {
      if (input.empty()) throw ReplicationError("the link has ended");
      into.append(input.substr(0, read_size));
      input.remove_prefix(std::min(read_size, input.size()));
    };
    try {
      ByteBuffer received;
      SyncHandshake handshake({[](std::string_view) {}, receive}, received);
      history_.start_at({});
      const SyncAnswer answer = handshake.negotiate({.position = history_.position()});
      answer.is_full ? follower_.load(handshake.receive_snapshot().view(), answer.position)
                     : follower_.resume(answer.position.id);
      for (UnitReader reader;; receive(received)) {
        received.consume(follower_.apply(reader, received.view(), SIZE_MAX).bytes);
      }
    } catch (const std::runtime_error&) {
      // Every input ends so.
    }
    require(!engine_.admission().loading && !follower_.is_applying(), "the server serves again");
    return history_.is_active() ? std::to_string(history_.offset()) : "broken";
  }

  std::string empty_snapshot() {
    const CommandScope scope(engine_);
    ByteBuffer bytes;
    FullCopy copy(engine_.keyspace(), {}, false);
    for (bool has_more = true; has_more;) has_more = copy.step(bytes);
    return std::string(bytes.view());
  }

 private:
  Engine engine_{standard_registry(),
                 {.listen = false, .databases = 2},
                 {.files = std::make_shared<test::MemoryFileSystem>(), .frozen_at = kLinkStart}};
  History history_{ReplicationId()};
  Persistence& persistence_ = engine_.features().get<Persistence>();
  Replicas replicas_{engine_, persistence_, history_, {}};
  Follower follower_{engine_, engine_.features().get<Scripting>(), persistence_, history_,
                     replicas_};
};

void run_replication(std::string_view input) {
  if (input.empty() || may_take_too_much(input)) return;
  const std::size_t read_size = 1 + static_cast<unsigned char>(input[0]);
  input.remove_prefix(1);
  require(ReplicaTrial().follow(input, read_size) == ReplicaTrial().follow(input, SIZE_MAX),
          "how far a replica comes does not depend on how the bytes are split");
}

Corpus replication_corpus() {
  const std::string id(ReplicationId::kSize, 'a');
  const std::string snapshot = ReplicaTrial().empty_snapshot();
  const std::string full = "\n+FULLRESYNC " + id + " 7\r\n\n$";
  Corpus corpus{.dictionary = {"MULTI\r\n", "EXEC\r\n", "SELECT 1\r\n", "REPLCONF GETACK *\r\n",
                               "*1\r\n$4\r\nPING\r\n", "$EOF:", "-ERR\r\n"}};
  for (const std::string& start : {fmt::format("+CONTINUE {}\r\n", id),
                                   fmt::format("{}{}\r\n{}", full, snapshot.size(), snapshot),
                                   fmt::format("{0}EOF:{1}\r\n{2}{1}", full, id, snapshot)}) {
    for (const Group group : {Group::string, Group::hash, Group::stream, Group::sorted_set}) {
      corpus.seeds.push_back(
          fmt::format("\3+OK\r\n+OK\r\n{}*1\r\n$5\r\nMULTI\r\n{}*1\r\n$4\r\nEXEC\r\nDEL a\r\n",
                      start, test::CommandSampler::setup(group)));
    }
  }
  return corpus;
}

}  // namespace

Target replication_target() { return {"replication", run_replication, replication_corpus}; }

}  // namespace inlay::fuzz
