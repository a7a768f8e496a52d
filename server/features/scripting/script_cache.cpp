#include "server/features/scripting/script_cache.hpp"

#include <xxhash.h>

#include <algorithm>
#include <chrono>
#include <iterator>
#include <utility>

#include "server/features/scripting/shebang.hpp"

namespace inlay::detail {
namespace {

constexpr std::size_t kMaxRecentScripts = 500;
// Nothing can interrupt the compiler, so it has a limit of its own.
constexpr std::chrono::seconds kCompileTimeout{5};

}  // namespace

std::size_t ScriptCache::Hash::operator()(std::string_view text) const {
  return XXH3_64bits_withSeed(text.data(), text.size(), seed);
}

ScriptCache::ScriptCache(lua::ScriptBackend& backend, std::string_view redis_version,
                         std::uint64_t& evictions)
    : backend_(backend),
      evictions_(evictions),
      interpreter_(backend, lua::Dialect::scripts, redis_version),
      by_source_(0, Hash{backend.random()}),
      by_sha1_(0, by_source_.hash_function()) {}

const Script& ScriptCache::add(std::string_view source, bool pinned) {
  const auto known = by_source_.find(source);
  const auto script = known != by_source_.end() ? known->second : compile(source, pinned);
  if (pinned && !std::exchange(script->pinned, true)) {
    pinned_.splice(pinned_.end(), recent_, script);
  }
  touch(script);
  return *script;
}

const Script* ScriptCache::use(std::string_view sha1) {
  const auto known = find(sha1);
  if (known == by_sha1_.end()) return nullptr;
  touch(known->second);
  return &*known->second;
}

const Script* ScriptCache::peek(std::string_view sha1) const {
  const auto known = find(sha1);
  return known != by_sha1_.end() ? &*known->second : nullptr;
}

ScriptCache::Index::const_iterator ScriptCache::find(std::string_view sha1) const {
  Sha1 lowered{};
  if (sha1.size() != lowered.digits.size()) return by_sha1_.end();
  std::ranges::transform(sha1, lowered.digits.begin(), ascii_lower);
  return by_sha1_.find(lowered.view());
}

ScriptCache::Position ScriptCache::compile(std::string_view source, bool pinned) {
  const ScriptText text = parse_script(source);
  const Sha1 sha1 = Sha1::of(source);
  if (by_sha1_.contains(sha1.view())) {
    throw lua::ScriptError("ERR Another script has the same SHA-1");
  }
  lua::Function function = interpreter_.compile(text.code, kCompileTimeout);
  make_room(source.size(), pinned);

  recent_.push_back({std::string(source), sha1, text.flags, std::move(function)});
  const auto script = std::prev(recent_.end());
  source_bytes_ += source.size();
  try {
    by_source_.emplace(script->source, script);
    by_sha1_.emplace(script->sha1.view(), script);
  } catch (...) {
    erase(script);
    throw;
  }
  return script;
}

// Compiled code is several times the size of its text, and must leave room for scripts to run.
void ScriptCache::make_room(std::size_t size, bool pinned) {
  const std::size_t memory_limit = backend_.limits().memory;
  while (!pinned && !recent_.empty() &&
         (recent_.size() >= kMaxRecentScripts || source_bytes_ + size > memory_limit / 8)) {
    erase(recent_.begin());
    ++evictions_;
  }
  if (source_bytes_ + size > memory_limit) {
    throw lua::ScriptError("OOM the script cache has reached 'lua-memory-limit'");
  }
}

void ScriptCache::touch(Position script) {
  if (!script->pinned) recent_.splice(recent_.end(), recent_, script);
}

void ScriptCache::erase(Position script) {
  by_source_.erase(script->source);
  by_sha1_.erase(script->sha1.view());
  source_bytes_ -= script->source.size();
  recent_.erase(script);
}

}  // namespace inlay::detail
