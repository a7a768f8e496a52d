#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "protocol/resp_writer.hpp"

namespace inlay::detail {

// Takes the replies that nobody reads: those of the AOF's commands, and under CLIENT REPLY OFF. It
// keeps only an error's text, and has a cap like any writer, since some replies have no other end.
class NullWriter final : public ReplyWriter {
 public:
  void set_reply_limit(std::size_t bytes) { reply_limit_ = bytes; }
  // The first error of the latest reply.
  const std::optional<std::string>& first_error() const { return first_error_; }

  void status(std::string_view text) override { add(text.size()); }
  void error(std::string_view text) override {
    if (!first_error_) first_error_ = text;
  }
  void integer(std::int64_t /*value*/) override { add(0); }
  void bulk(std::string_view bytes) override { add(bytes.size()); }
  void null() override { add(0); }
  void null_array() override { add(0); }

 private:
  void mark(Level level) noexcept override {
    if (level == Level::reply) rewind(level);
    size_before_element_ = size_;
  }
  void rewind(Level level) noexcept override {
    size_ = level == Level::reply ? 0 : size_before_element_;
    if (level == Level::reply) first_error_.reset();
  }
  void aggregate(Aggregate /*kind*/, std::size_t /*size*/) override { add(0); }
  void resp3_boolean(bool /*value*/) override { add(0); }
  void resp3_double(std::string_view text) override { bulk(text); }
  void resp3_big_number(std::string_view digits) override { bulk(digits); }
  void resp3_verbatim(std::string_view text, std::string_view /*format*/) override { bulk(text); }

  void add(std::size_t payload) {
    constexpr std::size_t kFraming = 6;
    size_ += kFraming + payload;
    if (size_ > reply_limit_) throw ReplyTooLarge();
  }

  std::size_t size_ = 0;
  std::size_t size_before_element_ = 0;
  std::size_t reply_limit_ = SIZE_MAX;
  std::optional<std::string> first_error_;
};

}  // namespace inlay::detail
