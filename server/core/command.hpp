#pragma once

// A row of the command table. It is all that dispatch, COMMAND, ACL, transactions, scripts and the
// generated manual know of a command.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/args.hpp"

namespace inlay::detail {

class Call;
struct Upcoming;

template <class Tag>
struct Flags {
  std::uint32_t bits = 0;
  constexpr bool any(Flags other) const { return (bits & other.bits) != 0; }
  constexpr Flags operator|(Flags other) const { return {bits | other.bits}; }
  constexpr bool operator==(const Flags&) const = default;
};

// As COMMAND INFO lists them.
using CommandFlags = Flags<struct CommandTag>;
constexpr CommandFlags kWrite{1 << 0}, kReadOnly{1 << 1}, kDenyOom{1 << 2}, kAdmin{1 << 3},
    kPubSub{1 << 4}, kNoScript{1 << 5}, kBlocking{1 << 6}, kLoading{1 << 7}, kStale{1 << 8},
    kSkipMonitor{1 << 9}, kSkipSlowlog{1 << 10}, kFast{1 << 11}, kNoAuth{1 << 12},
    kNoMandatoryKeys{1 << 13}, kNoAsyncLoading{1 << 14}, kNoMulti{1 << 15}, kAllowBusy{1 << 16},
    kAsking{1 << 17};
// Not listed there. It can write without being a write command, as EVAL and PUBLISH:
constexpr CommandFlags kMayReplicate{1 << 20};
// A subscribed RESP2 client may send it:
constexpr CommandFlags kWhileSubscribed{1 << 21};
// It runs at once inside MULTI:
constexpr CommandFlags kNotQueued{1 << 22};
// It is refused whenever writes are, so that a health check notices:
constexpr CommandFlags kHealthCheck{1 << 23};
// No pause and no injected fault applies to it:
constexpr CommandFlags kNeverHeld{1 << 24};

// The ACL categories that follow neither from the flags nor from the group.
using Categories = Flags<struct CategoryTag>;
constexpr Categories kAclKeyspace{1 << 0}, kAclRead{1 << 1}, kAclWrite{1 << 2}, kAclSet{1 << 3},
    kAclSortedSet{1 << 4}, kAclList{1 << 5}, kAclHash{1 << 6}, kAclString{1 << 7},
    kAclBitmap{1 << 8}, kAclHyperLogLog{1 << 9}, kAclGeo{1 << 10}, kAclStream{1 << 11},
    kAclPubSub{1 << 12}, kAclAdmin{1 << 13}, kAclFast{1 << 14}, kAclSlow{1 << 15},
    kAclBlocking{1 << 16}, kAclDangerous{1 << 17}, kAclConnection{1 << 18},
    kAclTransaction{1 << 19}, kAclScripting{1 << 20}, kAclArray{1 << 21};
// Those that Redis's modules add.
constexpr Categories kAclBloom{1 << 24}, kAclJson{1 << 25};

// As COMMAND DOCS groups them. Each but `server`, `cluster` and `pubsub` brings its ACL category;
// `generic` brings @keyspace unless the row names categories of its own.
enum class Group : std::uint8_t {
  generic,
  string,
  list,
  set,
  sorted_set,
  hash,
  bitmap,
  hyperloglog,
  geo,
  stream,
  array,
  pubsub,
  transactions,
  scripting,
  connection,
  cluster,
  server,
  // In Redis these are modules.
  bloom,
  json,
};

// The flags of a key specification.
using KeyFlags = Flags<struct KeyTag>;
constexpr KeyFlags kRO{1 << 0}, kRW{1 << 1}, kOW{1 << 2}, kRM{1 << 3}, kAccess{1 << 4},
    kUpdate{1 << 5}, kInsert{1 << 6}, kDelete{1 << 7}, kNotKey{1 << 8}, kIncomplete{1 << 9},
    kVariableFlags{1 << 10};

// Where a run of keys lies among the arguments, in the terms of Redis's key specifications.
struct KeySpec {
  enum class Begin : std::uint8_t { none, index, keyword, unknown };
  enum class Find : std::uint8_t { range, keynum, unknown };

