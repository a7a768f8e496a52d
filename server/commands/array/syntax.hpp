#pragma once

// How the array commands spell indexes. A `to_` function rejects a malformed argument.

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "protocol/up_to_nul.hpp"
#include "server/commands/collections.hpp"
#include "storage/types/array/array.hpp"

namespace inlay::detail {

inline ArrayIndex to_array_index(const Call& call, std::string_view arg,
                                 ArrayIndex highest = kMaxArrayIndex) {
  const auto index = parse_lax_unsigned(up_to_nul(arg));
  if (index && *index <= highest) return *index;
  call.reject("ERR invalid array index");
  return 0;
}

// Of the first two arguments.
inline ArrayRange to_array_range(const Call& call, Args args) {
  return {to_array_index(call, args[0]), to_array_index(call, args[1])};
}

inline std::size_t to_positive_limit(const Call& call, std::string_view arg) {
  const std::int64_t limit = to_integer(call, arg);
  if (limit <= 0) call.reject("ERR LIMIT must be positive");
  return static_cast<std::size_t>(limit);
}

// An index or a length, which may be too large for an integer reply.
inline void reply_index(ReplyWriter& reply, ArrayIndex index) {
  index <= INT64_MAX ? reply.count(index) : reply.big_number(NumberText(index));
}

// A missing key reads as an array with no elements.
inline void reply_element(ReplyWriter& reply, const Array* array, ArrayIndex index) {
  ArrayElement::Scratch scratch;
  reply.bulk_or_null(array != nullptr ? array->get(index, scratch) : std::nullopt);
}

inline void reply_index_and_value(ReplyWriter& reply, ArrayIndex index, std::string_view value) {
  reply.array(2);
  reply_index(reply, index);
  reply.bulk(value);
}

}  // namespace inlay::detail
