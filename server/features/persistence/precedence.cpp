#include "server/features/persistence/precedence.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "protocol/number.hpp"
#include "server/features/persistence/loading.hpp"
#include "server/features/persistence/snapshot_header.hpp"
#include "storage/files/staged_file.hpp"
#include "storage/rdb/crc64.hpp"

namespace inlay::detail {
namespace {

using namespace std::chrono_literals;
using Mode = FileSystem::Mode;
using Seconds = std::chrono::sys_seconds;

constexpr std::size_t kFingerprintedBytes = 4096;
// `ctime` has whole seconds, and some file systems keep only every second one.
constexpr auto kTimeSlack = 2s;
constexpr std::uint64_t kSlowestBytesPerSecond = 1 << 20;

// A snapshot starts with its time and ends with its checksum, so hashing both ends identifies it.
std::uint64_t fingerprint(File& file) {
  const std::uint64_t size = file.size();
  std::string block(std::min<std::uint64_t>(size, kFingerprintedBytes), '\0');
  std::uint64_t crc = size;
  for (const std::uint64_t offset : {std::uint64_t{0}, size - block.size()}) {
    file.read(offset, block);
    crc = crc64(crc, block);
  }
  return crc;
}

std::string record_line(File& snapshot) { return fmt::format("{:016x}\n", fingerprint(snapshot)); }

struct SnapshotTimes {
  std::optional<Seconds> made;  // From its `ctime` field.
  bool is_original = false;     // Whether its modification time is from then, and not from a copy.
};

SnapshotTimes times_of(FileSystem& files, const std::string& path) {
  const auto file = files.open(path, Mode::read);
  const auto ctime = parse_integer(read_aux_fields(*file)["ctime"]);
  if (!ctime) return {};
  const Seconds made{std::chrono::seconds(*ctime)};
  const Seconds written = std::chrono::floor<std::chrono::seconds>(files.modified(path));
  const std::chrono::seconds longest_save(file->size() / kSlowestBytesPerSecond);
  return {made, made <= written + kTimeSlack && made >= written - kTimeSlack - longest_save};
}

}  // namespace

Precedence::Precedence(const DataFolder& data)
    : files_(data.files()),
      aof_(data.aof()),
      single_aof_(data.single_aof_path()),
      snapshot_(data.snapshot_path()),
      record_(join_path(aof_.path(), "covers-" + snapshot_.substr(snapshot_.rfind('/') + 1))) {}

Precedence::Later Precedence::later() const {
  const auto snapshot = files_.open(snapshot_, Mode::read);
  const AuxFields fields = read_aux_fields(*snapshot);
  const auto claim = fields.find(kSupersedes);
  if (claim != fields.end() && supersedes_aof(claim->second)) return Later::snapshot;
  if (!files_.exists(record_)) return later_by_times();
  const bool is_covered =
      read_file(files_, record_).find(record_line(*snapshot)) != std::string::npos;
  return is_covered ? Later::aof : Later::copied_in;
}

bool Precedence::is_as_old_as_base() const {
  const std::vector<std::string> paths = aof_files();
  const auto base = paths.empty() ? std::nullopt : times_of(files_, paths.front()).made;
  const auto snapshot = times_of(files_, snapshot_).made;
  return base && snapshot && *snapshot <= *base + kTimeSlack;
}

// "<identity>:<size>". The identity is a hash of the files' names, and of the first file's
// fingerprint unless that file is still appended to.
std::string Precedence::aof_state() const try {
  const std::vector<std::string> paths = aof_files();
  if (paths.empty()) return {};
  std::uint64_t identity = 0;
  std::uint64_t size = 0;
  for (const std::string& path : paths) {
    const auto file = files_.open(path, Mode::read);
    identity = crc64(identity, std::string_view(path).substr(path.rfind('/') + 1));
    if (&path == &paths.front() && paths.size() > 1) identity ^= fingerprint(*file);
    size += file->size();
  }
  return fmt::format("{:016x}:{}", identity, size);
} catch (const LoadError&) {
  return {};
}

std::string Precedence::durable_aof_state() const {
  if (files_.exists(aof_.manifest_path())) files_.sync_folder(aof_.path());
  return aof_state();
}

void Precedence::cover_snapshot(File* next) const {
  // Otherwise a power loss could bring back a snapshot that is no longer listed.
  if (files_.exists(snapshot_)) files_.sync_folder(parent_folder(snapshot_));
  if (!files_.exists(aof_.path())) make_durable_folder(files_, aof_.path());
  StagedFile record(files_, record_);
  record.append(record_for(next));
  record.publish();
}

bool Precedence::is_recorded() const {
  return files_.exists(record_) && read_file(files_, record_) == record_for(nullptr);
}

std::vector<std::string> Precedence::aof_files() const {
  AofFolder aof = aof_;
  read_aof_folder(aof);
  std::vector<std::string> paths;
  if (aof.manifest()) {
    for (const Manifest::Part& part : aof.manifest()->parts()) paths.push_back(aof.path_of(part));
  } else {
    paths.push_back(single_aof_);
  }
  std::erase_if(paths, [this](const std::string& path) { return !files_.exists(path); });
  return paths;
}

std::string Precedence::record_for(File* next) const {
  std::string text = "# The snapshot that holds nothing newer than this AOF\n";
  if (files_.exists(snapshot_)) text += record_line(*files_.open(snapshot_, Mode::read));
  return next == nullptr ? text : text + record_line(*next);
}

// The AOF may have lost a tail that was never synced, but must not have grown.
bool Precedence::supersedes_aof(std::string_view state) const {
  const std::string now = aof_state();
  const std::size_t size_at = now.find(':') + 1;
  return !now.empty() && state.starts_with(now.substr(0, size_at)) &&
         parse_integer(now.substr(size_at)) <= parse_integer(state.substr(size_at));
}

Precedence::Later Precedence::later_by_times() const {
  const std::vector<std::string> paths = aof_files();
  const SnapshotTimes snapshot = times_of(files_, snapshot_);
  if (paths.empty() || !snapshot.made) return Later::unknown;
  const SnapshotTimes base = times_of(files_, paths.front());
  // A snapshot that was copied in beside files that were not is meant to be restored.
  if (base.is_original && !snapshot.is_original) return Later::copied_in;
  if (base.made > snapshot.made) return Later::aof;
  if (!snapshot.is_original || (base.made && !base.is_original)) return Later::unknown;

  const auto last_write = files_.modified(paths.back());
  if (last_write > files_.modified(snapshot_)) return Later::aof;
  return last_write + kTimeSlack < *snapshot.made ? Later::snapshot_by_its_time : Later::unknown;
}

}  // namespace inlay::detail
