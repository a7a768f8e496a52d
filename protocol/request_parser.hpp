#pragma once

#include <cstddef>
#include <cstdint>
#include <forward_list>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/args.hpp"
#include "protocol/protocol_error.hpp"

namespace inlay::detail {

struct RequestLimits {
  std::size_t max_bulk_length = std::size_t{512} << 20;
  std::size_t max_args = INT32_MAX;
  // For an inline command, and for the line that holds a count or a length.
  std::size_t max_line_length = std::size_t{64} << 10;
  // Before authentication, a request has at most 10 arguments of 16 KiB.
  bool authenticated = true;
};

// Requests that were parsed together. Their arguments point into the parser's input, so they are
// valid while that is. Reusing a batch reuses its memory.
class RequestBatch {
 public:
  std::size_t size() const { return requests_.size(); }
  bool empty() const { return requests_.empty(); }

  // A blank line or an empty array is a request without arguments.
  Args operator[](std::size_t index) const {
    return {args_.data() + requests_[index].first_arg, requests_[index].arg_count};
  }
  // How many bytes of the input the first `count` requests took.
  std::size_t bytes_of_first(std::size_t count) const {
    return count == 0 ? 0 : requests_[count - 1].end;
  }

  // Also gives back the memory of an unusually long request.
  void clear();

 private:
  friend class RequestParser;

  struct Request {
    std::size_t first_arg;
    std::size_t arg_count;
    std::size_t end;
  };

  std::vector<Request> requests_;
  std::vector<std::string_view> args_;
  // The arguments of inline commands, which unquoting may have changed.
  std::forward_list<std::vector<std::string>> inline_args_;
};

// Finds the requests in one connection's bytes: arrays of bulk strings, and inline commands. It
// copies no bulk string and reserves nothing for a declared size. However the bytes are split, each
// is looked at a bounded number of times. Used by one thread at a time.
class RequestParser {
 public:
  // Fills `batch` with up to `most` whole requests from the start of `input`. The caller drops the
  // bytes of those it has dealt with, and calls again. If there was none, the next input must start
  // with the same bytes, though they may have moved.
  //
  // Throws ProtocolError if the first request is malformed. A later one just ends the batch.
  void parse(std::string_view input, const RequestLimits& limits, RequestBatch& batch,
             std::size_t most);
  // When `parse` has stopped inside a bulk string: how many bytes the request says it has, up to
  // that string's end. Otherwise zero.
  std::size_t declared_size() const { return progress_.declared; }

 private:
  class Scanner;

  // How far an unfinished request is known to be valid, in bytes from its start.
  struct Progress {
    std::size_t checked = 0;
    std::size_t args_left = 0;
    // No line ends between `checked` and here.
    std::size_t searched = 0;
    std::size_t declared = 0;
  };

  Progress progress_;
};

}  // namespace inlay::detail
