// FCALL and FUNCTION.

#include <algorithm>

#include "server/core/admin_commands.hpp"
#include "server/core/command_table.hpp"
#include "server/core/glob.hpp"
#include "server/features/scripting/function_registry.hpp"
#include "server/features/scripting/script_commands.hpp"
#include "server/features/scripting/script_runner.hpp"
#include "server/features/scripting/scripting.hpp"
#include "storage/rdb/payload.hpp"

namespace inlay::detail {
namespace {

constexpr std::string_view kEngineName = "LUA";

Scripting& scripting(const Call& call) { return call.feature<Scripting>(); }

void mark_dirty(const Call& call) { call.engine().add_dirty(1); }

Millis load_timeout(const Call& call) {
  return call.origin() == Origin::replay ? kStoredLibraryTimeout : kNewLibraryTimeout;
}

void fcall(Call& call) {
  feed_monitors(call);
  FunctionRegistry* registry = scripting(call).existing_functions();
  const lua::Registration* found = registry != nullptr ? registry->find(call.arg(1)) : nullptr;
  if (found == nullptr) fail("ERR Function not found");
  scripting(call).runner().run(call,
                               {lua::Dialect::functions, registry->interpreter(), found->function,
                                found->name, found->flags},
                               to_script_key_count(call, "ERR Bad number of keys provided"));
}

void function_load(Call& call) {
  bool replace = false;
  for (const std::string_view option : call.args().subspan(2, call.arg_count() - 3)) {
    if (!is_keyword(option, "REPLACE")) fail("ERR Unknown option given: " + std::string(option));
    replace = true;
  }
  const std::string name =
      scripting(call).functions().load(call.args().back(), replace, load_timeout(call));
  mark_dirty(call);
  call.reply().bulk(name);
}

void function_delete(Call& call) {
  FunctionRegistry* registry = scripting(call).existing_functions();
  if (registry == nullptr || !registry->erase(call.arg(2))) fail("ERR Library not found");
  mark_dirty(call);
  call.reply().ok();
}

void function_flush(Call& call) {
  if (call.arg_count() > 3) fail(call.subcommand_syntax_error());
  if (!is_flush_mode(call.args_from(2))) fail("ERR FUNCTION FLUSH only supports SYNC|ASYNC option");
  scripting(call).flush_functions();
  mark_dirty(call);
  call.reply().ok();
}

void function_dump(Call& call) {
  call.reply().bulk(dump_functions(scripting(call).library_sources()));
}

LibraryPolicy to_policy(std::string_view arg) {
  if (is_keyword(arg, "APPEND")) return LibraryPolicy::append;
  if (is_keyword(arg, "REPLACE")) return LibraryPolicy::replace;
  if (is_keyword(arg, "FLUSH")) return LibraryPolicy::flush;
  fail("ERR Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.");
}

void function_restore(Call& call) {
  if (call.arg_count() > 4) fail(call.subcommand_syntax_error());
  const LibraryPolicy policy =
      call.arg_count() > 3 ? to_policy(call.arg(3)) : LibraryPolicy::append;
  const std::optional<PayloadBody> body = open_payload(call.arg(2));
  if (!body) fail("ERR DUMP payload version or checksum are wrong");
  try {
    scripting(call).functions().restore(restore_functions(*body), policy, load_timeout(call));
  } catch (const RdbError& error) {
    fail(std::string("ERR ") + error.what());
  }
  mark_dirty(call);
  call.reply().ok();
}

void describe_function(ReplyWriter& reply, const lua::Registration& function) {
  reply.map(3);
  reply_field(reply, "name", function.name);
  reply.bulk("description");
  reply.bulk_or_null(function.description);
  reply.bulk("flags");
  const std::vector<std::string_view> flags = function.flags.names();
  reply.set(flags.size());
  for (const std::string_view flag : flags) reply.status(flag);
}

void describe_library(ReplyWriter& reply, std::string_view name, const Library& library,
                      bool with_code) {
  reply.map(with_code ? 4 : 3);
  reply_field(reply, "library_name", name);
  reply_field(reply, "engine", kEngineName);
  reply.bulk("functions");
  reply.array(library.functions.size());
  for (const lua::Registration& function : library.functions) describe_function(reply, function);
  if (with_code) reply_field(reply, "library_code", library.source);
}

void function_list(Call& call) {
  bool with_code = false;
  std::optional<std::string_view> pattern;
  for (ArgReader options(call.args_from(2)); options;) {
    if (!with_code && options.accept("WITHCODE")) {
      with_code = true;
    } else if (!pattern && options.accept("LIBRARYNAME")) {
      if (!options) fail("ERR library name argument was not given");
      pattern = options.next();
    } else {
      fail("ERR Unknown argument " + std::string(options.next()));
    }
  }

  const FunctionRegistry* registry = scripting(call).existing_functions();
  if (registry == nullptr) return call.reply().array(0);
  const auto wanted = [&](const auto& library) {
    return !pattern || glob_matches(*pattern, library.first, LetterCase::ignore);
  };
  call.reply().array(
      static_cast<std::size_t>(std::ranges::count_if(registry->libraries(), wanted)));
  for (const auto& library : registry->libraries()) {
    if (wanted(library)) describe_library(call.reply(), library.first, library.second, with_code);
  }
}

void function_stats(Call& call) {
  const std::optional<ScriptRunner::Status> running = scripting(call).runner().running_function();
  ReplyWriter& reply = call.reply();
  reply.map(2);
  reply.bulk("running_script");
  if (running) {
    reply.map(3);
    reply_field(reply, "name", running->name);
    reply.bulk("command");
    reply.bulks(running->command);
    reply_field(reply, "duration_ms", running->duration.count());
  } else {
    reply.null();
  }

  const ScriptingStats stats = scripting(call).stats();
  reply.bulk("engines");
  reply.map(1);
  reply.bulk(kEngineName);
  reply.map(2);
  reply.bulk("libraries_count");
  reply.count(stats.libraries);
  reply.bulk("functions_count");
  reply.count(stats.functions);
}

void function_kill(Call& call) {
  scripting(call).runner().kill(lua::Dialect::functions);
  call.reply().ok();
}

constexpr std::string_view kAllShards = "request_policy:all_shards response_policy:all_succeeded";
constexpr std::string_view kCallSyntax = "function numkeys [key [key ...]] [arg [arg ...]]";

// clang-format off
constexpr Command kFunctionCommands[] = {
    {.name = "fcall", .run = fcall, .arity = -3, .flags = kRunsScript | kMayReplicate,
     .keys = {kScriptKeys}, .find_flags = script_flags, .since = "7.0.0", .syntax = kCallSyntax,
     .summary = "Runs a library's function as one command."},
    {.name = "fcall_ro", .run = fcall, .arity = -3, .flags = kRunsScript | kReadOnly,
     .keys = {kReadOnlyScriptKeys}, .find_flags = script_flags, .since = "7.0.0", .syntax = kCallSyntax,
     .summary = "Runs a function that has the no-writes flag."},

    {.name = "function", .arity = -2, .since = "7.0.0", .summary = "Manages the function libraries."},
    {.name = "function|delete", .run = function_delete, .arity = 3, .flags = kWrite | kNoScript,
     .tips = kAllShards, .since = "7.0.0", .syntax = "library-name",
     .summary = "Removes a library with all its functions."},
    {.name = "function|dump", .run = function_dump, .arity = 2, .flags = kNoScript,
     .since = "7.0.0", .summary = "Returns all libraries as a payload for FUNCTION RESTORE."},
    {.name = "function|flush", .run = function_flush, .arity = -2, .flags = kWrite | kNoScript,
     .tips = kAllShards, .since = "7.0.0", .syntax = "[ASYNC | SYNC]", .summary = "Removes all libraries.",
     .differs = kFlushDiffers},
    {.name = "function|kill", .run = function_kill, .arity = 2, .flags = kNoScript | kAllowBusy,
     .tips = kKillTips, .since = "7.0.0", .summary = "Stops the running function, unless it has written."},
    {.name = "function|list", .run = function_list, .arity = -2, .flags = kNoScript,
     .tips = kTipOrderVaries, .since = "7.0.0",
     .syntax = "[LIBRARYNAME library-name-pattern] [WITHCODE]",
     .summary = "Describes the libraries and their functions."},
    {.name = "function|load", .run = with_script_errors<function_load>, .arity = -3,
     .flags = kWrite | kDenyOom | kNoScript, .tips = kAllShards,
     .since = "7.0.0", .syntax = "[REPLACE] function-code", .summary = "Adds a library, and returns its name."},
    {.name = "function|restore", .run = with_script_errors<function_restore>, .arity = -3,
     .flags = kWrite | kDenyOom | kNoScript, .tips = kAllShards,
     .since = "7.0.0", .syntax = "serialized-value [FLUSH | APPEND | REPLACE]",
     .summary = "Adds the libraries of a payload from FUNCTION DUMP.",
     .differs = "A damaged payload with a right checksum gets other error texts."},
    {.name = "function|stats", .run = function_stats, .arity = 2, .flags = kNoScript | kAllowBusy,
     .tips = "nondeterministic_output request_policy:all_shards response_policy:special",
     .since = "7.0.0", .summary = "Shows the running function, and counts libraries and functions."},
    help_command("function|help", "7.0.0"),
};
// clang-format on

}  // namespace

void add_function_commands(CommandTable& table) { table.add(Group::scripting, kFunctionCommands); }

}  // namespace inlay::detail
