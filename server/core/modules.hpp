#pragma once

// Redis 8 has some of its commands in modules, and clients look there for them. Here a module is
// only a name for a group of commands.

#include <optional>
#include <string_view>
#include <vector>

#include "protocol/reply_writer.hpp"
#include "server/core/command_table.hpp"

namespace inlay::detail {

// As Redis numbers its own modules: 8.8.0.
constexpr int kModuleVersion = 80800;

// Empty for a group that is no module.
std::string_view module_name(Group group);
// The modules whose commands the table has.
std::vector<std::string_view> modules_of(const CommandTable& table);
// As MODULE LIST and HELLO give them.
void reply_modules(ReplyWriter& reply, const CommandTable& table);

// For a command that Redis 8 has and Inlay lacks: what it is a command of.
std::optional<std::string_view> missing_module(std::string_view command);

}  // namespace inlay::detail
