#include "server/persistence/recovery.hpp"

#include <fmt/core.h>

#include <optional>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "protocol/number.hpp"
#include "server/engine/engine.hpp"
#include "server/persistence/backup_folder.hpp"
#include "server/persistence/file_source.hpp"
#include "storage/files/staged_file.hpp"

namespace inlay::detail {
namespace {

std::string unused_aside_path(FileSystem& files, const std::string& path) {
  for (int number = 1;; ++number) {
    std::string candidate = fmt::format("{}.set-aside-{}", path, number);
    if (!files.exists(candidate)) return candidate;
  }
}

void log_set_aside(Engine& engine, std::string_view path, std::string_view aside) {
  engine.log(Verbosity::warning, fmt::format("{} is set aside as {}", path, aside));
}

void copy_file(FileSystem& files, const std::string& from, const std::string& to) {
  StagedFile copy(files, to);
  copy.append_all_of(*files.open(from, FileSystem::Mode::read));
  copy.publish();
}

class Recovery {
 public:
  Recovery(Engine& engine, DataFolder& folder)
      : engine_(engine), config_(engine.config()), folder_(folder), files_(folder.files()) {}

  RecoveredData load() {
    if (config_.appendonly) {
      AofFolder aof = folder_.aof();
      read_aof_folder(aof);
      if (aof.manifest()) return {DataSource::aof_folder, load_aof_folder(engine_, files_, aof)};
      if (const std::string path = folder_.single_aof_path(); files_.exists(path)) {
        return {DataSource::single_aof, load_single_aof(engine_, files_, path)};
      }
    }
    const bool has_snapshot = files_.exists(folder_.snapshot_path());
    if (!config_.appendonly) report_unread_aof(has_snapshot);
    if (!has_snapshot) {
      report_unused_backups();
      return {};
    }
    return {DataSource::snapshot, load_snapshot_file(engine_, files_, folder_.snapshot_path())};
  }

  // Leaves the folder with a good snapshot and no AOF. The snapshot is in place before the AOF
  // goes, so a crash on the way leaves either the same damage or the repaired folder.
  void fall_back(const LoadError& damage) {
    const std::string snapshot = folder_.snapshot_path();
    std::optional<Candidate> best;
    if (damage.path() != snapshot && files_.exists(snapshot)) best = examine(snapshot);
    if (const auto backup = newest_good_backup(); backup && (!best || backup->made > best->made)) {
      best = backup;
    }
    if (!best) {
      throw std::runtime_error(fmt::format(
          "{}. There is no good snapshot or backup to recover from; {}move it away to start empty",
          damage.what(), repair_or(damage)));
    }

    engine_.log(Verbosity::warning, fmt::format("{}. Recovering from {}, without any later change",
                                                damage.what(), best->path));
    if (best->path != snapshot) {
      if (files_.exists(snapshot)) {
        const std::string aside = unused_aside_path(files_, snapshot);
        copy_file(files_, snapshot, aside);
        log_set_aside(engine_, snapshot, aside);
      }
      copy_file(files_, best->path, snapshot);
    }
    if (!config_.appendonly) return;
    for (const std::string& path : {folder_.single_aof_path(), folder_.aof().path()}) {
      if (files_.exists(path)) set_aside(engine_, files_, path);
    }
  }

  static std::runtime_error refusal(const LoadError& error) {
    if (error.kind() == LoadError::Kind::unsupported) {
      return std::runtime_error(fmt::format(
          "{}. Remove that with the server that wrote the file, or start in another folder",
          error.what()));
    }
    return std::runtime_error(fmt::format(
        "{}. To go on, {}start with `recover-damaged yes`, which sets the damaged files "
        "aside and loads the newest good snapshot or backup",
        error.what(), repair_or(error)));
  }

 private:
  struct Candidate {
    std::string path;
    std::int64_t made = 0;  // In Unix seconds.
  };

  static std::string repair_or(const LoadError& error) {
    return error.repair().empty() ? "" : error.repair() + ", or ";
  }

  void report_unread_aof(bool has_snapshot) {
    for (const std::string& path : {folder_.aof().manifest_path(), folder_.single_aof_path()}) {
      if (!files_.exists(path)) continue;
      const std::string fact = path + " is not read, because `appendonly` is off";
      if (has_snapshot) return engine_.log(Verbosity::warning, fact);
      throw std::runtime_error(
          fact + ", and there is no snapshot. Start with `appendonly yes`, or move the AOF away");
    }
  }

  // An empty folder beside backups may be a new start, or a lost disk.
  void report_unused_backups() {
    if (backups().empty()) return;
    if (config_.recover_damaged) {
      throw LoadError(LoadError::Kind::damaged, folder_.snapshot_path(), "it is missing");
    }
    engine_.log(Verbosity::warning,
                folder_.path() + " has no data, though there are backups to restore from");
  }

  std::vector<std::string> backups() const {
    if (config_.backup_dir.empty()) return {};
    return BackupFolder(files_, folder_.path_of(config_.backup_dir)).newest_first();
  }

  std::optional<Candidate> examine(const std::string& path) {
    try {
      Candidate candidate{path};
      const auto file = files_.open(path, FileSystem::Mode::read);
      for (const auto& [name, value] : verify_snapshot(file_source(*file)).aux) {
        if (name == "ctime") candidate.made = parse_integer(value).value_or(0);
      }
      return candidate;
    } catch (const std::runtime_error& error) {
      engine_.log(Verbosity::warning, fmt::format("{} is of no use: {}", path, error.what()));
      return std::nullopt;
    }
  }

  std::optional<Candidate> newest_good_backup() {
    for (const std::string& path : backups()) {
      if (auto candidate = examine(path)) return candidate;
    }
    return std::nullopt;
  }

  Engine& engine_;
  const Config& config_;
  DataFolder& folder_;
  FileSystem& files_;
};

}  // namespace

RecoveredData recover_data(Engine& engine, DataFolder& folder) {
  Recovery recovery(engine, folder);
  try {
    try {
      return recovery.load();
    } catch (const LoadError& error) {
      if (error.kind() != LoadError::Kind::damaged || !engine.config().recover_damaged) throw;
      folder.claim();
      recovery.fall_back(error);
    }
    discard_loaded_data(engine);
    return recovery.load();
  } catch (const LoadError& error) {
    throw Recovery::refusal(error);
  }
}

void set_aside(Engine& engine, FileSystem& files, const std::string& path) {
  const std::string aside = unused_aside_path(files, path);
  files.rename(path, aside);
  files.sync_folder(parent_folder(path));
  log_set_aside(engine, path, aside);
}

}  // namespace inlay::detail
