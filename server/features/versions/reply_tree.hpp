#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/reply_writer.hpp"

namespace inlay::detail {

// A reply, or one element of it.
struct ReplyNode {
  enum class Kind : std::uint8_t {
    status,
    error,
    integer,
    bulk,
    null,
    null_array,
    boolean,
    real,
    printed_real,  // The command has chosen its digits.
    big_number,
    verbatim,
    array,
    map,
    set,
    push,
  };

  void write(ReplyWriter& out) const;

  Kind kind = Kind::null;
  std::int64_t number = 0;
  std::string text;
  std::vector<ReplyNode> items;  // A map's names and values alternate.
};

// Keeps one reply, so that it can be changed before it is sent. It is for commands that nest their
// replies only a few levels deep and run no others.
class ReplyTree final : public ReplyWriter {
 public:
  // A reply that takes over `limit` bytes here throws ReplyTooLarge.
  ReplyTree(Protocol protocol, std::size_t limit) : limit_(limit) { set_protocol(protocol); }

  // Empty if the command has blocked.
  std::vector<ReplyNode>& replies() { return replies_; }

  void status(std::string_view text) override { add(Kind::status, text); }
  void error(std::string_view text) override { add(Kind::error, text); }
  void integer(std::int64_t value) override { add(Kind::integer).number = value; }
  void bulk(std::string_view bytes) override { add(Kind::bulk, bytes); }
  void null() override { add(Kind::null); }
  void null_array() override { add(Kind::null_array); }
  void real(double value) override;

 private:
  using Kind = ReplyNode::Kind;

  struct OpenAggregate {
    std::vector<ReplyNode>* items;
    std::size_t missing;
  };

  void mark(Level /*level*/) noexcept override {}
  void rewind(Level level) noexcept override;
  void aggregate(Aggregate kind, std::size_t size) override;
  void resp3_boolean(bool value) override { add(Kind::boolean).number = value ? 1 : 0; }
  void resp3_double(std::string_view text) override { add(Kind::printed_real, text); }
  void resp3_big_number(std::string_view digits) override { add(Kind::big_number, digits); }
  void resp3_verbatim(std::string_view text, std::string_view /*format*/) override {
    add(Kind::verbatim, text);
  }

  ReplyNode& add(Kind kind, std::string_view text = {});

  std::size_t limit_;
  std::size_t size_ = 0;
  std::vector<ReplyNode> replies_;
  std::vector<OpenAggregate> open_;
};

}  // namespace inlay::detail
