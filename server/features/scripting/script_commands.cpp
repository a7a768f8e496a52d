// EVAL and SCRIPT.

#include "server/features/scripting/script_commands.hpp"

#include "server/core/admin_commands.hpp"
#include "server/core/command_table.hpp"
#include "server/features/scripting/script_cache.hpp"
#include "server/features/scripting/script_runner.hpp"
#include "server/features/scripting/scripting.hpp"

namespace inlay::detail {
namespace {

constexpr std::string_view kErrNoScript = "NOSCRIPT No matching script. Please use EVAL.";

void run(Call& call, ScriptCache& cache, const Script& script, std::size_t key_count) {
  call.feature<Scripting>().runner().run(call,
                                         {lua::Dialect::scripts, cache.interpreter(),
                                          script.function, script.sha1.view(), script.flags},
                                         key_count);
}

void eval(Call& call) {
  feed_monitors(call);
  const std::size_t key_count = to_script_key_count(call, kErrNotInteger);
  ScriptCache& cache = call.feature<Scripting>().scripts();
  run(call, cache, cache.add(call.arg(1), false), key_count);
}

void evalsha(Call& call) {
  feed_monitors(call);
  if (call.arg(1).size() != sizeof(Sha1::digits)) return call.reply_error(kErrNoScript);
  const std::size_t key_count = to_script_key_count(call, kErrNotInteger);
  ScriptCache* cache = call.feature<Scripting>().existing_scripts();
  const Script* script = cache != nullptr ? cache->use(call.arg(1)) : nullptr;
  if (script == nullptr) return call.reply_error(kErrNoScript);
  run(call, *cache, *script, key_count);
}

void script_load(Call& call) {
  call.reply().bulk(call.feature<Scripting>().scripts().add(call.arg(2), true).sha1.view());
}

void script_exists(Call& call) {
  const ScriptCache* cache = call.feature<Scripting>().existing_scripts();
  call.reply().array(call.args_from(2).size());
  for (const std::string_view sha1 : call.args_from(2)) {
    call.reply().integer(cache != nullptr && cache->peek(sha1) != nullptr ? 1 : 0);
  }
}

void script_flush(Call& call) {
  if (!is_flush_mode(call.args_from(2))) fail("ERR SCRIPT FLUSH only support SYNC|ASYNC option");
  call.feature<Scripting>().flush_scripts();
  call.reply().ok();
}

void script_kill(Call& call) {
  call.feature<Scripting>().runner().kill(lua::Dialect::scripts);
  call.reply().ok();
}

void script_debug(Call& call) {
  const std::string_view mode = call.arg(2);
  if (is_keyword(mode, "YES") || is_keyword(mode, "SYNC")) {
    fail("ERR The Lua debugger is not supported");
  }
  if (!is_keyword(mode, "NO")) fail("ERR Use SCRIPT DEBUG YES/SYNC/NO");
  call.reply().ok();
}

constexpr std::string_view kEvalSyntax = "script numkeys [key [key ...]] [arg [arg ...]]";
constexpr std::string_view kShaSyntax = "sha1 numkeys [key [key ...]] [arg [arg ...]]";

// clang-format off
constexpr Command kScriptCommands[] = {
    {.name = "eval", .run = with_script_errors<eval>, .arity = -3, .flags = kRunsScript | kMayReplicate,
     .keys = {kScriptKeys}, .find_flags = script_flags, .since = "2.6.0", .syntax = kEvalSyntax,
     .summary = "Runs a Lua script as one command.",
     .differs = "Memory and nesting are limited, and cjson's settings last for one run."},
    {.name = "evalsha", .run = evalsha, .arity = -3, .flags = kRunsScript | kMayReplicate,
     .keys = {kScriptKeys}, .find_flags = script_flags, .since = "2.6.0", .syntax = kShaSyntax,
     .summary = "Runs a cached script, named by its SHA-1."},
    {.name = "eval_ro", .run = with_script_errors<eval>, .arity = -3, .flags = kRunsScript | kReadOnly,
     .keys = {kReadOnlyScriptKeys}, .find_flags = script_flags, .since = "7.0.0", .syntax = kEvalSyntax,
     .summary = "Runs a Lua script that may not write."},
    {.name = "evalsha_ro", .run = evalsha, .arity = -3, .flags = kRunsScript | kReadOnly,
     .keys = {kReadOnlyScriptKeys}, .find_flags = script_flags, .since = "7.0.0", .syntax = kShaSyntax,
     .summary = "Runs a cached script that may not write."},

    {.name = "script", .arity = -2, .since = "2.6.0", .summary = "Manages the script cache."},
    {.name = "script|debug", .run = script_debug, .arity = 3, .flags = kNoScript,
     .since = "3.2.0", .syntax = "YES | SYNC | NO", .summary = "Turns the Lua debugger off.",
     .differs = "There is no debugger, so YES and SYNC are refused."},
    {.name = "script|exists", .run = script_exists, .arity = -3, .flags = kNoScript,
     .tips = "request_policy:all_shards response_policy:agg_logical_and",
     .since = "2.6.0", .syntax = "sha1 [sha1 ...]", .summary = "Tells which of the scripts are cached."},
    {.name = "script|flush", .run = script_flush, .arity = -2, .flags = kNoScript, .tips = kTipsForAllNodes,
     .since = "2.6.0", .syntax = "[ASYNC | SYNC]", .summary = "Empties the script cache.",
     .differs = kFlushDiffers},
    {.name = "script|kill", .run = script_kill, .arity = 2, .flags = kNoScript | kAllowBusy, .tips = kKillTips,
     .since = "2.6.0", .summary = "Stops the running script, unless it has written."},
    {.name = "script|load", .run = with_script_errors<script_load>, .arity = 3, .flags = kNoScript | kStale,
     .tips = kTipsForAllNodes, .since = "2.6.0", .syntax = "script",
     .summary = "Caches a script until the next flush, and returns its SHA-1."},
    help_command("script|help", "5.0.0"),
};
// clang-format on

}  // namespace

void feed_monitors(Call& call) {
  call.engine().features().notify(Hook::after_command, [&](Feature& f) { f.nesting_begins(call); });
}

std::size_t to_script_key_count(const Call& call, std::string_view not_a_number) {
  const std::int64_t count = to_integer(call.arg(2), not_a_number);
  if (count < 0) fail("ERR Number of keys can't be negative");
  if (static_cast<std::size_t>(count) > call.args_from(3).size()) {
    fail("ERR Number of keys can't be greater than number of args");
  }
  return static_cast<std::size_t>(count);
}

bool is_flush_mode(Args args) {
  return args.empty() ||
         (args.size() == 1 && (is_keyword(args[0], "SYNC") || is_keyword(args[0], "ASYNC")));
}

void add_script_commands(CommandTable& table) { table.add(Group::scripting, kScriptCommands); }

}  // namespace inlay::detail
