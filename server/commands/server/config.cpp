// CONFIG. What each directive means is in its row.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "server/commands/server/commands.hpp"
#include "server/config/config_rewrite.hpp"
#include "server/core/admin_commands.hpp"
#include "server/core/event_loop.hpp"
#include "server/core/glob.hpp"
#include "server/core/registry.hpp"

namespace inlay::detail {
namespace {

const DirectiveTable& table_of(const Call& call) { return call.engine().registry().directives; }

void config_get(Call& call) {
  // By the name in lower case: the name to show, and its directive.
  std::map<std::string, std::pair<std::string_view, const Directive*>> found;
  for (const std::string_view pattern : call.args_from(2)) {
    const auto consider = [&](const Directive& directive) {
      if (!directive.is_shown() || (directive.is_unlisted && pattern == "*")) return;
      for (const std::string_view name : {directive.name, directive.alias}) {
        if (name.empty() || !glob_matches(pattern, name, LetterCase::ignore)) continue;
        found.try_emplace(std::string(name), is_keyword(pattern, name) ? pattern : name,
                          &directive);
      }
    };
    const Directive* named = table_of(call).find(pattern);
    named != nullptr ? consider(*named) : table_of(call).for_each(consider);
  }
  call.reply().map(found.size());
  for (const auto& [key, match] : found) {
    call.reply().bulk(match.first);
    call.reply().bulk(match.second->get(call.config()));
  }
}

[[noreturn]] void fail_setting(std::string_view name, std::string_view cause) {
  fail(fmt::format("ERR CONFIG SET failed (possibly related to argument '{}') - {}", name, cause));
}

struct Setting {
  const Directive* directive;
  std::string name;  // Its name or its alias, whichever was used.
  std::string value;
};

std::vector<Setting> read_settings(const Call& call) {
  if (call.arg_count() % 2 != 0) fail(kErrSyntax);
  std::vector<Setting> settings;
  for (Args rest = call.args_from(2); !rest.empty(); rest = rest.subspan(2)) {
    const Directive* directive = table_of(call).find(rest[0]);
    if (directive == nullptr || !directive->is_shown()) {
      fail(fmt::format("ERR Unknown option or number of arguments for CONFIG SET - '{}'", rest[0]));
    }
    if (directive->change == Change::never) fail_setting(rest[0], "can't set immutable config");
    if (directive->change == Change::if_unprotected &&
        !is_from(call, call.config().enable_protected_configs)) {
      fail_setting(rest[0], "can't set protected config");
    }
    std::string name = to_lower(rest[0]);
    if (std::ranges::count(settings, name, &Setting::name) > 0) {
      fail_setting(rest[0], "duplicate parameter");
    }
    settings.push_back({directive, std::move(name), std::string(rest[1])});
  }
  return settings;
}

void config_set(Call& call) {
  const std::vector<Setting> settings = read_settings(call);
  Engine& engine = call.engine();
  Config config = engine.config();
  for (const auto& [directive, name, value] : settings) {
    try {
      directive->set(config, std::array{value});
    } catch (const ConfigError& error) {
      fail_setting(name, error.what());
    }
  }
  const bool moves_port = config.port != engine.config().port;
  if (moves_port) config.listen = config.port != 0;
  try {
    engine.reconfigure(std::move(config));
  } catch (const ListenError& error) {
    engine.log(Verbosity::warning, error.what());
    if (!moves_port) fail_setting("bind", "Failed to bind to specified addresses.");
    fail_setting("port", "Unable to listen on this port. Check server logs.");
  } catch (const std::exception& error) {
    fail_setting(settings.front().name, error.what());
  }
  call.reply().ok();
}

void config_resetstat(Call& call) {
  call.engine().reset_stats();
  call.reply().ok();
}

void config_rewrite(Call& call) {
  if (call.config().config_file.empty()) fail("ERR The server is running without a config file");
  try {
    for (const auto& feature : call.engine().features()) feature->update_config();
    rewrite_config_file(table_of(call), call.config());
  } catch (const std::exception& error) {
    fail(fmt::format("ERR Rewriting config file: {}", error.what()));
  }
  call.reply().ok();
}

// clang-format off
constexpr Command kConfigCommands[] = {
    {.name = "config", .arity = -2,
     .since = "2.0.0", .summary = "Reads and changes the server's settings."},
    {.name = "config|get", .run = config_get, .arity = -3, .flags = kServerAdmin,
     .since = "2.0.0", .syntax = "parameter [parameter ...]",
     .summary = "Returns the settings whose names match one of the patterns."},
    {.name = "config|set", .run = config_set, .arity = -4, .flags = kServerAdmin, .tips = kTipsForAllNodes,
     .since = "2.0.0", .syntax = "parameter value [parameter value ...]",
     .summary = "Changes settings: all of them, or none.",
     .differs = "Some of Redis's settings have no effect, and a few are refused: see configuration.md."},
    {.name = "config|resetstat", .run = config_resetstat, .arity = 2, .flags = kServerAdmin, .tips = kTipsForAllNodes,
     .since = "2.0.0", .summary = "Sets the counters of INFO back to zero."},
    {.name = "config|rewrite", .run = config_rewrite, .arity = 2, .flags = kServerAdmin, .tips = kTipsForAllNodes,
     .since = "2.8.0", .summary = "Writes the current settings into the configuration file."},
    help_command("config|help", "5.0.0"),
};
// clang-format on

}  // namespace

void add_config_commands(CommandTable& table) { table.add(Group::server, kConfigCommands); }

}  // namespace inlay::detail
