// MIGRATE.

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "platform/blocking_socket.hpp"
#include "protocol/reply_reader.hpp"
#include "server/commands/generic/commands.hpp"
#include "server/core/call.hpp"
#include "server/core/node_client.hpp"
#include "server/core/null_writer.hpp"
#include "storage/rdb/payload.hpp"

namespace inlay::detail {
namespace {

using Requests = std::vector<std::vector<std::string>>;
// The error of each request that was answered, if it had one.
using Outcomes = std::vector<std::optional<std::string>>;

constexpr std::string_view kErrWriting = "IOERR error or timeout writing to target instance";

struct MigrateOptions {
  bool copy = false;
  bool replace = false;
  Args credentials;
  Args keys;
};

MigrateOptions read_migrate_options(const Call& call) {
  MigrateOptions result{.keys = call.args().subspan(3, 1)};
  for (ArgReader options(call.args_from(6)); options;) {
    if (options.accept("COPY")) {
      result.copy = true;
    } else if (options.accept("REPLACE")) {
      result.replace = true;
    } else if (options.accept("AUTH")) {
      result.credentials = options.take(1);
    } else if (options.accept("AUTH2")) {
      result.credentials = options.take(2);
    } else if (options.accept("KEYS")) {
      if (!call.arg(3).empty()) {
        fail(
            "ERR When using MIGRATE KEYS option, the key argument must be set to the empty string");
      }
      result.keys = options.take(options.rest().size());
    } else {
      fail(kErrSyntax);
    }
  }
  return result;
}

std::vector<std::string_view> views_of(const std::vector<std::string>& request) {
  return {request.begin(), request.end()};
}

// The server that the keys go to. Each call returns the outcomes that came in time.
class MigrationTarget {
 public:
  MigrationTarget(const Call& call, Millis timeout) : timeout_(timeout) {
    const std::int64_t port = parse_integer(call.arg(2)).value_or(0);
    if (port <= 0 || port > UINT16_MAX) fail(kErrWriting);
    // A node of this topology cannot serve a socket while this command holds the lock.
    const Connection* client = call.session().client().connection;
    const bool is_here =
        client != nullptr && host_in(client->describe().local_address) == call.arg(1);
    Engine* node = call.engine().find_node(call.arg(1), port);
    if (node == nullptr && is_here) node = call.engine().find_node("localhost", port);
    if (node == &call.engine()) fail("IOERR error or timeout reading to target instance");
    if (node != nullptr) {
      node_.emplace(*node);
      return;
    }
    try {
      socket_.emplace(waiter_.emplace(), std::string(call.arg(1)), static_cast<std::uint16_t>(port),
                      timeout);
    } catch (const SocketError&) {
      fail(kErrWriting);
    }
  }

  Outcomes run(const Requests& requests) { return node_ ? run_here(requests) : send(requests); }

 private:
  Outcomes run_here(const Requests& requests) {
    Outcomes outcomes;
    for (const auto& request : requests) {
      if (!node_->run(views_of(request))) break;
      outcomes.push_back(node_->error());
    }
    return outcomes;
  }

  Outcomes send(const Requests& requests) {
    constexpr std::size_t kReadSize = 4096;
    // No answer to these commands is nearly as long.
    constexpr std::size_t kLongestAnswer = 1 << 20;
    ByteBuffer bytes;
    for (const auto& request : requests) append_request(bytes, views_of(request));
    Outcomes outcomes;
    try {
      socket_->send(std::exchange(bytes, {}).view(), timeout_);
      ReplyReader reader;
      for (NullWriter reply; outcomes.size() < requests.size() && bytes.size() < kLongestAnswer;) {
        reply.begin_reply();
        if (const auto size = reader.read(bytes.view(), reply)) {
          bytes.consume(*size);
          outcomes.push_back(reply.first_error());
          continue;
        }
        const std::size_t size = socket_->receive({bytes.prepare(kReadSize), kReadSize}, timeout_);
        if (size == 0) break;
        bytes.commit(size);
      }
    } catch (const std::runtime_error&) {
      // The keys that were not answered for stay here.
    }
    return outcomes;
  }

