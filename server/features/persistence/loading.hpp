#pragma once

// Reads a data folder's files into the keyspace, before any client connects.

#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>

#include "protocol/args.hpp"
#include "storage/aof/folder.hpp"
#include "storage/files/file_system.hpp"
#include "storage/rdb/loader.hpp"

namespace inlay::detail {

class Engine;
class Scripting;

// A file that cannot be loaded. `what()` names it, the cause and the offset.
class LoadError : public std::runtime_error {
 public:
  enum class Kind : std::uint8_t {
    damaged,
    unsupported,  // The file may be intact, but holds something that Inlay does not support.
  };

  LoadError(Kind kind, std::string path, const std::string& cause);
  // For an AOF that is intact up to `offset`, and so can be repaired by truncating it.
  static LoadError cuttable(const std::string& path, const std::string& cause,
                            std::uint64_t offset);

  Kind kind() const { return kind_; }
  const std::string& path() const { return path_; }
  // How to keep the part before the damage; empty if there is no way.
  const std::string& repair() const { return repair_; }

 private:
  Kind kind_;
  std::string path_;
  std::string repair_;
};

struct LoadCounts {
  std::uint64_t keys_loaded = 0;
  std::uint64_t keys_expired = 0;
};

// An unfinished write at the end of a file, which is intact up to `end`.
struct TornTail {
  std::string path;
  std::uint64_t end = 0;
};

struct LoadedAof {
  LoadCounts counts;
  std::optional<TornTail> torn_tail;
};

// Sees each command of an AOF just before it is replayed. It may be empty.
using ReplayObserver = std::function<void(Args command)>;

// Reads the folder's manifest. Throws a LoadError that names the manifest if it is damaged.
void read_aof_folder(AofFolder& folder);

// Loads keys and function libraries. A load that throws LoadError or FileError leaves part of the
// data in the keyspace. Only `cut_torn_tail` changes a file.
class Loader {
 public:
  Loader(Engine& engine, Scripting& scripting, FileSystem& files)
      : engine_(engine), scripting_(scripting), files_(files) {}

  // Skips keys that have expired.
  LoadCounts load_snapshot_file(const std::string& path);
  // Replays the files that the manifest lists.
  LoadedAof load_aof_folder(const AofFolder& folder, const ReplayObserver& observer);
  // Replays a single-file AOF, as Redis 6 and earlier write.
  LoadedAof load_single_aof(const std::string& path, const ReplayObserver& observer);
  // Truncates the AOF, and keeps the removed bytes in a file beside it.
  void cut_torn_tail(const TornTail& tail);
  // Removes all keys and libraries, so that another file can be loaded.
  void discard_loaded_data();

 private:
  LoadedSnapshot load_rdb(File& file, const std::string& path,
                          std::optional<UnixTime> drop_expired_at);
  std::uint64_t replay_file(File& file, const std::string& path, LoadCounts& counts,
                            const ReplayObserver& observer);
  void allow_torn_tail(const TornTail& tail);

  Engine& engine_;
  Scripting& scripting_;
  FileSystem& files_;
};

}  // namespace inlay::detail
