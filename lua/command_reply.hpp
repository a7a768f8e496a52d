#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/reply_writer.hpp"

struct lua_State;

namespace inlay::lua {

// Turns a command's reply into a Lua value. Making Lua values can raise, which must not happen in
// the middle of a command, so the parts are noted first and the value is built when the command is
// done. Used by one thread at a time.
class CommandReply final : public detail::ReplyWriter {
 public:
  // A reply that would take more than `max_size` bytes throws std::bad_alloc.
  void reset(detail::Protocol protocol, std::size_t max_size);
  void release_if_over(std::size_t size) noexcept;

  bool is_error() const { return !parts_.empty() && parts_.front().kind == Kind::error; }
  void push_value(lua_State* state) const;

  void status(std::string_view text) override { add_line(Kind::status, text); }
  void error(std::string_view text) override { add_line(Kind::error, text); }
  void integer(std::int64_t value) override { add(Kind::integer, value); }
  void bulk(std::string_view bytes) override { add_text(Kind::bulk, bytes); }
  void null() override { resp3() ? add(Kind::nil, 0) : add(Kind::boolean, 0); }
  void null_array() override { null(); }

 private:
  // It holds one reply, which is never inside another.
  void mark(Level level) noexcept override { rewind(level); }
  void rewind(Level level) noexcept override;
  enum class Kind : std::uint8_t {
    nil,
    boolean,
    integer,
    bulk,
    status,
    error,
    real,
    big_number,
    verbatim,  // Followed by two bulks: the format and the text.
    array,
    map,
    set
  };
  struct Part {
    Kind kind;
    std::int64_t number;  // The value, the length of its text, or the size of the aggregate.
  };
  class Builder;

  void aggregate(detail::Aggregate kind, std::size_t size) override;
  void resp3_boolean(bool value) override { add(Kind::boolean, value ? 1 : 0); }
  void resp3_double(std::string_view text) override { add_text(Kind::real, text); }
  void resp3_big_number(std::string_view digits) override { add_text(Kind::big_number, digits); }
  void resp3_verbatim(std::string_view text, std::string_view format) override;

  void take_room(std::size_t size);
  void add(Kind kind, std::int64_t number);
  void add_text(Kind kind, std::string_view text);
  void add_line(Kind kind, std::string_view text);

  std::vector<Part> parts_;
  std::string texts_;
  std::size_t max_size_ = 0;
};

}  // namespace inlay::lua
