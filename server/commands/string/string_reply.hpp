#pragma once

// How a stored string becomes a reply. A large one is shared with the reply, not copied.

#include <string>
#include <string_view>
#include <variant>

#include "protocol/reply_writer.hpp"
#include "storage/keyspace/entry.hpp"

namespace inlay::detail {

[[gnu::noinline]] void reply_large_string(ReplyWriter& reply, const Entry& entry,
                                          std::string_view part);

// `part` lies in the entry's string.
inline void reply_string(ReplyWriter& reply, const Entry& entry, std::string_view part) {
  part.size() < LongString::kMinShared ? reply.bulk(part) : reply_large_string(reply, entry, part);
}

// All of the string, or null for no entry.
inline void reply_string(ReplyWriter& reply, const Entry* entry) {
  entry != nullptr ? reply_string(reply, *entry, entry->string()) : reply.null();
}

// A string, or null, that is to be the reply after its key has been changed.
class HeldString {
 public:
  explicit HeldString(const Entry* entry);

  explicit operator bool() const { return !std::holds_alternative<std::monostate>(value_); }
  void reply(ReplyWriter& out) const;

 private:
  std::variant<std::monostate, std::string, SharedBytes> value_;
};

}  // namespace inlay::detail
