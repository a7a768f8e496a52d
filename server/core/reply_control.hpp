#pragma once

#include <cstddef>
#include <string>

namespace inlay::detail {

// What a transport can do with its latest reply, before that has left. A Connection that offers
// this derives from it too. Used under the command lock. Each method may throw std::bad_alloc.
class ReplyControl {
 public:
  // On one line, as `Reply::to_string` gives it. Of a longer one, at least `wanted` characters.
  // Empty if there is none.
  virtual std::string describe_reply(std::size_t wanted) const = 0;
  // Leaves at most `bytes` of it, and never all.
  virtual void cut_reply(std::size_t bytes) = 0;
  // While the session waits: keeps the reply, and the pushes that follow it, from the client.
  virtual void hold_reply() = 0;
  virtual void release_reply() = 0;

 protected:
  ~ReplyControl() = default;
};

}  // namespace inlay::detail
