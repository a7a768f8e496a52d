#pragma once

// What the commands of the collection types have in common.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "server/core/call.hpp"
#include "server/core/prefetch.hpp"
#include "storage/keyspace/table_prefetch.hpp"
#include "storage/types/sampling.hpp"

namespace inlay::detail {

// LLEN, SCARD, HLEN, ZCARD and XLEN.
template <class T>
void count_elements(Call& call) {
  const T* value = call.read<T>(call.key());
  call.reply().count(value != nullptr ? value->size() : 0);
}

// SREM, HDEL and ZREM. The event is the command's name.
template <class T>
void remove_elements(Call& call) {
  auto value = call.write<T>(call.key());
  if (!value) return call.reply().integer(0);

  std::size_t removed = 0;
  for (const std::string_view name : call.args_from(2)) removed += value->erase(name) ? 1 : 0;
  if (removed > 0) value.changed(call.command().name, removed);
  call.reply().count(removed);
}

enum class ElementAt : bool { after_key, end };

// The `prefetch` of a command that names a member or a field.
template <class T, ElementAt kAt = ElementAt::after_key>
void prefetch_element(std::span<const Upcoming> requests) {
  TablePrefetch elements;
  for (const Upcoming& request : requests) {
    const T* value = request.value<T>();
    const BucketArray* table = value != nullptr ? value->element_table() : nullptr;
    if (table != nullptr)
      elements.add(*table, kAt == ElementAt::end ? request.args.back() : request.args[2]);
  }
  elements.finish();
}

// Takes an option that has no value, if it comes next, and sets its flag.
inline bool accept_flag(ArgReader& options, std::string_view keyword, bool& flag) {
  const bool found = options.accept(keyword);
  flag = flag || found;
  return found;
}

// A cursor or a part of a stream ID. As lax as strtoull, with which Redis reads them, except that a
// plainly written negative number is refused.
std::optional<std::uint64_t> parse_lax_unsigned(std::string_view text);

// An integer that can be negated.
std::int64_t to_symmetric_integer(const Call& call, std::string_view arg);

// A count of keys, which is above zero.
std::size_t to_key_count(const Call& call, std::string_view arg);

// A count where zero means no limit.
std::size_t to_limit(const Call& call, std::string_view arg,
                     std::string_view error = "ERR LIMIT can't be negative");

// "numkeys key [key ...] first|second [COUNT count]", as LMPOP and ZMPOP take it.
struct MultiPop {
  Args keys;
  bool from_first = false;  // Which of the two arguments was given.
  std::size_t count = 1;
};
MultiPop parse_multi_pop(const Call& call, Args args, std::string_view first,
                         std::string_view second);

// "count [with_option]", as SRANDMEMBER, HRANDFIELD and ZRANDMEMBER take it.
struct RandomPicks {
  std::uint64_t wanted = 0;
  Repeats repeats = Repeats::forbidden;
  bool with_values = false;

  // How many to pick from a collection that is not empty. Fails at once if no reply can hold them.
  std::uint64_t count_among(std::size_t size, const Call& call) const;
};
RandomPicks parse_random_picks(const Call& call, Args args, std::string_view with_option);

}  // namespace inlay::detail
