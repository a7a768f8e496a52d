#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

#include "inlay/error.hpp"

namespace inlay {

namespace detail {
class ReplyBuilder;
}

// A server's answer, as a value that owns its contents. A client speaks RESP2 until it sends
// `HELLO 3`, so the types from `real` on appear only after that.
class INLAY_API Reply {
 public:
  enum class Type : std::uint8_t {
    nil,
    status,
    error,
    integer,
    string,
    array,
    real,
    boolean,
    big_number,
    map,
    set,
    push,
  };

  Type type() const noexcept { return type_; }
  bool is_nil() const noexcept { return type_ == Type::nil; }
  bool is_error() const noexcept { return type_ == Type::error; }

  // Each of these throws UsageError, which shows the reply, if it is of another type.

  // The text of a string, a status, an error or a big number.
  const std::string& string() const&;
  std::string string() &&;
  // A boolean gives 0 or 1.
  std::int64_t integer() const;
  // Also reads an integer, and a number in a string, which is how RESP2 sends a score.
  double real() const;
  // The elements of an array, a set or a push; or a map's keys and values, alternating.
  const std::vector<Reply>& array() const&;
  std::vector<Reply> array() &&;

  // On one line: nil, OK, -ERR text, 12, "text", 1.5, true, [a, b], {key: value}, ~[a set],
  // >[a push].
  std::string to_string() const;

  friend bool operator==(const Reply&, const Reply&) = default;

 private:
  friend class detail::ReplyBuilder;

  Type type_ = Type::nil;
  std::int64_t integer_ = 0;
  std::string text_;
  std::vector<Reply> elements_;
};

INLAY_API std::ostream& operator<<(std::ostream& out, const Reply& reply);

}  // namespace inlay
