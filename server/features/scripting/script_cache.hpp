#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "lua/interpreter.hpp"
#include "protocol/sha1.hpp"

namespace inlay::detail {

struct Script {
  std::string source;
  Sha1 sha1;
  std::optional<lua::ScriptFlags> flags;
  lua::Function function;
  bool pinned = false;
};

// The compiled scripts of EVAL and SCRIPT LOAD, and the interpreter that they live in. A script is
// found by its text without computing a SHA-1. Scripts from SCRIPT LOAD are pinned; those from EVAL
// are evicted, least recently used first. A reference lasts until the next `add`.
class ScriptCache {
 public:
  // `evictions` is increased for each script that is dropped.
  ScriptCache(lua::ScriptBackend& backend, std::string_view redis_version,
              std::uint64_t& evictions);

  // Compiles the script unless it is known. Throws lua::ScriptError.
  const Script& add(std::string_view source, bool pinned);
  // By SHA-1, in any letter case; null if unknown. A peek does not count as a use.
  const Script* use(std::string_view sha1);
  const Script* peek(std::string_view sha1) const;

  lua::Interpreter& interpreter() { return interpreter_; }
  std::size_t size() const { return by_sha1_.size(); }
  std::size_t source_bytes() const { return source_bytes_; }

 private:
  using Position = std::list<Script>::iterator;
  struct Hash {
    std::uint64_t seed;
    std::size_t operator()(std::string_view text) const;
  };
  using Index = std::unordered_map<std::string_view, Position, Hash>;

  Index::const_iterator find(std::string_view sha1) const;
  Position compile(std::string_view source, bool pinned);
  void make_room(std::size_t size, bool pinned);
  void touch(Position script);
  void erase(Position script);

  lua::ScriptBackend& backend_;
  std::uint64_t& evictions_;
  lua::Interpreter interpreter_;
  std::list<Script> pinned_;
  std::list<Script> recent_;  // The least recently used comes first.
  Index by_source_;
  Index by_sha1_;
  std::size_t source_bytes_ = 0;
};

}  // namespace inlay::detail
