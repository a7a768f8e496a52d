#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/commands/stream/syntax.hpp"

namespace inlay::detail {

// XADD's options IDMP and IDMPAUTO. Used under the command lock.
class IdempotentAdd {
 public:
  // Takes either option, if it comes next.
  bool accept(const Call& call, ArgReader& options);
  explicit operator bool() const { return !pid_.empty(); }
  // Fails the command if either option comes with an ID that is not "*".
  void take_id(const Call& call, WantedId wanted);

  // The rest is for a command that has one of the options, in this order.

  // If the stream has this message already: counts the repeat, replies, and returns true.
  bool answer_repeat(Call& call, Write<Stream>& stream, Args fields);
  // Appends the entry and remembers it, or does neither.
  void append(const Call& call, Stream& stream, StreamId id, Args fields) const;
  // After the entry's own XADD has been logged.
  void log(Call& call, StreamId id) const;

 private:
  std::string_view pid_;
  std::string iid_;  // Empty for IDMPAUTO, until `answer_repeat`.
  bool has_own_id_ = false;
};

}  // namespace inlay::detail
