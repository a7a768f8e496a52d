#pragma once

#include <cstddef>
#include <limits>
#include <vector>

#include "inlay/reply.hpp"
#include "protocol/reply_writer.hpp"

namespace inlay::detail {

// Turns what is written to it into `Reply` values. Used by one thread at a time.
class ReplyBuilder final : public ReplyWriter {
 public:
  // Caps the memory of one reply; past it a write throws ReplyTooLarge.
  void set_reply_limit(std::size_t bytes) { reply_limit_ = bytes; }

  // The replies so far, oldest first. Look only between replies.
  std::vector<Reply>& replies() { return replies_; }
  // The memory of what was written since `clear`.
  std::size_t bytes() const { return bytes_; }
  void clear() noexcept {
    replies_.clear();
    open_.clear();
    place_ = nullptr;
    has_placed_ = false;
    bytes_ = replies_before_ = bytes_before_ = 0;
  }

  // Until `clear`, each reply is built in `place`, which is nil now, over the one before. That
  // spares a caller who wants one reply the moves in and out of `replies`.
  void build_in(Reply& place) { place_ = &place; }
  bool has_placed() const { return has_placed_; }

  void status(std::string_view text) override { add_line(Reply::Type::status, text); }
  void error(std::string_view text) override { add_line(Reply::Type::error, text); }
  void integer(std::int64_t value) override { add(Reply::Type::integer).integer_ = value; }
  void bulk(std::string_view bytes) override { add_text(Reply::Type::string, bytes); }
  void null() override { add(Reply::Type::nil); }
  void null_array() override { add(Reply::Type::nil); }

 private:
  struct OpenAggregate {
    Reply* reply;
    std::size_t missing;
  };

  // Where an element starts. The reply around it is the last one then, or the placed one.
  struct ElementStart {
    std::size_t replies = 0;
    std::size_t bytes = 0;
    std::size_t siblings = 0;
    std::size_t missing = 0;  // Zero if no aggregate was open.
  };

  void mark(Level level) noexcept override;
  void rewind(Level level) noexcept override;
  void aggregate(Aggregate kind, std::size_t size) override;
  void resp3_boolean(bool value) override { add(Reply::Type::boolean).integer_ = value ? 1 : 0; }
  void resp3_double(std::string_view text) override { add_text(Reply::Type::real, text); }
  void resp3_big_number(std::string_view digits) override {
    add_text(Reply::Type::big_number, digits);
  }
  void resp3_verbatim(std::string_view text, std::string_view /*format*/) override { bulk(text); }

  Reply& next_value();
  Reply& add(Reply::Type type, std::size_t text_size = 0);
  void add_text(Reply::Type type, std::string_view text);
  void add_line(Reply::Type type, std::string_view text);

  std::vector<Reply> replies_;
  Reply* place_ = nullptr;
  bool has_placed_ = false;
  std::vector<OpenAggregate> open_;
  std::size_t bytes_ = 0;
  std::size_t replies_before_ = 0;
  std::size_t bytes_before_ = 0;
  ElementStart element_;
  std::size_t reply_limit_ = std::numeric_limits<std::size_t>::max();
};

// `write(ReplyWriter&)` describes the reply, in RESP3's terms.
template <class Write>
Reply build_reply(Write write) {
  Reply reply;
  ReplyBuilder builder;
  builder.set_protocol(Protocol::resp3);
  builder.build_in(reply);
  write(builder);
  return reply;
}

}  // namespace inlay::detail
