#include "server/features/persistence/loading.hpp"

#include <fmt/core.h>

#include <array>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "protocol/split_args.hpp"
#include "server/core/command_table.hpp"
#include "server/core/dispatcher.hpp"
#include "server/core/engine.hpp"
#include "server/core/keys.hpp"
#include "server/features/persistence/file_source.hpp"
#include "server/features/persistence/settings.hpp"
#include "server/features/scripting/scripting.hpp"
#include "storage/aof/reader.hpp"
#include "storage/files/staged_file.hpp"

namespace inlay::detail {
namespace {

using Kind = LoadError::Kind;

std::string at_offset(std::string_view cause, std::uint64_t offset) {
  return fmt::format("{} at offset {}", cause, offset);
}

// Runs commands as a client of its own, while nothing expires.
class Replay {
 public:
  explicit Replay(Engine& engine) : engine_(engine) { engine_.admission().loading = true; }
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;
  ~Replay() { engine_.admission().loading = false; }

  // The command's error, if any.
  std::optional<std::string> run(Args args) {
    const RegisteredCommand* command = engine_.commands().find(args);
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
  Session session_;
  NullWriter reply_;
};

LoadedSnapshot load_rdb(Engine& engine, Scripting& scripting, File& file, const std::string& path,
                        std::optional<UnixTime> drop_expired_at) {
  LoadedSnapshot loaded;
  try {
    loaded = load_snapshot(file_source(file), engine.types(), engine.keyspace(),
                           {.drop_expired_at = drop_expired_at,
                            .limits = engine.config().pack,
                            .usage = engine.key_usage().usage_for_new()});
  } catch (const RdbError& error) {
    throw LoadError(error.kind() == RdbError::Kind::damaged ? Kind::damaged : Kind::unsupported,
                    path, error.what());
  }
  try {
    scripting.set_libraries(loaded.functions);
  } catch (const std::runtime_error& error) {
    throw LoadError(Kind::unsupported, path, fmt::format("a library fails with {}", error.what()));
  }
  return loaded;
}

// Replays a snapshot, commands, or a snapshot followed by commands. Returns where the whole part
// of the file ends.
std::uint64_t replay_file(Engine& engine, Scripting& scripting, File& file, const std::string& path,
                          LoadCounts& counts, const ReplayObserver& observer) {
  std::array<char, 8> first_bytes{};
  std::uint64_t start = 0;
  if (starts_like_snapshot({first_bytes.data(), file.read(0, first_bytes)})) {
    const LoadedSnapshot loaded = load_rdb(engine, scripting, file, path, std::nullopt);
    counts.keys_loaded += loaded.keys_loaded;
    start = loaded.bytes_consumed;
  }

  Replay replay(engine);
  try {
    return read_aof(file, start, [&](Args command, std::uint64_t offset) {
      if (observer) observer(command);
      // Every logged command once succeeded, so to go on would be to drop its effect.
      const auto error = replay.run(command);
      if (!error) return;
      const std::string cause = at_offset(quote_arg(command[0].substr(0, 64)), offset);
      throw LoadError(Kind::unsupported, path, "the command " + cause + " fails with " + *error);
    });
  } catch (const AofDamage& damage) {
    throw LoadError::cuttable(path, damage.what(), damage.offset());
  }
}

void allow_torn_tail(Engine& engine, const std::string& path, std::uint64_t end) {
  if (!engine.settings<PersistenceSettings>().aof_load_truncated) {
    throw LoadError::cuttable(path, "`aof-load-truncated` is off, and a write is unfinished", end);
  }
  engine.log(
      Verbosity::warning,
      fmt::format("{} ends with an unfinished write at offset {}, which is left out", path, end));
}

}  // namespace

LoadError::LoadError(Kind kind, std::string path, const std::string& cause)
    : std::runtime_error(fmt::format(
          "{} {}: {}", path, kind == Kind::damaged ? "is damaged" : "cannot be loaded", cause)),
      kind_(kind),
      path_(std::move(path)) {}

LoadError LoadError::cuttable(const std::string& path, const std::string& cause,
                              std::uint64_t offset) {
  LoadError error(Kind::damaged, path, at_offset(cause, offset));
  error.repair_ = fmt::format("keep a copy of the file and cut it to {} bytes", offset);
  return error;
}

LoadCounts load_snapshot_file(Engine& engine, Scripting& scripting, FileSystem& files,
                              const std::string& path) {
  const auto file = files.open(path, FileSystem::Mode::read);
  const LoadedSnapshot loaded = load_rdb(engine, scripting, *file, path, engine.clock().now());
  return {.keys_loaded = loaded.keys_loaded, .keys_expired = loaded.keys_expired};
}

void read_aof_folder(AofFolder& folder) {
  try {
    folder.read();
  } catch (const AofDamage& damage) {
    throw LoadError(Kind::damaged, folder.manifest_path(),
                    at_offset(damage.what(), damage.offset()));
  }
}

LoadedAof load_aof_folder(Engine& engine, Scripting& scripting, FileSystem& files,
                          const AofFolder& folder, const ReplayObserver& observer) {
  LoadCounts counts;
  std::optional<TornTail> tear;
  const Manifest& manifest = *folder.manifest();
  for (const Manifest::Part& part : manifest.parts()) {
    const std::string path = folder.path_of(part);
    if (!files.exists(path)) throw LoadError(Kind::damaged, path, "it is listed, but missing");
    const auto file = files.open(path, FileSystem::Mode::read);
    const bool is_base = part == manifest.base;
    if (file->size() == 0) {
      if (is_base && part.name.ends_with(".rdb"))
        throw LoadError(Kind::damaged, path, "it is empty");
      continue;
    }
    // A crash can tear only the file that was being appended to.
    if (tear)
      throw LoadError::cuttable(tear->path, "it breaks off before the next file", tear->end);
    const std::uint64_t end = replay_file(engine, scripting, *file, path, counts, observer);
    if (end == file->size()) continue;
    if (is_base && !manifest.increments.empty()) {
      throw LoadError(Kind::damaged, path, at_offset("it breaks off", end));
    }
    tear = {path, end};
  }
  if (tear) allow_torn_tail(engine, tear->path, tear->end);
  return {counts, std::move(tear)};
}

void cut_torn_tail(Engine& engine, FileSystem& files, const TornTail& tail) {
  const auto& [path, end] = tail;
  const auto file = files.open(path, FileSystem::Mode::update);
  try {
    StagedFile kept(files, fmt::format("{}.torn-{}", path, end));
    kept.append_all_of(*file, end);
    kept.publish();
  } catch (const FileError& error) {
    // A full disk tears writes, and must not keep the server from serving reads.
    engine.log(Verbosity::warning,
               fmt::format("The unfinished write is not kept: {}", error.what()));
  }
  file->truncate(end);
  file->sync();
}

LoadCounts load_single_aof(Engine& engine, Scripting& scripting, FileSystem& files,
                           const std::string& path, const ReplayObserver& observer) {
  LoadCounts counts;
  const auto file = files.open(path, FileSystem::Mode::read);
  const std::uint64_t end = replay_file(engine, scripting, *file, path, counts, observer);
  if (end != file->size()) allow_torn_tail(engine, path, end);
  return counts;
}

void discard_loaded_data(Engine& engine, Scripting& scripting) {
  engine.keys().flush(std::nullopt, true);
  scripting.set_libraries({});
}

}  // namespace inlay::detail
