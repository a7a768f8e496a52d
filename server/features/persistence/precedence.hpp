#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "server/features/persistence/data_folder.hpp"

namespace inlay::detail {

// Decides whether a folder's snapshot or its AOF has the newer data, from two records. Both survive
// a copy of the folder, and Redis ignores both:
//
// - A file in the AOF's folder lists, by fingerprint, the snapshot that the AOF covers, which
//   means that the AOF is at least as new.
// - A snapshot that is saved while the AOF is off or broken names the AOF that it supersedes.
//
// Without either record, as in a folder that Redis wrote, it uses the `ctime` fields in the files,
// and their modification times where those agree with `ctime`. It holds only paths, so any thread
// may use a copy. Failures throw FileError.
class Precedence {
 public:
  enum class Later : std::uint8_t {
    aof,
    snapshot,
    snapshot_by_its_time,  // No record says that it has all of the AOF's data.
    unknown,
    copied_in,  // The snapshot is not the one that was saved beside this AOF.
  };

  // The auxiliary field of a snapshot that holds `aof_state`.
  static constexpr std::string_view kSupersedes = "inlay-supersedes-aof";

  explicit Precedence(const DataFolder& data);

  // Requires both a snapshot and an AOF. Throws LoadError for a damaged manifest.
  Later later() const;

  // Whether the snapshot is of the time at which the AOF's base was written.
  bool is_as_old_as_base() const;

  // Identifies the AOF and how far it goes. Empty if there is none, or its manifest is damaged.
  std::string aof_state() const;
  // The same, after making sure that a power loss cannot bring back an earlier manifest.
  std::string durable_aof_state() const;

  // Records that the AOF covers the folder's snapshot, if it has one, and `next`, if that is given,
  // but no other.
  void cover_snapshot(File* next = nullptr) const;
  bool is_recorded() const;

 private:
  // In the order in which they are replayed, without those that are missing.
  std::vector<std::string> aof_files() const;
  std::string record_for(File* next) const;
  bool supersedes_aof(std::string_view state) const;
  Later later_by_times() const;

  FileSystem& files_;
  AofFolder aof_;
  std::string single_aof_;
  std::string snapshot_;
  std::string record_;
};

}  // namespace inlay::detail
