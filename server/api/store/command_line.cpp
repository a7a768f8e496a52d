#include "server/api/store/command_line.hpp"

#include <algorithm>
#include <filesystem>
#include <vector>

#include "inlay/store.hpp"
#include "protocol/split_args.hpp"
#include "server/api/percent_encoding.hpp"
#include "server/api/store/backup.hpp"
#include "server/api/store/store_url.hpp"

namespace inlay::detail {
namespace {

bool is_flag(const std::string& argument) { return argument.starts_with("--"); }

// Checks that so many paths come first, and returns the directives that follow them.
std::vector<std::string> directives_after(std::span<const std::string> arguments, std::size_t paths,
                                          const char* usage) {
  const auto flags = std::ranges::find_if(arguments, is_flag);
  if (static_cast<std::size_t>(flags - arguments.begin()) != paths) throw UsageError(usage);
  std::vector<std::string> lines;
  for (const std::string& argument : arguments.subspan(paths)) {
    if (is_flag(argument)) {
      lines.push_back(quote_arg(argument.substr(2)));
    } else {
      lines.back() += " " + quote_arg(argument);
    }
  }
  return lines;
}

// The folder may be given as the program gives it to `inlay::open`.
std::string folder_named(const std::string& argument) {
  if (argument.starts_with("file:")) return StoreUrl::parse(argument).folder;
  return StoreUrl::parse("file:" + std::string(argument.starts_with("/") ? "//" : "") +
                         percent_encoded(argument))
      .folder;
}

Store open_folder(const std::string& folder, std::vector<std::string> directives) {
  return open("file://" + percent_encoded(folder), {.directives = std::move(directives)});
}

std::string run_backup(std::span<const std::string> arguments) {
  auto directives =
      directives_after(arguments, 1, "usage: --backup FOLDER [--directive value ...]");
  const std::string folder = folder_named(arguments[0]);
  if (!std::filesystem::is_directory(folder) || std::filesystem::is_empty(folder)) {
    throw UsageError("there is no data to back up in " + folder);
  }
  const Store store = open_folder(folder, std::move(directives));
  const std::string path = store.backup();
  store.close();
  return path + "\n";
}

std::string run_restore(std::span<const std::string> arguments) {
  auto directives =
      directives_after(arguments, 2, "usage: --restore FILE FOLDER [--directive value ...]");
  const std::string& backup = arguments[0];
  const std::string folder = folder_named(arguments[1]);
  if (!restore_closed(folder, backup, directives)) {
    const Store store = open_folder(folder, std::move(directives));
    store.restore(backup);
    store.close();
  }
  return "Restored " + folder + " from " + backup + "\n";
}

}  // namespace

std::optional<std::string> run_backup_command(std::span<const std::string> arguments) {
  if (arguments.empty()) return std::nullopt;
  if (arguments[0] == "--backup") return run_backup(arguments.subspan(1));
  if (arguments[0] == "--restore") return run_restore(arguments.subspan(1));
  return std::nullopt;
}

}  // namespace inlay::detail
