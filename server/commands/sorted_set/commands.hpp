#pragma once

// The commands for sorted sets, and for the geospatial indexes that are kept in them.

#include <cstddef>
#include <span>
#include <string_view>

#include "server/core/call.hpp"
#include "server/core/command_table.hpp"
#include "storage/types/sorted_set/sorted_set.hpp"

namespace inlay::detail {

void add_sorted_set_commands(CommandTable& table);
void add_sorted_set_range_commands(CommandTable& table);
void add_sorted_set_pop_commands(CommandTable& table);
void add_sorted_set_algebra_commands(CommandTable& table);
void add_geo_commands(CommandTable& table);

struct AddOptions {
  bool only_new = false;
  bool only_existing = false;
  bool only_greater = false;
  bool only_less = false;
  bool count_changed = false;
  bool increment = false;
};

// ZADD on the call's key, with its reply.
void add_members(Call& call, const AddOptions& options, std::span<const ScoredMember> members);

// Overwrites a key with these distinct members, which may point into it, and replies their number.
void store_members(Call& call, std::string_view key, std::span<ScoredMember> members,
                   std::string_view event);

enum class Scores : std::uint8_t {
  none,
  flat,      // After each member.
  paired,    // In an array with its member.
  standard,  // Paired in RESP3, flat in RESP2.
};

// Writes an array of `count` members: call it once with each.
class MemberReply {
 public:
  MemberReply(ReplyWriter& reply, std::size_t count, Scores scores)
      : reply_(reply),
        scored_(scores != Scores::none),
        paired_(scores == Scores::paired || (scores == Scores::standard && reply.resp3())) {
    reply.array(scored_ && !paired_ ? 2 * count : count);
  }

  void operator()(ScoredMember entry) const {
    if (paired_) reply_.array(2);
    reply_.bulk(entry.member);
    if (scored_) reply_.real(entry.score);
  }

 private:
  ReplyWriter& reply_;
  bool scored_;
  bool paired_;
};

}  // namespace inlay::detail
