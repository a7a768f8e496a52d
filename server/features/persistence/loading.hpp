#pragma once

// Reads a data folder's files into the keyspace. Used under the command lock, before any client.

#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>

#include "protocol/args.hpp"
#include "storage/aof/folder.hpp"
#include "storage/files/file_system.hpp"

namespace inlay::detail {

class Engine;
class Scripting;

// A file that cannot be loaded. `what()` names it, the cause and the offset.
class LoadError : public std::runtime_error {
 public:
  enum class Kind : std::uint8_t {
    damaged,
    unsupported,  // It may well be sound, but holds something that this server cannot.
  };

  LoadError(Kind kind, std::string path, const std::string& cause);
  // For damage in a file of commands that is whole up to `offset`.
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

// An unfinished write at the end of a file, which is whole up to `end`.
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

// These throw LoadError or FileError, and then leave a part of the data in the keyspace.

// Leaves out what has expired.
LoadCounts load_snapshot_file(Engine& engine, Scripting& scripting, FileSystem& files,
                              const std::string& path);
// Reads the folder's manifest, naming it in any error.
void read_aof_folder(AofFolder& folder);
// Replays the files that the manifest lists, without changing them.
LoadedAof load_aof_folder(Engine& engine, Scripting& scripting, FileSystem& files,
                          const AofFolder& folder, const ReplayObserver& observer);
// Cuts it off, and keeps it in a file beside the log.
void cut_torn_tail(Engine& engine, FileSystem& files, const TornTail& tail);
// Replays an AOF of Redis 6 or before, without changing it.
LoadCounts load_single_aof(Engine& engine, Scripting& scripting, FileSystem& files,
                           const std::string& path, const ReplayObserver& observer);

// Empties the server after a load that failed.
void discard_loaded_data(Engine& engine, Scripting& scripting);

}  // namespace inlay::detail
