#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "storage/aof/manifest.hpp"
#include "storage/files/file_system.hpp"

namespace inlay::detail {

// The folder that holds an AOF. Whenever a crash or a failure comes, the manifest on disk lists
// files that are all there: a file is durable before it is listed, no name is used twice, and a
// file is deleted only after a manifest without it is durable. One thread at a time may use it.
// Failures throw FileError.
class AofFolder {
 public:
  // Touches nothing. `stem` is `appendfilename`.
  AofFolder(FileSystem& files, std::string path, std::string stem);

  // Reads what the folder holds, if it exists. Throws AofDamage for a manifest that is malformed,
  // or missing beside the files of a log.
  void read();
  const std::optional<Manifest>& manifest() const { return manifest_; }

  const std::string& path() const { return path_; }
  std::string path_of(const Manifest::Part& part) const { return join_path(path_, part.name); }
  std::string manifest_path() const { return join_path(path_, stem_ + ".manifest"); }

  // Makes the folder ready for new files, and returns fresh names for a base and one increment.
  Manifest begin_generation();
  // Makes an empty file that survives a power loss.
  std::unique_ptr<File> create(const Manifest::Part& part);
  // Adds an increment to the end of the log.
  void list(const Manifest::Part& increment);
  // Makes `next` the log, and deletes the files that it replaces.
  void replace(const Manifest& next);
  // Deletes an increment that was never used, unless a manifest may list it.
  void discard(const Manifest::Part& increment) noexcept;

 private:
  std::string first_attempt_marker() const { return join_path(path_, stem_ + ".unfinished"); }
  // The number in the name of a base or an increment; nothing for anyone else's file.
  std::optional<std::int64_t> sequence_in(std::string_view name) const;
  void publish(const Manifest& next);

  FileSystem& files_;
  std::string path_;
  std::string stem_;
  std::optional<Manifest> manifest_;
  std::int64_t last_sequence_ = 0;
  std::int64_t last_sequence_offered_ = 0;  // To a manifest, whether or not that got to the disk.
};

}  // namespace inlay::detail
