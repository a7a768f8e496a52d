#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <stdexcept>
#include <string_view>

#include "protocol/args.hpp"
#include "protocol/byte_buffer.hpp"
#include "protocol/output_queue.hpp"
#include "protocol/reply_writer.hpp"

namespace inlay::detail {

// Thrown by the write that would take one reply past its cap.
class ReplyTooLarge : public std::length_error {
 public:
  ReplyTooLarge() : std::length_error("reply is larger than the limit") {}
};

// Encodes replies as RESP2 or RESP3, one after another, into its output. A write that throws adds
// nothing. Used by one thread at a time.
class RespWriter final : public ReplyWriter {
 public:
  // What `shared_bulk` does with its bytes.
  enum class Sharing : std::uint8_t { copy, refer };

  RespWriter() = default;
  explicit RespWriter(Sharing sharing) : sharing_(sharing) {}

  // Caps the bytes from one `begin_reply` to the next. There is no cap at first.
  void set_reply_limit(std::size_t bytes) { reply_limit_ = bytes; }

  // What has been written. Bytes that are taken from here can no longer be discarded.
  OutputQueue& output() { return output_; }
  const OutputQueue& output() const { return output_; }
  // The copied part of it, which is all of it unless the writer may `refer`.
  ByteBuffer& buffer() { return output_.copied(); }
  const ByteBuffer& buffer() const { return output_.copied(); }
  std::string_view bytes() const { return buffer().view(); }

  void ok() override;
  void status(std::string_view text) override;
  void error(std::string_view text) override;
  void integer(std::int64_t value) override;
  void bulk(std::string_view bytes) override;
  void shared_bulk(const SharedBytes& bytes) override;
  void null() override;
  void null_array() override;
  std::size_t reply_size() const noexcept override { return reply_size_; }

 private:
  void mark(Level level) noexcept override {
    level == Level::reply ? reply_size_ = 0 : element_start_ = reply_size_;
  }
  void rewind(Level level) noexcept override;
  void aggregate(Aggregate kind, std::size_t size) override;
  void resp3_boolean(bool value) override;
  void resp3_double(std::string_view text) override;
  void resp3_big_number(std::string_view digits) override;
  void resp3_verbatim(std::string_view text, std::string_view format) override;

  void line(char type, std::string_view text);
  void literal(std::string_view bytes);
  char* prepare(std::size_t payload);
  void commit(const char* start, const char* end);

  Sharing sharing_ = Sharing::copy;
  OutputQueue output_;
  std::size_t reply_size_ = 0;
  std::size_t element_start_ = 0;  // Within the reply.
  std::size_t reply_limit_ = std::numeric_limits<std::size_t>::max();
};

// Appends a command as clients send it: an array of bulk strings. All of it, or on failure none.
void append_request(ByteBuffer& out, Args args);

}  // namespace inlay::detail
