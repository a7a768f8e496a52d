#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

struct lua_State;

namespace inlay::lua {

class Vm;

// A repeated item that could match another number of characters.
struct Choice {
  std::size_t item;      // Where it starts in the pattern.
  std::size_t item_end;  // Where its quantifier is.
  std::size_t shortest;  // Where in the subject its shortest match ends.
  std::size_t current;   // Where the match being tried ends.
  std::uint32_t open_captures;
  int capture_count;
};

// Matches a Lua 5.1 pattern. Unlike Lua's own matcher it takes no C stack for backtracking, and it
// charges the Vm for its steps, so a script can be stopped in it. It owns nothing, raises on a
// malformed pattern, and may throw std::bad_alloc. The strings must outlive it.
class Matcher {
 public:
  Matcher(lua_State* state, std::string_view subject, std::string_view pattern);

  // Where a match that starts at `start` ends. The functions below describe the last one found.
  std::optional<std::size_t> match_at(std::size_t start);
  // The first place from `start` on at which a match can begin, going by the pattern's first item.
  std::size_t skip_to_candidate(std::size_t start) const;

  int capture_count() const { return capture_count_; }
  // A pattern without captures has the whole match as its first.
  void push_capture(int index) const;
  int push_captures() const;

 private:
  struct Capture {
    std::size_t start;
    std::size_t end;  // kPosition for `()`.
  };
  static constexpr std::size_t kPosition = std::string_view::npos;
  static constexpr int kMaxCaptures = 32;

  bool step();
  bool step_escape();
  bool step_item();
  bool backtrack();
  void open_capture();
  void close_capture();
  bool match_balanced();
  bool match_frontier();
  bool match_capture(int index);

  char pattern_at(std::size_t at) const { return at < pattern_.size() ? pattern_[at] : '\0'; }
  bool is_open(int capture) const { return (open_captures_ >> capture & 1) != 0; }
  std::size_t end_of_item(std::size_t item) const;
  bool item_matches(std::size_t item, std::size_t item_end, std::size_t position) const;
  bool set_has(std::size_t item, std::size_t item_end, char c) const;

  lua_State* state_;
  Vm& vm_;
  std::string_view subject_;
  std::string_view pattern_;
  std::size_t start_ = 0;
  std::size_t position_ = 0;  // In the subject.
  std::size_t at_ = 0;        // In the pattern.
  std::uint32_t open_captures_ = 0;
  int capture_count_ = 0;
  std::array<Capture, kMaxCaptures> captures_;
};

}  // namespace inlay::lua
