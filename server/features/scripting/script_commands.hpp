#pragma once

// What the commands for scripts and for functions share.

#include <cstddef>
#include <string_view>

#include "lua/interpreter.hpp"
#include "server/core/call.hpp"

namespace inlay::detail {

constexpr CommandFlags kRunsScript = kNoScript | kStale | kSkipMonitor | kNoMandatoryKeys;
constexpr KeySpec kScriptKeys = counted_keys(2, kRW | kAccess | kUpdate);
constexpr KeySpec kReadOnlyScriptKeys = counted_keys(2, kRO | kAccess);
constexpr std::string_view kKillTips = "request_policy:all_shards response_policy:one_succeeded";
constexpr std::string_view kFlushDiffers = "ASYNC frees at once, like SYNC.";

void add_script_commands(CommandTable& table);
void add_function_commands(CommandTable& table);

// MONITOR shows a script before the commands that it calls.
void feed_monitors(Call& call);
// The command's flags, adjusted by its script's `no-writes` and `allow-oom`.
CommandFlags script_flags(const Call& call);

// Parses and checks `numkeys`, the third argument.
std::size_t to_script_key_count(const Call& call, std::string_view not_a_number);

// Whether the arguments are none, SYNC or ASYNC.
bool is_flush_mode(Args args);

// Makes a lua::ScriptError the command's error.
template <void (*kHandler)(Call&)>
void with_script_errors(Call& call) {
  try {
    kHandler(call);
  } catch (const lua::ScriptError& error) {
    fail(error.what());
  }
}

}  // namespace inlay::detail
