#include "storage/files/staged_file.hpp"

#include <exception>
#include <utility>

namespace inlay::detail {
namespace {

// Large files go to the disk as they grow, so that the final sync has little left to do.
constexpr std::uint64_t kWritebackStep = 4 << 20;
constexpr std::size_t kCopyStep = 64 << 10;

}  // namespace

StagedFile::StagedFile(FileSystem& files, std::string path)
    : files_(files),
      path_(std::move(path)),
      staging_path_(staging_path(path_)),
      file_(files.open(staging_path_, FileSystem::Mode::create)) {}

StagedFile::~StagedFile() {
  if (renamed_) return;
  try {
    files_.remove(staging_path_);
  } catch (const std::exception&) {
    // The next attempt reuses the name.
  }
}

std::string StagedFile::staging_path(std::string_view path) {
  return std::string(path).append(".partial");
}

void StagedFile::append(std::string_view bytes) {
  file_->write(size_, bytes);
  size_ += bytes.size();
  if (size_ - written_back_ < kWritebackStep) return;
  file_->start_writeback(written_back_, size_ - written_back_);
  written_back_ = size_;
}

void StagedFile::append_all_of(File& source, std::uint64_t start) {
  std::string block(kCopyStep, '\0');
  while (const std::size_t count = source.read(start, block)) {
    append({block.data(), count});
    start += count;
  }
}

void StagedFile::publish() {
  file_->sync();
  files_.rename(staging_path_, path_);
  renamed_ = true;
  files_.sync_folder(parent_folder(path_));
}

}  // namespace inlay::detail
