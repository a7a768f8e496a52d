#include "server/features/persistence/backup_folder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "server/features/persistence/file_source.hpp"
#include "server/features/persistence/snapshot_header.hpp"
#include "storage/files/staged_file.hpp"

namespace inlay::detail {
namespace {

using Kind = BackupFolder::Kind;

// '#' stands for a digit.
std::string_view pattern_of(Kind kind) {
  return kind == Kind::hourly ? "hourly-####-##-##T##.rdb" : "daily-####-##-##.rdb";
}

bool matches(std::string_view name, std::string_view pattern) {
  return std::ranges::equal(name, pattern, [](char c, char wanted) {
    return wanted == '#' ? c >= '0' && c <= '9' : c == wanted;
  });
}

// Sorts by time, with a day's backup ahead of its hours.
std::string_view time_in(std::string_view name) { return name.substr(name.find('-')); }

}  // namespace

BackupFolder::BackupFolder(FileSystem& files, std::string path)
    : files_(files), path_(std::move(path)) {}

std::string BackupFolder::path_for(Kind kind, Hour hour) const {
  const auto midnight = std::chrono::floor<std::chrono::days>(hour);
  const std::chrono::year_month_day date(midnight);
  const std::string day = fmt::format("{:04}-{:02}-{:02}", int{date.year()}, unsigned{date.month()},
                                      unsigned{date.day()});
  return join_path(path_, kind == Kind::hourly
                              ? fmt::format("hourly-{}T{:02}.rdb", day, (hour - midnight).count())
                              : fmt::format("daily-{}.rdb", day));
}

void BackupFolder::add(Kind kind, Hour hour, File& snapshot, ValueTypes types) {
  const std::string path = path_for(kind, hour);
  StagedFile copy(files_, path);
  copy_as_backup(snapshot, copy);
  verify_snapshot(file_source(copy.file()), types);
  try {
    copy.publish();
  } catch (const FileError&) {
    // The rename may not be durable, so the file must not count as this hour's backup.
    files_.remove(path);
    throw;
  }
}

void BackupFolder::mark_pending(const std::string& daily) {
  files_.open(pending_marker(daily), FileSystem::Mode::create);
  files_.sync_folder(path_);
}

void BackupFolder::clear_pending(const std::string& daily) {
  files_.remove(pending_marker(daily));
  files_.sync_folder(path_);
}

std::vector<std::string> BackupFolder::pending() const {
  std::vector<std::string> paths = newest_first();
  std::erase_if(paths, [this](const auto& path) { return !files_.exists(pending_marker(path)); });
  return paths;
}

std::vector<std::string> BackupFolder::newest_first() const {
  if (!files_.exists(path_)) return {};
  std::vector<std::string> names = files_.list(path_);
  std::erase_if(names, [](const std::string& name) {
    return !matches(name, pattern_of(Kind::hourly)) && !matches(name, pattern_of(Kind::daily));
  });
  std::ranges::sort(names, std::greater(), time_in);
  for (std::string& name : names) name = join_path(path_, name);
  return names;
}

// By count and not by age, so that a long outage or a wrong clock cannot empty the folder.
void BackupFolder::prune(Kind kind, Hour added, std::size_t keep) {
  const std::string newest = path_for(kind, added);
  std::vector<std::string> names = files_.list(path_);
  std::ranges::reverse(names);
  const std::string leftover = StagedFile::staging_path(pattern_of(kind));
  std::size_t kept = 1;
  for (const std::string& name : names) {
    const std::string path = join_path(path_, name);
    const bool surplus = matches(name, pattern_of(kind)) && path != newest && ++kept > keep;
    if (surplus || matches(name, leftover)) files_.remove(path);
    if (surplus && files_.exists(pending_marker(path))) clear_pending(path);
  }
}

}  // namespace inlay::detail
