#pragma once

#include <optional>
#include <span>
#include <string>

namespace inlay::detail {

// Does what these ask of inlay-server, and returns the text to print. Gives nothing for any other
// arguments. A failure throws an error that names the cause.
//
//   --backup FOLDER [--directive value ...]
//   --restore FILE FOLDER [--directive value ...]
std::optional<std::string> run_backup_command(std::span<const std::string> arguments);

}  // namespace inlay::detail
