#pragma once

// Arguments that the commands of lists, sets, hashes and sorted sets have in common.

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "protocol/args.hpp"
#include "storage/types/repeats.hpp"

namespace inlay::detail {

class Call;

// An integer that can be negated.
std::int64_t to_symmetric_integer(std::string_view arg);

// A count of keys, which is above zero.
std::size_t to_key_count(std::string_view arg);

// The value of an ...INTERCARD's LIMIT, where zero means no limit.
std::size_t to_cardinality_limit(std::string_view arg);

// "numkeys key [key ...] first|second [COUNT count]", as LMPOP and ZMPOP take it.
struct MultiPop {
  Args keys;
  bool from_first = false;  // Which of the two arguments was given.
  std::size_t count = 1;
};
MultiPop parse_multi_pop(Args args, std::string_view first, std::string_view second);

// "count [with_word]", as SRANDMEMBER, HRANDFIELD and ZRANDMEMBER take it.
struct RandomPicks {
  std::uint64_t wanted = 0;
  Repeats repeats = Repeats::forbidden;
  bool with_values = false;

  // How many to pick from a collection that is not empty. Fails at once if no reply can hold them.
  std::uint64_t count_among(std::size_t size, const Call& call) const;
};
RandomPicks parse_random_picks(Args args, std::string_view with_word);

}  // namespace inlay::detail
