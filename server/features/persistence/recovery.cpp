#include "server/features/persistence/recovery.hpp"

#include <fmt/core.h>

#include <optional>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "protocol/number.hpp"
#include "server/core/engine.hpp"
#include "server/features/persistence/backup_folder.hpp"
#include "server/features/persistence/data_digest.hpp"
#include "server/features/persistence/file_source.hpp"
#include "server/features/persistence/precedence.hpp"
#include "server/features/persistence/state_search.hpp"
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
  Recovery(Engine& engine, Scripting& scripting, DataFolder& folder)
      : engine_(engine),
        scripting_(scripting),
        settings_(engine.settings<PersistenceSettings>()),
        folder_(folder),
        files_(folder.files()),
        loader_(engine, scripting, files_) {}

  RecoveredData recover() try {
    try {
      return load();
    } catch (const LoadError& error) {
      if (error.kind() != LoadError::Kind::damaged || !settings_.recover_damaged) throw;
      folder_.claim();
      fall_back(error);
    }
    loader_.discard_loaded_data();
    return load();
  } catch (const LoadError& error) {
    throw with_advice(error);
  }

 private:
  using Later = Precedence::Later;

  struct Replayed {
    DataSource source;
    LoadedAof aof;
  };

  struct Candidate {
    std::string path;
    std::int64_t made = 0;  // In Unix seconds.
  };

  RecoveredData load() {
    AofFolder aof = folder_.aof();
    read_aof_folder(aof);
    const bool has_aof = aof.manifest() || files_.exists(folder_.single_aof_path());
    if (!files_.exists(folder_.snapshot_path())) {
      if (has_aof) return accept(load_aof(aof));
      refuse_to_ignore_backups();
      return {};
    }
    if (!has_aof) return load_snapshot();
    const Later later = Precedence(folder_).later();
    if (later == Later::aof) return accept(load_aof(aof));
    if (later == Later::snapshot) return load_snapshot();
    return compare(aof, later);
  }

  // Leaves the folder with a good snapshot and no AOF. The snapshot is in place before the AOF
  // goes, so a crash on the way leaves either the same damage or the repaired folder.
  void fall_back(const LoadError& damage) {
    const std::string snapshot = folder_.snapshot_path();
    std::optional<Candidate> best;
    if (damage.path() != snapshot && files_.exists(snapshot)) best = verify(snapshot);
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
    set_aof_aside();
  }

  static std::runtime_error with_advice(const LoadError& error) {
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

  static std::string repair_or(const LoadError& error) {
    return error.repair().empty() ? "" : error.repair() + ", or ";
  }

  RecoveredData load_snapshot() {
    return {DataSource::snapshot, loader_.load_snapshot_file(folder_.snapshot_path())};
  }

  Replayed load_aof(const AofFolder& aof, const ReplayObserver& observer = nullptr) {
    if (aof.manifest()) return {DataSource::aof_folder, loader_.load_aof_folder(aof, observer)};
    return {DataSource::single_aof, loader_.load_single_aof(folder_.single_aof_path(), observer)};
  }

  // Only a server that will append to the AOF changes it.
  RecoveredData accept(const Replayed& replayed) {
    const auto& [counts, torn_tail] = replayed.aof;
    if (torn_tail && settings_.appendonly) loader_.cut_torn_tail(*torn_tail);
    return {replayed.source, counts};
  }

  // Chooses between a snapshot and an AOF by comparing their data, when no record says which is
  // newer. After a clean shutdown both hold the same data.
  RecoveredData compare(const AofFolder& aof, Later later) {
    const std::string snapshot = folder_.snapshot_path();
    std::optional<std::uint64_t> in_snapshot;
    std::optional<StateSearch> search;
    std::string problem = "hold different data, and nothing shows which is wanted";
    try {
      load_snapshot();
      in_snapshot = data_digest(engine_, scripting_);
      // Nearly every AOF starts from an empty keyspace, so matching an empty snapshot proves
      // nothing.
      if (later == Later::unknown &&
          (in_snapshot != 0 || Precedence(folder_).is_as_old_as_base())) {
        search.emplace(engine_.keyspace(), engine_.clock().now());
      }
    } catch (const LoadError& error) {
      problem = fmt::format("cannot be compared, since {}", error.what());
    }
    loader_.discard_loaded_data();
    const Replayed replayed = load_aof(aof, [&](Args command) {
      if (search) search->before_command(command);
    });
    if (in_snapshot == data_digest(engine_, scripting_)) return accept(replayed);

    if (search && search->has_found()) {
      engine_.log(Verbosity::warning, snapshot + " holds an earlier state of the AOF's data");
      if (folder_.is_claimed()) set_aside(engine_, files_, snapshot);
      return accept(replayed);
    }
    if (!in_snapshot && settings_.recover_damaged) {
      folder_.claim();
      set_aside(engine_, files_, snapshot);
      return accept(replayed);
    }
    if (!in_snapshot || later != Later::snapshot_by_its_time) {
      throw std::runtime_error(fmt::format(
          "{0} and {1} {2}. To start from the snapshot, move {1} away; to start from the AOF, move "
          "{0} away",
          snapshot, aof.manifest() ? aof.path() : folder_.single_aof_path(), problem));
    }
    loader_.discard_loaded_data();
    const RecoveredData recovered = load_snapshot();
    if (folder_.is_claimed()) set_aof_aside();
    return recovered;
  }

  void set_aof_aside() {
    for (const std::string& path : {folder_.single_aof_path(), folder_.aof().path()}) {
      if (files_.exists(path)) set_aside(engine_, files_, path);
    }
  }

  // An empty folder beside backups may be a lost disk, and empty backups would then replace them.
  void refuse_to_ignore_backups() {
    const std::vector<std::string> found = backups();
    if (found.empty()) return;
    if (settings_.recover_damaged) {
      throw LoadError(LoadError::Kind::damaged, folder_.snapshot_path(), "it is missing");
    }
    throw std::runtime_error(fmt::format(
        "{} has no data, but there are backups, of which the newest is {}. To restore, start with "
        "`recover-damaged yes`, or copy a backup to {}; to start empty, move the backups away",
        folder_.path(), found.front(), folder_.snapshot_path()));
  }

  std::vector<std::string> backups() const {
    if (settings_.backup_dir.empty()) return {};
    return BackupFolder(files_, folder_.path_of(settings_.backup_dir)).newest_first();
  }

  std::optional<Candidate> verify(const std::string& path) {
    try {
      Candidate candidate{path};
      const auto file = files_.open(path, FileSystem::Mode::read);
      for (const auto& [name, value] : verify_snapshot(file_source(*file), engine_.types()).aux) {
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
      if (auto candidate = verify(path)) return candidate;
    }
    return std::nullopt;
  }

  Engine& engine_;
  Scripting& scripting_;
  const PersistenceSettings& settings_;
  DataFolder& folder_;
  FileSystem& files_;
  Loader loader_;
};

}  // namespace

RecoveredData recover_data(Engine& engine, Scripting& scripting, DataFolder& folder) {
  return Recovery(engine, scripting, folder).recover();
}

void set_aside(Engine& engine, FileSystem& files, const std::string& path) {
  const std::string aside = unused_aside_path(files, path);
  files.rename(path, aside);
  files.sync_folder(parent_folder(path));
  log_set_aside(engine, path, aside);
}

}  // namespace inlay::detail