  KeyFlags flags;
  Begin begin = Begin::none;
  Find find = Find::range;
  int index = 0;  // Of the first argument, or where the search for the keyword starts.
  std::string_view keyword;
  int last = 0;  // For a range: after the first key, or if negative, from the end.
  int step = 1;
  int limit = 0;  // For a range to the end: only one in this many of the arguments are keys.
};

constexpr KeySpec key_at(int index, KeyFlags flags) {
  return {.flags = flags, .begin = KeySpec::Begin::index, .index = index};
}
constexpr KeySpec key_range(int index, int last, KeyFlags flags, int step = 1) {
  return {
      .flags = flags, .begin = KeySpec::Begin::index, .index = index, .last = last, .step = step};
}
// A count at `index`, and that many keys after it.
constexpr KeySpec counted_keys(int index, KeyFlags flags, int step = 1) {
  return {flags, KeySpec::Begin::index, KeySpec::Find::keynum, index, {}, 0, step};
}
constexpr KeySpec keys_after(std::string_view keyword, int search_from, KeyFlags flags,
                             int last = 0, int limit = 0) {
  return {flags, KeySpec::Begin::keyword, KeySpec::Find::range, search_from, keyword, last, 1,
          limit};
}
constexpr KeySpec unknown_keys(KeyFlags flags) {
  return {flags, KeySpec::Begin::unknown, KeySpec::Find::unknown};
}

struct KeyUse {
  std::size_t index;
  KeyFlags flags;
};

struct Command {
  // In lower case. A subcommand is "parent|child", in a row after its parent's. A parent needs no
  // `run`, and its HELP subcommand can be `reply_help`.
  std::string_view name;
  void (*run)(Call&) = nullptr;
  int arity = 0;  // The count of arguments; if negative, the least.
  CommandFlags flags;
  std::array<KeySpec, 3> keys{};
  // For a command whose specifications cannot tell all: this is asked in their place.
  std::vector<KeyUse> (*find_keys)(Args) = nullptr;
  // For a command that runs others: what its flags come to with these arguments.
  CommandFlags (*find_flags)(const Call&) = nullptr;
  // For a command that searches in the value of its first argument: starts loading what these
  // requests of a pipeline will look for.
  void (*prefetch)(std::span<const Upcoming>) = nullptr;
  // Goes before the error whenever the command is refused.
  std::string_view refusal_prefix;
  Categories categories;
  std::string_view tips;     // COMMAND INFO's, with spaces between.
  std::string_view since;    // The Redis version that brought it.
  std::string_view syntax;   // After the name: "key [NX | XX] [EX seconds] member [member ...]".
  std::string_view summary;  // One sentence.
  std::string_view differs;  // How it differs from Redis, if it does.
};

// A row with what the table has worked out for it.
struct RegisteredCommand : Command {
  std::size_t id = 0;          // Its position in the table.
  std::size_t likely_key = 1;  // The argument that is worth prefetching.
  Group group = Group::generic;
  Categories acl;           // All of its categories.
  bool is_renamed = false;  // It, or its parent.
  bool is_too_new = false;  // For the server's `redis-version`.
  // What a client sends for it, in lower case: of a subcommand, the second argument. Empty if no
  // client can call it.
  std::string_view called_as;
  const RegisteredCommand* parent = nullptr;
  std::vector<const RegisteredCommand*> subcommands;

  bool accepts(std::size_t count) const {
    return arity < 0 ? count >= static_cast<std::size_t>(-arity)
                     : count == static_cast<std::size_t>(arity);
  }
};

// The keys among a command's arguments, with those marked kNotKey. None if its counts are
// malformed.
std::vector<KeyUse> keys_of(const Command& command, Args args);

// The handler of every HELP subcommand: lists its siblings' syntax and summaries.
void reply_help(Call& call);

}  // namespace inlay::detail
