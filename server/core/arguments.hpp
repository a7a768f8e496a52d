#pragma once

// Turns a command's arguments into values, or fails the command with Redis's error.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "protocol/args.hpp"
#include "server/core/errors.hpp"
#include "storage/keyspace/time.hpp"

namespace inlay::detail {

std::int64_t to_integer(std::string_view arg, std::string_view error = kErrNotInteger);
// Without an `error`, a number outside the range gets "value is out of range, value must between".
std::int64_t to_integer_in(std::string_view arg, std::int64_t min, std::int64_t max,
                           std::string_view error = {});
// Zero or more.
std::size_t to_count(std::string_view arg, std::string_view error = kErrNotPositive);
double to_double(std::string_view arg, std::string_view error = kErrNotFloat);

enum class TimeUnit : std::uint8_t { seconds, milliseconds };

// A blocking command's timeout: fractional seconds or whole milliseconds. Zero, for ever, is none.
std::optional<Millis> to_timeout(std::string_view arg, TimeUnit unit, UnixTime now);

// The elements from `start` to `stop` inclusive, where negative numbers count from the end.
struct IndexRange {
  std::size_t first = 0;
  std::size_t count = 0;
};
IndexRange clamp_range(std::int64_t start, std::int64_t stop, std::size_t size);

// Reads options from left to right.
//
//   for (ArgReader options(call.args_from(3)); options;) {
//     if (options.accept("NX")) ...
//     else if (options.accept("COUNT", 1)) count = to_count(options.next());
//     else fail(kErrSyntax);
//   }
class ArgReader {
 public:
  explicit ArgReader(Args args) : args_(args) {}

  explicit operator bool() const { return !args_.empty(); }
  Args rest() const { return args_; }

  // Takes the next argument if it is `keyword`, in any case, with at least `values` arguments after
  // it.
  bool accept(std::string_view keyword, std::size_t values = 0) {
    if (args_.size() <= values || !is_keyword(args_.front(), keyword)) return false;
    args_ = args_.subspan(1);
    return true;
  }
  // Too few arguments left is a syntax error.
  std::string_view next() { return take(1).front(); }
  Args take(std::size_t count) {
    if (count > args_.size()) fail(kErrSyntax);
    const Args taken = args_.first(count);
    args_ = args_.subspan(count);
    return taken;
  }

 private:
  Args args_;
};

}  // namespace inlay::detail
