#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace inlay::detail {

// A recipe's Lua script, behind a preamble that gives it:
//
//   now                    the server's time, in milliseconds
//   args                   its own arguments
//   whole(n)               a number's digits, none of them rounded away
//   next_number(key, floor, ...)
//                          stores and returns a number above `floor` and all that the key has held
//   once(receipt, action)  `action()`, a string or false; a repeated call gets the first result
//   wait(wake, ms)         the reply that makes `Link::await` block, or false once its time is up
//   signal(wake)           ends the waits on that key
//   announce(wake)         the same, even if the key was deleted under them
//
// Any thread may use it.
class RecipeScript {
 public:
  // A server that is out of memory refuses a script that `grows`, and runs one that `drains`.
  enum class Effect : std::uint8_t { grows, drains };

  RecipeScript(Effect effect, std::initializer_list<std::string_view> parts);
  // With no preamble, for a step that must be cheap. ARGV[1] is the number of the call, and its own
  // arguments start at ARGV[4].
  static RecipeScript bare(std::string source);

  std::string_view source() const { return source_; }
  std::string_view digest() const { return digest_; }

 private:
  RecipeScript() = default;

  std::string source_;
  std::string digest_;
};

}  // namespace inlay::detail
