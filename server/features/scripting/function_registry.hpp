#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lua/interpreter.hpp"

namespace inlay::detail {

struct Library {
  std::string source;
  std::vector<lua::Registration> functions;
};

// How long the body of a library may run. One that was accepted before gets longer, so that a busy
// machine does not keep a server from starting.
constexpr std::chrono::milliseconds kNewLibraryTimeout{500};
constexpr std::chrono::seconds kStoredLibraryTimeout{10};

// FUNCTION RESTORE's policy for the libraries that are already loaded.
enum class LibraryPolicy : std::uint8_t { append, replace, flush };

// The libraries of FUNCTION LOAD, and the interpreter that they live in. Each change is atomic.
class FunctionRegistry {
 public:
  using Libraries = std::map<std::string, Library, std::less<>>;

  FunctionRegistry(lua::ScriptBackend& backend, std::string_view redis_version);

  // Both throw lua::ScriptError. `load` returns the library's name.
  std::string load(std::string_view source, bool replace, std::chrono::milliseconds timeout);
  void restore(std::span<const std::string> sources, LibraryPolicy policy,
               std::chrono::milliseconds timeout);
  bool erase(std::string_view library);

  // In any letter case. Null if there is none.
  const lua::Registration* find(std::string_view function) const;

  const Libraries& libraries() const { return current_.libraries; }
  std::size_t function_count() const { return current_.functions.size(); }
  std::size_t source_bytes() const { return current_.source_bytes; }
  lua::Interpreter& interpreter() { return interpreter_; }

 private:
  struct NameOrder {
    using is_transparent = void;
    bool operator()(std::string_view left, std::string_view right) const;
  };
  struct Entry {
    std::string_view library;
    const lua::Registration* function;
  };
  // The views and pointers lead into the nodes of `libraries`, which never move.
  struct Contents {
    Libraries libraries;
    std::map<std::string_view, Entry, NameOrder> functions;
    std::size_t source_bytes = 0;
  };

  const std::string& stage(Contents& staged, std::string_view source, bool replace,
                           std::chrono::milliseconds timeout);
  void commit(Contents& staged);

  lua::ScriptBackend& backend_;
  lua::Interpreter interpreter_;
  Contents current_;
};

}  // namespace inlay::detail
