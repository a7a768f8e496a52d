#pragma once

// Paths, and whole files and folders, on any FileSystem.

#include <string>
#include <string_view>

#include "platform/file_system.hpp"

namespace inlay::detail {

// `name` inside `folder`, or `name` itself when that is absolute.
std::string join_path(std::string_view folder, std::string_view name);
std::string parent_folder(std::string_view path);

std::string read_file(FileSystem& files, const std::string& path);

// Makes a folder, unless it exists, and sees that it survives a power loss.
void make_durable_folder(FileSystem& files, const std::string& path);

}  // namespace inlay::detail
