#include "server/api/store/backup.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <optional>
#include <thread>
#include <utility>

#include "inlay/server.hpp"
#include "protocol/args.hpp"
#include "protocol/split_args.hpp"
#include "server/api/assembly.hpp"
#include "server/api/store/folder.hpp"
#include "server/config/config_loader.hpp"
#include "server/features/persistence/file_source.hpp"
#include "server/features/persistence/snapshot_header.hpp"
#include "storage/files/staged_file.hpp"

namespace inlay::detail {
namespace {

using namespace std::chrono_literals;
using Commands = std::vector<std::vector<std::string>>;

Reply checked(Reply reply) {
  if (reply.is_error()) throw Error(reply.string());
  return reply;
}

std::string setting(Client& client, std::string_view name) {
  return checked(client.call("CONFIG", "GET", name)).array().at(1).string();
}

// The value that these directives give to a setting, or else its default.
std::string setting_in(const std::vector<std::string>& directives, std::string_view name) {
  Options options{.listen = false};
  for (const std::string& text : directives) {
    for (const std::string_view line : config_lines(text)) {
      const std::vector<std::string> args = config_args(line);
      if (!args.empty() && is_keyword(args[0], name)) options.directives.emplace_back(line);
    }
  }
  const Server server(std::move(options));
  Client client = server.connect();
  return setting(client, name);
}

struct SaveStatus {
  static SaveStatus of(Client& client) {
    const std::string info = checked(client.call("INFO", "server", "persistence")).string();
    const auto field = [&](std::string_view name) {
      const std::size_t start = info.find(':', info.find(fmt::format("\n{}:", name))) + 1;
      return info.substr(start, info.find('\r', start) - start);
    };
    return {field("run_id"), field("rdb_saves"), field("rdb_bgsave_in_progress") == "1",
            field("rdb_last_bgsave_status") == "ok"};
  }

