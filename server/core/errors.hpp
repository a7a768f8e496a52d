#pragma once

// How a command fails, and the error texts that several families share.

#include <exception>
#include <string>
#include <string_view>
#include <utility>

namespace inlay::detail {

// Becomes the command's reply.
class CommandError : public std::exception {
 public:
  explicit CommandError(std::string text) : text_(std::move(text)) {}
  const std::string& text() const { return text_; }
  const char* what() const noexcept override { return text_.c_str(); }

 private:
  std::string text_;
};

// `text` starts with its code: "ERR ...". Whatever the handler has written of its reply is dropped.
[[noreturn, gnu::noinline]] void fail(std::string_view text);

std::string wrong_arity_error(std::string_view command_name);

constexpr std::string_view kErrSyntax = "ERR syntax error";
constexpr std::string_view kErrWrongType =
    "WRONGTYPE Operation against a key holding the wrong kind of value";
constexpr std::string_view kErrNotInteger = "ERR value is not an integer or out of range";
constexpr std::string_view kErrNotFloat = "ERR value is not a valid float";
constexpr std::string_view kErrNotPositive = "ERR value is out of range, must be positive";
constexpr std::string_view kErrOverflow = "ERR increment or decrement would overflow";
constexpr std::string_view kErrNanOrInfinity = "ERR increment would produce NaN or Infinity";
constexpr std::string_view kErrNoSuchKey = "ERR no such key";
constexpr std::string_view kErrDbRange = "ERR DB index is out of range";
constexpr std::string_view kErrStringTooLong =
    "ERR string exceeds maximum allowed size (proto-max-bulk-len)";
constexpr std::string_view kErrOverMaxmemory =
    "OOM command not allowed when used memory > 'maxmemory'.";
constexpr std::string_view kErrAllocation = "OOM the server could not allocate memory";

}  // namespace inlay::detail
