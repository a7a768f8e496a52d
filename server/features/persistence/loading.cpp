#include "server/features/persistence/loading.hpp"

#include <fmt/core.h>

#include <array>
#include <optional>
#include <string_view>
#include <utility>

#include "protocol/split_args.hpp"
#include "server/core/command_table.hpp"
#include "server/core/dispatcher.hpp"
#include "server/core/engine.hpp"
#include "server/core/keys.hpp"
#include "server/core/registry.hpp"
#include "server/features/persistence/file_source.hpp"
#include "server/features/persistence/settings.hpp"
#include "server/features/scripting/scripting.hpp"
#include "storage/aof/reader.hpp"
#include "storage/files/staged_file.hpp"

namespace inlay::detail {
namespace {

std::string at_offset(std::string_view cause, std::uint64_t offset) {
  return fmt::format("{} at offset {}", cause, offset);
}

// Runs the AOF's commands in a session of its own. Keys do not expire while it exists.
class Replay {
 public:
  explicit Replay(Engine& engine) : engine_(engine) { engine_.admission().loading = true; }
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;
  ~Replay() { engine_.admission().loading = false; }

  // The command's error, if any.
  std::optional<std::string> run(Args args) {
    const RegisteredCommand* command = engine_.registry().commands.find(args);
    // Redis logs a renamed command by its new name.
    if (command == nullptr) command = engine_.commands().find(args);
    if (command == nullptr) return engine_.commands().unknown_error(args);
    if (!command->accepts(args.size())) return wrong_arity_error(command->name);
    // Only what can be in an AOF runs: any other handler may expect a connection.
    if (!command->flags.any(kWrite | kMayReplicate) && command->name != "select" &&
        command->group != Group::scripting) {
      return fmt::format("ERR '{}' is not a command that changes data", command->name);
    }
    reply_.begin_reply();
    Call call(engine_, session_, *command, args, reply_, Origin::replay);
    call.log_nothing();
    engine_.dispatcher().run_handler(call, command->run);
    return reply_.first_error();
  }

