#include "server/features/replication/follower.hpp"

#include <fmt/format.h>

#include <utility>

#include "protocol/split_args.hpp"
#include "server/core/dispatcher.hpp"
#include "server/core/keys.hpp"
#include "server/core/registry.hpp"
#include "storage/rdb/loader.hpp"

namespace inlay::detail {
namespace {

// Any other handler may expect a connection, and a script could hold the server up.
bool belongs_in_stream(const RegisteredCommand& command) {
  if (command.flags.any(kWrite) || command.name == "select") return true;
  if (command.group != Group::scripting) return command.flags.any(kMayReplicate);
  // Redis 6 sends these two.
  return command.name == "script|load" || command.name == "script|flush";
}

DbIndex selected_db(const LoadedSnapshot& loaded, std::size_t database_count) {
  for (const auto& [name, value] : loaded.aux) {
    if (name != "repl-stream-db") continue;
    const auto number = parse_integer(value);
    if (!number || *number < 0 || std::cmp_greater_equal(*number, database_count)) {
      throw ReplicationError("its stream is in a database that this server lacks");
    }
    return DbIndex{static_cast<std::uint32_t>(*number)};
  }
  return {};
}

}  // namespace

// While it lives nothing expires, and a deadline that has passed is set like any other.
class Follower::Applying {
 public:
  explicit Applying(Follower& owner)
      : owner_(owner), client_(owner.engine_.dispatcher().exchange_current(nullptr)) {
    owner_.is_applying_ = owner_.engine_.admission().loading = true;
  }
  Applying(const Applying&) = delete;
  Applying& operator=(const Applying&) = delete;
  ~Applying() {
    owner_.is_applying_ = owner_.engine_.admission().loading = false;
    owner_.engine_.dispatcher().end_own_changes();
    owner_.engine_.dispatcher().exchange_current(client_);
  }

 private:
  Follower& owner_;
  Session* client_;
};

void Follower::load(std::string_view snapshot, const StreamPosition& position) {
  replicas_.drop_all();
  history_.deactivate();
  persistence_.before_reload();
  const Applying applying(*this);
  engine_.keys().flush(std::nullopt, true);
  const LoadedSnapshot loaded = load_snapshot(
      bytes_source(snapshot), engine_.types(), engine_.keyspace(),
      {.limits = engine_.config().pack, .usage = engine_.key_usage().usage_for_new()});
  engine_.add_dirty(loaded.keys_loaded);
  scripting_.set_libraries(loaded.functions);
  session_.db = selected_db(loaded, engine_.keyspace().database_count());
  history_.start_at(position);
}

void Follower::resume(const ReplicationId& id) noexcept {
  if (id == history_.position().id) return;
  history_.rename(id);
  // They learn of the new id when they come back.
  replicas_.drop_all();
}

Follower::Progress Follower::apply(UnitReader& reader, std::string_view input,
                                   std::size_t most) try {
  Progress progress;
  while (progress.bytes < most) {
    const std::optional<std::size_t> size = reader.next(input.substr(progress.bytes));
    if (!size) break;
    const std::string_view unit = input.substr(progress.bytes, *size);
    const Applying applying(*this);
    reader.for_each_command(unit, [&](Args args) { run(args, progress); });
    history_.append(unit);
    replicas_.feed(unit);
    progress.bytes += *size;
  }
  return progress;
} catch (...) {
  replicas_.drop_all();
  history_.deactivate();
  throw;
}

void Follower::run(Args args, Progress& progress) {
  if (is_keyword(args[0], "ping")) return;
  if (is_keyword(args[0], "replconf")) {
    progress.wants_ack = true;
    return;
  }
  const auto refuse = [&](std::string_view cause) {
    throw ReplicationError(
        fmt::format("its command {} {}", quote_arg(args[0].substr(0, 64)), cause));
  };
  const RegisteredCommand* command = engine_.registry().commands.find(args);
  if (command == nullptr) command = engine_.commands().find(args);
  if (command == nullptr || !command->accepts(args.size()) || !belongs_in_stream(*command)) {
    return refuse("is not supported");
  }
  replicas_.note_effect(args);
  reply_.begin_reply();
  Call call(engine_, session_, *command, args, reply_, Origin::replay);
  engine_.dispatcher().run_nested(call);
  // It has worked on the primary, so going on without it would be drift.
  if (reply_.first_error()) refuse("fails with " + *reply_.first_error());
}

}  // namespace inlay::detail
