#include "server/features/scripting/scripting.hpp"

#include "server/config/codecs.hpp"
#include "server/core/info_report.hpp"
#include "server/features/scripting/function_registry.hpp"
#include "server/features/scripting/script_cache.hpp"
#include "server/features/scripting/script_commands.hpp"
#include "server/features/scripting/script_runner.hpp"
#include "server/features/scripting/shebang.hpp"

namespace inlay::detail {
namespace {

// The flags that a script or function declares. Nothing if it has none, is unknown or is malformed.
std::optional<lua::ScriptFlags> declared_flags(const Scripting& scripting, std::string_view command,
                                               std::string_view script) {
  if (command.starts_with("fcall")) {
    const FunctionRegistry* functions = scripting.existing_functions();
    const lua::Registration* function = functions != nullptr ? functions->find(script) : nullptr;
    return function != nullptr ? std::optional(function->flags) : std::nullopt;
  }
  if (command.starts_with("evalsha")) {
    const ScriptCache* scripts = scripting.existing_scripts();
    const Script* cached = scripts != nullptr ? scripts->peek(script) : nullptr;
    return cached != nullptr ? cached->flags : std::nullopt;
  }
  try {
    return command.starts_with("eval") ? parse_script(script).flags : std::nullopt;
  } catch (const lua::ScriptError&) {
    return std::nullopt;
  }
}

}  // namespace

Scripting::Scripting(Engine& engine, AccessControl& access) : Feature(engine), access_(access) {}
Scripting::~Scripting() = default;

void Scripting::add_commands(CommandTable& table) {
  add_script_commands(table);
  add_function_commands(table);
}

void Scripting::prepare_to_stop() noexcept {
  if (runner_ && runner_->abort()) killed_after_write_ = true;
}

CommandFlags script_flags(const Call& call) {
  const RegisteredCommand& command = call.command();
  if (call.arg_count() < 2) return command.flags;
  const auto declared = declared_flags(call.feature<Scripting>(), command.name, call.arg(1));
  if (!declared) return command.flags;
  const CommandFlags flags{command.flags.bits & ~kMayReplicate.bits};
  if (declared->has(lua::ScriptFlag::no_writes)) return flags;
  return declared->has(lua::ScriptFlag::allow_oom) ? flags | kWrite : flags | kWrite | kDenyOom;
}

void Scripting::add_guard(ScriptGuard& guard) {
  if (std::ranges::count(guards_, &guard) == 0) guards_.push_back(&guard);
}

std::vector<std::string> Scripting::library_sources() const {
  std::vector<std::string> sources;
  if (!functions_) return sources;
  for (const auto& [name, library] : functions_->libraries()) sources.push_back(library.source);
  return sources;
}

void Scripting::set_libraries(std::span<const std::string> sources) {
  if (sources.empty()) return flush_functions();
  functions().restore(sources, LibraryPolicy::flush, kStoredLibraryTimeout);
}

ScriptingStats Scripting::stats() const {
  ScriptingStats stats;
  if (scripts_) {
    stats.cached_scripts = scripts_->size();
    stats.script_vm_memory = scripts_->interpreter().memory_used();
    stats.script_sources = scripts_->source_bytes();
  }
  if (functions_) {
    stats.libraries = functions_->libraries().size();
    stats.functions = functions_->function_count();
    stats.function_vm_memory = functions_->interpreter().memory_used();
    stats.function_sources = functions_->source_bytes();
  }
  return stats;
}

void Scripting::info(InfoSection section, InfoReport& report) {
  if (section == InfoSection::stats) report.add("evicted_scripts", evicted_scripts_);
  if (section != InfoSection::memory) return;
  const ScriptingStats scripts = stats();
  report.add_bytes("used_memory_lua", scripts.script_vm_memory);
  report.add("used_memory_vm_eval", scripts.script_vm_memory);
  report.add("used_memory_scripts_eval", scripts.script_sources);
  report.add("number_of_cached_scripts", scripts.cached_scripts);
  report.add("number_of_functions", scripts.functions);
  report.add("number_of_libraries", scripts.libraries);
  report.add("used_memory_vm_functions", scripts.function_vm_memory);
  report.add_bytes("used_memory_vm_total", scripts.script_vm_memory + scripts.function_vm_memory);
  report.add("used_memory_functions", scripts.function_sources);
  report.add_bytes("used_memory_scripts", scripts.script_sources + scripts.function_sources);
}

ScriptRunner& Scripting::runner() {
  if (!runner_) runner_ = std::make_unique<ScriptRunner>(engine_, access_, guards_);
  return *runner_;
}

ScriptCache& Scripting::scripts() {
  if (!scripts_) {
    scripts_ = std::make_unique<ScriptCache>(runner(), engine_.redis_version(), evicted_scripts_);
  }
  return *scripts_;
}

FunctionRegistry& Scripting::functions() {
  if (!functions_) {
    functions_ = std::make_unique<FunctionRegistry>(runner(), engine_.redis_version());
  }
  return *functions_;
}

void Scripting::flush_scripts() { scripts_.reset(); }
void Scripting::flush_functions() { functions_.reset(); }

void Scripting::add_directives(DirectiveTable& table) {
  using namespace codec;
  using enum Change;
  static constexpr Directive kRows[] = {
      {"busy-reply-threshold", integer<&ScriptingSettings::busy_reply_threshold>("milliseconds"),
       "Once a script has run this long, others get BUSY and may kill it; 0 is never.", any_time,
       "lua-time-limit"},
      {"lua-memory-limit", bytes<&ScriptingSettings::lua_memory_limit, kMebibyte>(),
       "The memory that scripts may take."},
      {"lua-max-nesting", integer<&ScriptingSettings::lua_max_nesting, 1, 1000>(),
       "The deepest nesting in a script's replies, JSON and MessagePack."},
  };
  table.effective.push_back({"Scripts", kRows});
}

}  // namespace inlay::detail
