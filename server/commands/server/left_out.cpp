#include "server/commands/server/left_out.hpp"

#include <fmt/core.h>

#include "server/core/admin_commands.hpp"
#include "server/core/modules.hpp"

namespace inlay::detail {
namespace {

void unsupported(Call& call) {
  fail(fmt::format("ERR {} is not supported by Inlay", to_upper(call.arg(0))));
}

void module_list(Call& call) { reply_modules(call.reply(), call.engine().commands()); }

constexpr std::string_view kNoModules = "Refused: no module can be loaded.";
constexpr std::string_view kNoInternals = "Refused: it works on Redis's internals.";
constexpr CommandFlags kChangesServer = kAdmin | kNoScript | kNoAsyncLoading;

// clang-format off
constexpr Command kLeftOutCommands[] = {
    {.name = "module", .arity = -2, .since = "4.0.0", .summary = "Lists the built-in modules, and refuses to load any."},
    {.name = "module|list", .run = module_list, .arity = 2, .flags = kAdmin | kNoScript, .since = "4.0.0", .summary = "Lists the built-in modules."},
    {.name = "module|load", .run = unsupported, .arity = -3, .flags = kChangesServer, .since = "4.0.0", .summary = kNoModules},
    {.name = "module|loadex", .run = unsupported, .arity = -3, .flags = kChangesServer, .since = "7.0.0", .summary = kNoModules},
    {.name = "module|unload", .run = unsupported, .arity = 3, .flags = kChangesServer, .since = "4.0.0", .summary = kNoModules},
    help_command("module|help", "5.0.0"),
    {.name = "pfdebug", .run = unsupported, .arity = 3, .flags = kWrite | kDenyOom | kAdmin, .keys = {key_at(2, kRW | kAccess)},
     .categories = kAclHyperLogLog, .since = "2.8.9", .summary = kNoInternals},
    {.name = "pfselftest", .run = unsupported, .arity = 1, .flags = kAdmin,
     .categories = kAclHyperLogLog, .since = "2.8.9", .summary = kNoInternals},
};
// clang-format on

}  // namespace

std::span<const Command> left_out_commands() { return kLeftOutCommands; }

}  // namespace inlay::detail
