#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "storage/files/file_system.hpp"

namespace inlay::detail {

// A file that is written under a temporary name and takes its real one whole or not at all. Left
// unpublished, it is removed. Used by one thread at a time; failures throw FileError.
class StagedFile {
 public:
  StagedFile(FileSystem& files, std::string path);
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile();

  // Where a file is staged. The name is fixed, so that crashes cannot pile up leftovers.
  static std::string staging_path(std::string_view path);

  void append(std::string_view bytes);
  void append_all_of(File& source, std::uint64_t start = 0);
  File& file() { return *file_; }
  std::uint64_t size() const { return size_; }

  // Syncs the file, renames it, and syncs its folder.
  void publish();

 private:
  FileSystem& files_;
  std::string path_;
  std::string staging_path_;
  std::unique_ptr<File> file_;
  std::uint64_t size_ = 0;
  std::uint64_t written_back_ = 0;
  bool renamed_ = false;
};

}  // namespace inlay::detail
