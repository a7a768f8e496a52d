#include "storage/aof/folder.hpp"

#include <algorithm>
#include <exception>
#include <set>
#include <utility>

#include "protocol/number.hpp"
#include "storage/aof/damage.hpp"
#include "storage/files/staged_file.hpp"

namespace inlay::detail {
namespace {

constexpr std::string_view kBaseEnding = ".base.rdb";
constexpr std::string_view kCommandBaseEnding = ".base.aof";
constexpr std::string_view kIncrementEnding = ".incr.aof";
constexpr std::size_t kMaxSequenceDigits = 18;

}  // namespace

AofFolder::AofFolder(FileSystem& files, std::string path, std::string stem)
    : files_(files), path_(std::move(path)), stem_(std::move(stem)) {}

void AofFolder::read() {
  if (!files_.exists(path_)) return;
  std::int64_t highest = 0;
  for (const std::string& name : files_.list(path_)) {
    highest = std::max(highest, sequence_in(name).value_or(0));
  }
  if (files_.exists(manifest_path())) {
    manifest_ = Manifest::parse(read_file(files_, manifest_path()));
    for (const auto& part : manifest_->parts()) highest = std::max(highest, part.sequence);
  } else if (highest > 0 && !files_.exists(first_attempt_marker())) {
    throw AofDamage(0, "it is missing, but the folder holds the files of a log");
  }
  last_sequence_ = std::max(last_sequence_, highest);
}

Manifest AofFolder::begin_generation() {
  if (manifest_ && !files_.exists(manifest_path())) manifest_.reset();
  if (!manifest_) {
    // The marker tells the leftovers of a crash from a log that has lost its manifest.
    make_durable_folder(files_, path_);
    files_.open(first_attempt_marker(), FileSystem::Mode::create);
    files_.sync_folder(path_);
  }
  const std::int64_t sequence = ++last_sequence_;
  const auto part = [&](std::string_view ending) {
    return Manifest::Part{(stem_ + '.' + std::to_string(sequence)).append(ending), sequence};
  };
  return {.base = part(kBaseEnding), .increments = {part(kIncrementEnding)}};
}

std::unique_ptr<File> AofFolder::create(const Manifest::Part& part) {
  auto file = files_.open(path_of(part), FileSystem::Mode::create);
  files_.sync_folder(path_);
  return file;
}

void AofFolder::list(const Manifest::Part& increment) {
  Manifest next = manifest_.value_or(Manifest());
  next.increments.push_back(increment);
  publish(next);
}

void AofFolder::replace(const Manifest& next) {
  std::set<std::string> unwanted;
  for (const auto& part : manifest_.value_or(Manifest()).parts()) unwanted.insert(part.name);
  for (const std::string& name : files_.list(path_)) {
    if (sequence_in(name)) unwanted.insert(name);
  }
  for (const auto& part : next.parts()) unwanted.erase(part.name);

  publish(next);
  try {
    files_.remove(first_attempt_marker());
    for (const std::string& name : unwanted) files_.remove(join_path(path_, name));
  } catch (const std::exception&) {
    // The new log stands. The next rewrite deletes what is left.
  }
}

void AofFolder::discard(const Manifest::Part& increment) noexcept {
  if (increment.sequence <= last_sequence_offered_) return;
  try {
    files_.remove(path_of(increment));
  } catch (const std::exception&) {
    // The next rewrite deletes it.
  }
}

std::optional<std::int64_t> AofFolder::sequence_in(std::string_view name) const {
  if (!name.starts_with(stem_ + '.')) return std::nullopt;
  name.remove_prefix(stem_.size() + 1);
  const std::size_t digits = name.find('.');
  if (digits > kMaxSequenceDigits) return std::nullopt;
  const std::string_view ending = name.substr(digits);
  const bool ours = ending == kBaseEnding || ending == kCommandBaseEnding ||
                    ending == kIncrementEnding || ending == StagedFile::staging_path(kBaseEnding);
  return ours ? parse_integer(name.substr(0, digits)) : std::nullopt;
}

void AofFolder::publish(const Manifest& next) {
  StagedFile staged(files_, manifest_path());
  staged.append(next.text());
  last_sequence_offered_ = last_sequence_;
  staged.publish();
  manifest_ = next;
}

}  // namespace inlay::detail
