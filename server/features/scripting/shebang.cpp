#include "server/features/scripting/shebang.hpp"

#include <span>
#include <utility>

#include "lua/interpreter.hpp"
#include "protocol/args.hpp"
#include "protocol/split_args.hpp"

namespace inlay::detail {
namespace {

using lua::ScriptError;

constexpr std::string_view kShebang = "#!";

void add_flags(lua::ScriptFlags& flags, std::string_view names) {
  for (bool more = !names.empty(); more;) {
    const std::string_view name = names.substr(0, names.find(','));
    if (!flags.add(name)) {
      throw ScriptError("ERR Unexpected flag in script shebang: " + std::string(name));
    }
    more = name.size() < names.size();
    if (more) names.remove_prefix(name.size() + 1);
  }
}

}  // namespace

ScriptText parse_script(std::string_view source) {
  if (!source.starts_with(kShebang)) return {std::nullopt, source};
  const std::size_t line_end = source.find('\n');
  if (line_end == std::string_view::npos) throw ScriptError("ERR Invalid script shebang");
  const auto args = split_args(source.substr(0, line_end));
  if (!args) throw ScriptError("ERR Invalid engine in script shebang");
  if (args->front() != "#!lua") {
    throw ScriptError("ERR Unexpected engine in script shebang: " + args->front());
  }

  constexpr std::string_view kFlags = "flags=";
  lua::ScriptFlags flags;
  for (const std::string& option : std::span(*args).subspan(1)) {
    if (!option.starts_with(kFlags)) throw ScriptError("ERR Unknown lua shebang option: " + option);
    add_flags(flags, std::string_view(option).substr(kFlags.size()));
  }
  return {flags, source.substr(line_end)};
}

LibraryText parse_library(std::string_view source) {
  if (!source.starts_with(kShebang)) throw ScriptError("ERR Missing library metadata");
  const std::size_t line_end = source.find('\n');
  const auto args =
      line_end == std::string_view::npos ? std::nullopt : split_args(source.substr(0, line_end));
  if (!args) throw ScriptError("ERR Invalid library metadata");

  constexpr std::string_view kName = "name=";
  std::optional<std::string> name;
  for (const std::string& option : std::span(*args).subspan(1)) {
    if (!is_keyword(option.substr(0, kName.size()), kName)) {
      throw ScriptError("ERR Invalid metadata value given: " + option);
    }
    if (name) {
      throw ScriptError("ERR Invalid metadata value, name argument was given multiple times");
    }
    name = option.substr(kName.size());
  }
  if (!name) throw ScriptError("ERR Library name was not given");
  if (!lua::is_valid_name(*name)) throw ScriptError(std::string(lua::kInvalidName));
  const std::string engine = args->front().substr(kShebang.size());
  if (!is_keyword(engine, "lua")) throw ScriptError("ERR Engine '" + engine + "' not found");
  return {std::move(*name), source.substr(line_end)};
}

}  // namespace inlay::detail
