#include "client/reply_builder.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "protocol/resp_writer.hpp"

namespace inlay::detail {

void ReplyBuilder::begin_reply() noexcept {
  replies_before_ = replies_.size();
  bytes_before_ = bytes_;
}

void ReplyBuilder::discard_reply() noexcept {
  open_.clear();
  replies_.resize(std::min(replies_.size(), replies_before_));
  if (std::exchange(has_placed_, false)) *place_ = Reply();
  bytes_ = bytes_before_;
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

void write_reply(const Reply& reply, ReplyWriter& out) {
  switch (reply.type()) {
    case Reply::Type::nil: return out.null();
    case Reply::Type::status: return out.status(reply.string());
    case Reply::Type::error: return out.error(reply.string());
    case Reply::Type::integer: return out.integer(reply.integer());
    case Reply::Type::string: return out.bulk(reply.string());
    case Reply::Type::real: return out.real(reply.real());
    case Reply::Type::boolean: return out.boolean(reply.integer() != 0);
    case Reply::Type::big_number: return out.big_number(reply.string());
    case Reply::Type::array: out.array(reply.array().size()); break;
    case Reply::Type::map: out.map(reply.array().size() / 2); break;
    case Reply::Type::set: out.set(reply.array().size()); break;
    case Reply::Type::push: out.push(reply.array().size()); break;
  }
  for (const Reply& element : reply.array()) write_reply(element, out);
}

}  // namespace inlay::detail