  Millis timeout_;
  std::optional<NodeClient> node_;
  std::optional<SocketWaiter> waiter_;
  std::optional<BlockingSocket> socket_;
};

void check_outcomes(const Outcomes& outcomes, std::size_t expected) {
  for (const auto& error : outcomes) {
    if (error) fail("ERR Target instance replied with error: " + *error);
  }
  if (outcomes.size() < expected) fail("IOERR error or timeout reading to target instance");
}

void migrate(Call& call) {
  if (call.origin() == Origin::replay) fail("ERR MIGRATE is not an effect");
  const MigrateOptions options = read_migrate_options(call);
  const Millis timeout(to_integer(call.arg(5)));
  const std::int64_t db = to_integer(call.arg(4));
  const bool in_cluster = call.config().mode == ServerMode::cluster;

  Requests restores;
  for (const std::string_view key : options.keys) {
    const Entry* entry = call.read_any(key);
    if (entry == nullptr) continue;
    const Deadline deadline = entry->deadline();
    const Millis ttl = deadline ? std::max(*deadline - call.now(), Millis(1)) : Millis(0);
    restores.push_back({in_cluster ? "RESTORE-ASKING" : "RESTORE", std::string(key),
                        std::to_string(ttl.count()), dump_value(*entry)});
    if (options.replace) restores.back().emplace_back("REPLACE");
  }
  if (restores.empty()) return call.reply().status("NOKEY");

  MigrationTarget target(call, timeout > Millis(0) ? timeout : Millis(1000));
  // These go first and alone, so that no key lands in the wrong database.
  Requests opening;
  if (!options.credentials.empty()) {
    opening.push_back({"AUTH"});
    opening[0].insert(opening[0].end(), options.credentials.begin(), options.credentials.end());
  }
  opening.push_back({"SELECT", std::to_string(db)});
  check_outcomes(target.run(opening), opening.size());

  const Outcomes outcomes = target.run(restores);
  for (std::size_t i = 0; i < outcomes.size() && !options.copy; ++i) {
    auto key = call.write_any(restores[i][1]);
    if (outcomes[i] || !key) continue;
    key.remove();
    call.log_as({"DEL", key.key()});
  }
  call.log_nothing();
  check_outcomes(outcomes, restores.size());
  call.reply().ok();
}

// With an empty key in the usual place, the keys follow KEYS.
std::vector<KeyUse> migrate_keys(Args args) {
  constexpr KeyFlags kMoved = kRW | kAccess | kDelete;
  for (std::size_t i = 6; i < args.size(); ++i) {
    if (is_keyword(args[i], "KEYS")) {
      std::vector<KeyUse> keys;
      while (args[3].empty() && ++i < args.size()) keys.push_back({i, kMoved});
      return keys;
    }
    i += is_keyword(args[i], "AUTH") ? 1 : is_keyword(args[i], "AUTH2") ? 2 : 0;
  }
  return {{3, kMoved}};
}

// clang-format off
constexpr Command kMigrate[] = {
    {.name = "migrate", .run = migrate, .arity = -6, .flags = kWrite,
     .keys = {key_at(3, kRW | kAccess | kDelete), keys_after("KEYS", -2, kRW | kAccess | kDelete | kIncomplete, -1)},
     .find_keys = migrate_keys, .categories = kAclKeyspace | kAclDangerous, .tips = "nondeterministic_output", .since = "2.6.0",
     .syntax = "host port key destination-db timeout [COPY] [REPLACE] [AUTH password | AUTH2 username password] [KEYS key [key ...]]",
     .summary = "Moves keys to another server, while every other client waits.",
     .differs = "It keeps no connection open for the next call."},
};
// clang-format on

}  // namespace

void add_migrate_command(CommandTable& table) { table.add(Group::generic, kMigrate); }

}  // namespace inlay::detail