  std::string run_id;
  std::string saves_started;
  bool is_saving;
  bool has_succeeded;
};

// False if the save was cut short, by a hand-over or by FLUSHALL, or if another was under way.
bool try_to_save(Client& client, FileSystem& files, const std::string& snapshot) {
  const auto written_at = [&] {
    return files.exists(snapshot) ? std::optional(files.modified(snapshot)) : std::nullopt;
  };
  const SaveStatus before = SaveStatus::of(client);
  if (before.is_saving) return false;
  const auto written_before = written_at();
  if (Reply reply = client.call("BGSAVE", "SCHEDULE"); reply.is_error()) {
    if (reply.string().find("already in progress") != std::string::npos) return false;
    checked(std::move(reply));
  }
  for (auto pause = 1ms;; pause = std::min(2 * pause, 50ms)) {
    std::this_thread::sleep_for(pause);
    const SaveStatus now = SaveStatus::of(client);
    if (now.run_id != before.run_id) return false;
    if (now.is_saving) continue;
    const bool has_started = now.saves_started != before.saves_started;
    if (!now.has_succeeded && (has_started || before.has_succeeded)) {
      throw Error("the snapshot could not be saved; the owner's log has the cause");
    }
    if (has_started) return written_at() != written_before;
    // A scheduled save that could not begin is not counted, so asking again gives its error.
    if (!now.has_succeeded) return false;
  }
}

// In UTC. The process id keeps apart two backups of one moment.
std::string backup_name() {
  using namespace std::chrono;
  const auto now = floor<microseconds>(system_clock::now());
  const year_month_day date(floor<days>(now));
  const hh_mm_ss time(now - floor<days>(now));
  return fmt::format("manual-{:04}-{:02}-{:02}T{:02}-{:02}-{:02}.{:06}-{}.rdb", int{date.year()},
                     unsigned{date.month()}, unsigned{date.day()}, time.hours().count(),
                     time.minutes().count(), time.seconds().count(), time.subseconds().count(),
                     ::getpid());
}

// A server that has loaded the backup, and that writes no file.
Server load_backup(const std::string& backup, std::vector<std::string> directives) {
  const std::filesystem::path path = std::filesystem::absolute(backup);
  if (!std::filesystem::is_regular_file(path)) throw Error("there is no such file");
  // No AOF that lies beside it may be loaded in its place.
  directives.insert(
      directives.end(),
      {"save \"\"", "appendonly no", "dbfilename " + quote_arg(path.filename().string()),
       "appenddirname no-aof-is-read", "appendfilename no-aof-is-read"});
  try {
    return Server(
        {.listen = false, .dir = path.parent_path(), .directives = std::move(directives)});
  } catch (const StartError& error) {
    // The advice that follows the cause is for a server's own folder.
    const std::string_view text = error.what();
    throw Error(std::string(text.substr(0, text.rfind(". "))));
  }
}

void add_keys_of(Client& source, Commands& commands) {
  std::string cursor = "0";
  do {
    const std::vector<Reply> page = checked(source.call("SCAN", cursor, "COUNT", 1000)).array();
    cursor = page.at(0).string();
    for (const Reply& key : page.at(1).array()) {
      const std::int64_t deadline = checked(source.call("PEXPIRETIME", key.string())).integer();
      Reply value = checked(source.call("DUMP", key.string()));
      if (value.is_nil()) continue;
      commands.push_back({"RESTORE", key.string(),
                          std::to_string(std::max<std::int64_t>(deadline, 0)),
                          std::move(value).string(), "ABSTTL", "REPLACE"});
    }
  } while (cursor != "0");
}

Commands commands_to_restore(const std::string& backup, const std::string& databases) {
  const Server server = load_backup(backup, {"databases " + databases});
  Client source = server.connect();
  Commands commands = {
      {"MULTI"},
      {"FLUSHALL"},
      {"FUNCTION", "RESTORE", checked(source.call("FUNCTION", "DUMP")).string(), "FLUSH"}};
  for (std::int64_t db = 0; !source.call("SELECT", db).is_error(); ++db) {
    if (source.call("DBSIZE").integer() == 0) continue;
    commands.push_back({"SELECT", std::to_string(db)});
    add_keys_of(source, commands);
  }
  commands.push_back({"EXEC"});
  return commands;
}

std::string aside_path(FileSystem& files, const std::string& path) {
  for (int number = 1;; ++number) {
    std::string aside = fmt::format("{}.set-aside-{}", path, number);
    if (!files.exists(aside)) return aside;
  }
}

// Leaves the errors of a connection as they are.
template <class Work>
auto explained(const std::string& action, Work work) {
  try {
    return work();
  } catch (const ConnectionError&) {
    throw;
  } catch (const std::runtime_error& error) {
    throw Error(fmt::format("cannot {}: {}", action, error.what()));
  }
}

}  // namespace

std::string back_up(Client& client, const std::string& folder) {
  return explained("back up " + folder, [&] {
    const std::shared_ptr<FileSystem> files = real_file_system();
    const std::string snapshot = join_path(folder, setting(client, "dbfilename"));
    while (!try_to_save(client, *files, snapshot)) std::this_thread::sleep_for(10ms);

    const std::string configured = setting(client, "backup-dir");
    const std::string destination = join_path(folder, configured.empty() ? "backups" : configured);
    make_durable_folder(*files, destination);
    std::string path = join_path(destination, backup_name());
    StagedFile copy(*files, path);
    copy_as_backup(*files->open(snapshot, FileSystem::Mode::read), copy);
    verify_snapshot(file_source(copy.file()), standard_registry().types);
    copy.publish();
    return path;
  });
}

void restore_live(Client& client, const std::string& backup) {
  explained("restore " + backup, [&] {
    const std::vector<Reply> replies =
        client.pipeline(commands_to_restore(backup, setting(client, "databases")));
    for (const Reply& reply : replies) {
      if (reply.is_error()) throw Error(reply.string());
    }
    for (const Reply& reply : replies.back().array()) {
      if (reply.is_error()) throw Error("only a part was restored: " + reply.string());
    }
  });
}

bool restore_closed(const std::string& folder, const std::string& backup,
                    const std::vector<std::string>& directives) {
  return explained("restore " + backup, [&] {
    const auto value = [&](std::string_view name) { return setting_in(directives, name); };
    load_backup(backup, {"databases " + value("databases")});
    const std::unique_ptr<FolderLock> lock = Folder(folder).try_lock();
    if (!lock) return false;

    const std::shared_ptr<FileSystem> files = real_file_system();
    const std::string snapshot = join_path(folder, value("dbfilename"));
    StagedFile copy(*files, snapshot);
    copy_as_backup(*files->open(backup, FileSystem::Mode::read), copy);
    // Between these steps a start is refused, or finds all of the old data or all of the new.
    if (files->exists(snapshot)) {
      StagedFile old(*files, aside_path(*files, snapshot));
      old.append_all_of(*files->open(snapshot, FileSystem::Mode::read));
      old.publish();
    }
    copy.publish();
    for (const std::string_view name : {"appenddirname", "appendfilename"}) {
      const std::string aof = join_path(folder, value(name));
      if (files->exists(aof)) files->rename(aof, aside_path(*files, aof));
    }
    files->sync_folder(folder);
    return true;
  });
}

}  // namespace inlay::detail
