#include "server/features/scripting/function_registry.hpp"

#include <algorithm>
#include <utility>

#include "server/features/scripting/shebang.hpp"

namespace inlay::detail {
namespace {

using lua::ScriptError;

[[noreturn]] void fail_already_exists(std::string_view what) {
  throw ScriptError("ERR " + std::string(what) + " already exists");
}

}  // namespace

bool FunctionRegistry::NameOrder::operator()(std::string_view left, std::string_view right) const {
  return std::ranges::lexicographical_compare(left, right, {}, ascii_lower, ascii_lower);
}

FunctionRegistry::FunctionRegistry(lua::ScriptBackend& backend, std::string_view redis_version)
    : backend_(backend), interpreter_(backend, lua::Dialect::functions, redis_version) {}

std::string FunctionRegistry::load(std::string_view source, bool replace,
                                   std::chrono::milliseconds timeout) {
  Contents staged;
  std::string name = stage(staged, source, replace, timeout);
  commit(staged);
  return name;
}

void FunctionRegistry::restore(std::span<const std::string> sources, LibraryPolicy policy,
                               std::chrono::milliseconds timeout) {
  Contents staged;
  for (const std::string& source : sources) {
    const std::string& name = stage(staged, source, true, timeout);
    if (policy == LibraryPolicy::append && libraries().contains(name)) {
      fail_already_exists("Library " + name);
    }
  }
  if (policy == LibraryPolicy::flush) current_ = {};
  commit(staged);
}

const std::string& FunctionRegistry::stage(Contents& staged, std::string_view source, bool replace,
                                           std::chrono::milliseconds timeout) {
  LibraryText text = parse_library(source);
  if (staged.libraries.contains(text.name) || (!replace && libraries().contains(text.name))) {
    fail_already_exists("Library '" + text.name + "'");
  }
  staged.source_bytes += source.size();
  if (current_.source_bytes + staged.source_bytes > backend_.limits().memory) {
    throw ScriptError("OOM the libraries have reached 'lua-memory-limit'");
  }
  Library loaded{std::string(source), interpreter_.load_library(text.code, timeout)};
  if (loaded.functions.empty()) throw ScriptError("ERR No functions registered");

  const auto& [name, library] =
      *staged.libraries.emplace(std::move(text.name), std::move(loaded)).first;
  for (const lua::Registration& function : library.functions) {
    if (!staged.functions.emplace(function.name, Entry{name, &function}).second) {
      fail_already_exists("Function " + function.name);
    }
  }
  return name;
}

// After the check, nodes are only freed and relinked, which cannot fail.
void FunctionRegistry::commit(Contents& staged) {
  for (const auto& [name, entry] : staged.functions) {
    const auto other = current_.functions.find(name);
    if (other != current_.functions.end() && !staged.libraries.contains(other->second.library)) {
      fail_already_exists("Function " + entry.function->name);
    }
  }
  for (const auto& [name, library] : staged.libraries) erase(name);
  current_.libraries.merge(staged.libraries);
  current_.functions.merge(staged.functions);
  current_.source_bytes += staged.source_bytes;
}

bool FunctionRegistry::erase(std::string_view library) {
  const auto found = current_.libraries.find(library);
  if (found == current_.libraries.end()) return false;
  for (const lua::Registration& function : found->second.functions) {
    current_.functions.erase(function.name);
  }
  current_.source_bytes -= found->second.source.size();
  current_.libraries.erase(found);
  return true;
}

const lua::Registration* FunctionRegistry::find(std::string_view function) const {
  const auto found = current_.functions.find(function);
  return found != current_.functions.end() ? found->second.function : nullptr;
}

}  // namespace inlay::detail
