#include "client/reply_builder.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "protocol/resp_writer.hpp"

namespace inlay::detail {

void ReplyBuilder::mark(Level level) noexcept {
  if (level == Level::reply) {
    replies_before_ = replies_.size();
    bytes_before_ = bytes_;
  } else if (open_.empty()) {
    element_ = {replies_.size(), bytes_};
  } else {
    element_ = {replies_.size(), bytes_, open_[0].reply->elements_.size(), open_[0].missing};
  }
}

void ReplyBuilder::rewind(Level level) noexcept {
  const ElementStart start =
      level == Level::reply ? ElementStart{replies_before_, bytes_before_} : element_;
  open_.clear();
  replies_.resize(std::min(replies_.size(), start.replies));
  bytes_ = start.bytes;
  if (start.missing > 0) {
    Reply& outer = place_ != nullptr ? *place_ : replies_.back();
    outer.elements_.resize(std::min(outer.elements_.size(), start.siblings));
    open_.push_back({&outer, start.missing});  // It has had room for this before.
  } else if (std::exchange(has_placed_, false)) {
    *place_ = Reply();
  }
}

// The nil value that the next write fills.
[[gnu::noinline]] Reply& ReplyBuilder::next_value() {
  if (open_.empty()) return place_ != nullptr ? *place_ = Reply() : replies_.emplace_back();
  // An aggregate is dropped from `open_` as its last element starts, so the top one takes this.
  Reply& element = open_.back().reply->elements_.emplace_back();
  if (--open_.back().missing == 0) open_.pop_back();
  return element;
}

Reply& ReplyBuilder::add(Reply::Type type, std::size_t text_size) {
  bytes_ += sizeof(Reply) + text_size;
  if (bytes_ - bytes_before_ > reply_limit_) throw ReplyTooLarge();
  Reply& reply = place_ != nullptr && !std::exchange(has_placed_, true) ? *place_ : next_value();
  reply.type_ = type;
  return reply;
}

[[gnu::flatten]] void ReplyBuilder::add_text(Reply::Type type, std::string_view text) {
  add(type, text.size()).text_ = std::string(text);
}

[[gnu::flatten]] void ReplyBuilder::add_line(Reply::Type type, std::string_view text) {
  std::string& line = add(type, text.size()).text_;
  for (const char c : text) line.push_back(c == '\r' || c == '\n' ? ' ' : c);
}

void ReplyBuilder::aggregate(Aggregate kind, std::size_t size) {
  // A declared size is trusted only this far.
  constexpr std::size_t kMaxReserved = 1024;
  constexpr Reply::Type kTypes[] = {Reply::Type::array, Reply::Type::map, Reply::Type::set,
                                    Reply::Type::push};
  Reply& reply = add(kTypes[static_cast<std::size_t>(kind)]);
  const std::size_t elements = kind == Aggregate::map ? 2 * size : size;
  if (elements == 0) return;
  reply.elements_.reserve(std::min(elements, kMaxReserved));
  open_.push_back({&reply, elements});
}

}  // namespace inlay::detail