 private:
  Engine& engine_;
  Session session_{.unlogged = true};
  NullWriter reply_;
};

}  // namespace

LoadedSnapshot Loader::load_rdb(File& file, const std::string& path,
                                std::optional<UnixTime> drop_expired_at) {
  LoadedSnapshot loaded;
  try {
    loaded = load_snapshot(file_source(file), engine_.types(), engine_.keyspace(),
                           {.drop_expired_at = drop_expired_at,
                            .limits = engine_.config().pack,
                            .usage = engine_.key_usage().usage_for_new()});
  } catch (const RdbError& error) {
    throw LoadError(error.kind() == RdbError::Kind::damaged ? LoadError::Kind::damaged
                                                            : LoadError::Kind::unsupported,
                    path, error.what());
  }
  try {
    scripting_.set_libraries(loaded.functions);
  } catch (const std::runtime_error& error) {
    throw LoadError(LoadError::Kind::unsupported, path,
                    fmt::format("a library fails with {}", error.what()));
  }
  return loaded;
}

// Replays a snapshot, commands, or a snapshot followed by commands. Returns the offset after the
// last complete command or transaction.
std::uint64_t Loader::replay_file(File& file, const std::string& path, LoadCounts& counts,
                                  const ReplayObserver& observer) {
  std::array<char, 8> first_bytes{};
  std::uint64_t start = 0;
  if (starts_like_snapshot({first_bytes.data(), file.read(0, first_bytes)})) {
    const LoadedSnapshot loaded = load_rdb(file, path, std::nullopt);
    counts.keys_loaded += loaded.keys_loaded;
    start = loaded.bytes_consumed;
  }

  Replay replay(engine_);
  try {
    return read_aof(file, start, [&](Args command, std::uint64_t offset) {
      if (observer) observer(command);
      // Every command in the AOF once succeeded, so skipping one would lose its effect.
      const auto error = replay.run(command);
      if (!error) return;
      const std::string cause = at_offset(quote_arg(command[0].substr(0, 64)), offset);
      throw LoadError(LoadError::Kind::unsupported, path,
                      "the command " + cause + " fails with " + *error);
    });
  } catch (const AofDamage& damage) {
    throw LoadError::cuttable(path, damage.what(), damage.offset());
  }
}

void Loader::allow_torn_tail(const TornTail& tail) {
  const auto& [path, end] = tail;
  if (!engine_.settings<PersistenceSettings>().aof_load_truncated) {
    throw LoadError::cuttable(path, "`aof-load-truncated` is off, and a write is unfinished", end);
  }
  engine_.log(
      Verbosity::warning,
      fmt::format("{} ends with an unfinished write at offset {}, which is left out", path, end));
}

LoadError::LoadError(Kind kind, std::string path, const std::string& cause)
    : std::runtime_error(
          fmt::format("{} {}: {}", path,
                      kind == LoadError::Kind::damaged ? "is damaged" : "cannot be loaded", cause)),
      kind_(kind),
      path_(std::move(path)) {}

LoadError LoadError::cuttable(const std::string& path, const std::string& cause,
                              std::uint64_t offset) {
  LoadError error(LoadError::Kind::damaged, path, at_offset(cause, offset));
  error.repair_ = fmt::format("keep a copy of the file and cut it to {} bytes", offset);
  return error;
}

LoadCounts Loader::load_snapshot_file(const std::string& path) {
  const auto file = files_.open(path, FileSystem::Mode::read);
  const LoadedSnapshot loaded = load_rdb(*file, path, engine_.clock().now());
  return {.keys_loaded = loaded.keys_loaded, .keys_expired = loaded.keys_expired};
}

void read_aof_folder(AofFolder& folder) {
  try {
    folder.read();
  } catch (const AofDamage& damage) {
    throw LoadError(LoadError::Kind::damaged, folder.manifest_path(),
                    at_offset(damage.what(), damage.offset()));
  }
}

LoadedAof Loader::load_aof_folder(const AofFolder& folder, const ReplayObserver& observer) {
  LoadCounts counts;
  std::optional<TornTail> torn_tail;
  const Manifest& manifest = *folder.manifest();
  for (const Manifest::Part& part : manifest.parts()) {
    const std::string path = folder.path_of(part);
    if (!files_.exists(path))
      throw LoadError(LoadError::Kind::damaged, path, "it is listed, but missing");
    const auto file = files_.open(path, FileSystem::Mode::read);
    const bool is_base = part == manifest.base;
    if (file->size() == 0) {
      if (is_base && part.name.ends_with(".rdb"))
        throw LoadError(LoadError::Kind::damaged, path, "it is empty");
      continue;
    }
    // A crash can tear only the file that was being appended to.
    if (torn_tail)
      throw LoadError::cuttable(torn_tail->path, "it breaks off before the next file",
                                torn_tail->end);
    const std::uint64_t end = replay_file(*file, path, counts, observer);
    if (end == file->size()) continue;
    if (is_base && !manifest.increments.empty()) {
      throw LoadError(LoadError::Kind::damaged, path, at_offset("it breaks off", end));
    }
    torn_tail = {path, end};
  }
  if (torn_tail) allow_torn_tail(*torn_tail);
  return {counts, std::move(torn_tail)};
}

void Loader::cut_torn_tail(const TornTail& tail) {
  const auto& [path, end] = tail;
  const auto file = files_.open(path, FileSystem::Mode::update);
  try {
    StagedFile kept(files_, fmt::format("{}.torn-{}", path, end));
    kept.append_all_of(*file, end);
    kept.publish();
  } catch (const FileError& error) {
    // A full disk is a common cause of torn writes, and must not keep the server from starting.
    engine_.log(Verbosity::warning,
                fmt::format("The unfinished write is not kept: {}", error.what()));
  }
  file->truncate(end);
  file->sync();
}

LoadedAof Loader::load_single_aof(const std::string& path, const ReplayObserver& observer) {
  LoadCounts counts;
  const auto file = files_.open(path, FileSystem::Mode::read);
  const std::uint64_t end = replay_file(*file, path, counts, observer);
  if (end != file->size()) allow_torn_tail({path, end});
  return {.counts = counts};
}

void Loader::discard_loaded_data() {
  engine_.keys().flush(std::nullopt, true);
  scripting_.set_libraries({});
}

}  // namespace inlay::detail
