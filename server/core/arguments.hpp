#pragma once

// Turns a command's arguments into values, or fails the command with Redis's error. What is given
// the call fails with `Call::reject`, and returns a value that is in range. The rest throws.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "protocol/args.hpp"
#include "server/core/errors.hpp"
#include "storage/keyspace/time.hpp"

namespace inlay::detail {

class Call;

std::int64_t to_integer(std::string_view arg, std::string_view error = kErrNotInteger);
// Without an `error`, a number outside the range gets "value is out of range, value must between".
std::int64_t to_integer_in(std::string_view arg, std::int64_t min, std::int64_t max,
                           std::string_view error = {});
// Zero or more.
std::size_t to_count(std::string_view arg, std::string_view error = kErrNotPositive);
double to_double(std::string_view arg, std::string_view error = kErrNotFloat);

std::int64_t to_integer(const Call& call, std::string_view arg,
                        std::string_view error = kErrNotInteger);
std::int64_t to_integer_in(const Call& call, std::string_view arg, std::int64_t min,
                           std::int64_t max, std::string_view error = {});
std::size_t to_count(const Call& call, std::string_view arg,
                     std::string_view error = kErrNotPositive);
double to_double(const Call& call, std::string_view arg, std::string_view error = kErrNotFloat);

enum class TimeUnit : std::uint8_t { seconds, milliseconds };

// A blocking command's timeout: fractional seconds or whole milliseconds. Zero, for ever, is none.
std::optional<Millis> to_timeout(const Call& call, std::string_view arg, TimeUnit unit);

// The elements from `start` to `stop` inclusive, where negative numbers count from the end.
struct IndexRange {
  std::size_t first = 0;
  std::size_t count = 0;
};
IndexRange clamp_range(std::int64_t start, std::int64_t stop, std::size_t size);

// Reads options from left to right.
//
//   for (ArgReader options(call, call.args_from(3)); options;) {
//     if (options.accept("NX")) ...
//     else if (options.accept("COUNT", 1)) count = to_count(call, options.next());
//     else call.reject(kErrSyntax);
//   }
class ArgReader {
 public:
  explicit ArgReader(Args args) : args_(args) {}
  ArgReader(const Call& call, Args args) : call_(&call), args_(args) {}

  // False once the call has failed, so that a loop over the options ends.
  explicit operator bool() const { return !args_.empty() && !has_failed(); }
  Args rest() const { return args_; }

  // Takes the next argument if it is `keyword`, in any case, with at least `values` arguments after
  // it.
  bool accept(std::string_view keyword, std::size_t values = 0) {
    if (args_.size() <= values || !is_keyword(args_.front(), keyword)) return false;
    args_ = args_.subspan(1);
    return true;
  }
  // Too few arguments left is a syntax error, and gives nothing.
  std::string_view next() {
    const Args taken = take(1);
    return taken.empty() ? "" : taken.front();
  }
  Args take(std::size_t count) {
    if (count > args_.size()) return refuse();
    const Args taken = args_.first(count);
    args_ = args_.subspan(count);
    return taken;
  }

 private:
  bool has_failed() const;
  [[gnu::noinline]] Args refuse() const;

  const Call* call_ = nullptr;
  Args args_;
};

}  // namespace inlay::detail
