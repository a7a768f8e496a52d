#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "protocol/protocol_error.hpp"
#include "protocol/reply_writer.hpp"

namespace inlay::detail {

// Reads the RESP2 and RESP3 replies in one connection's bytes. A reply is handed on only once it is
// whole and sound, so the sizes that the writer sees are backed by bytes, and its nesting is
// bounded. Attributes are dropped. Takes linear time however the bytes are split, and does not
// recurse. Used by one thread at a time.
class ReplyReader {
 public:
  static constexpr std::size_t kMaxDepth = 1024;

  // If `input` starts with a whole reply, writes it to `out` and returns its size in bytes.
  // Otherwise the next input must start with the same bytes, though they may have moved. Throws
  // ProtocolError. Unless `out` is set to RESP3, it lowers RESP3's types as usual.
  std::optional<std::size_t> read(std::string_view input, ReplyWriter& out);

 private:
  bool check(std::string_view input);

  // The reply is sound up to `checked_`, and no line ends between there and `searched_`.
  std::size_t checked_ = 0;
  std::size_t searched_ = 0;
  // How many elements each open aggregate still needs, after one for the reply itself.
  std::vector<std::size_t> open_;
};

}  // namespace inlay::detail
