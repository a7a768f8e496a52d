#include "storage/files/file_system.hpp"

namespace inlay::detail {

std::string join_path(std::string_view folder, std::string_view name) {
  if (name.starts_with('/') || folder.empty()) return std::string(name);
  return std::string(folder).append(folder.ends_with('/') ? "" : "/").append(name);
}

std::string parent_folder(std::string_view path) {
  while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, slash == 0 ? 1 : slash));
}

std::string read_file(FileSystem& files, const std::string& path) {
  const auto file = files.open(path, FileSystem::Mode::read);
  std::string bytes(file->size(), '\0');
  bytes.resize(file->read(0, bytes));
  return bytes;
}

void make_durable_folder(FileSystem& files, const std::string& path) {
  files.make_folder(path);
  files.sync_folder(parent_folder(path));
}

}  // namespace inlay::detail
