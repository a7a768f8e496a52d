#include "server/commands/string/string_reply.hpp"

namespace inlay::detail {

void reply_large_string(ReplyWriter& reply, const Entry& entry, std::string_view part) {
  // A share keeps the whole string alive, while output limits count only the part.
  if (part.size() < entry.string().size() / 2) return reply.bulk(part);
  reply.shared_bulk({part, entry.share_string().owner});
}

HeldString::HeldString(const Entry* entry) {
  if (entry == nullptr) return;
  if (entry->string().size() < LongString::kMinShared) {
    value_.emplace<std::string>(entry->string());
  } else {
    value_ = entry->share_string();
  }
}

void HeldString::reply(ReplyWriter& out) const {
  if (const auto* copy = std::get_if<std::string>(&value_)) return out.bulk(*copy);
  if (const auto* shared = std::get_if<SharedBytes>(&value_)) return out.shared_bulk(*shared);
  out.null();
}

}  // namespace inlay::detail
