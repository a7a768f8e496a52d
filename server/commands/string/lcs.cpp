// The longest common subsequence of two strings.

#include <algorithm>
#include <string>
#include <vector>

#include "server/commands/string/commands.hpp"
#include "server/core/call.hpp"

namespace inlay::detail {
namespace {

// A stretch that is contiguous in both strings.
struct Run {
  std::size_t in_a;
  std::size_t in_b;
  std::size_t length;
};

// The runs of one longest subsequence, last first. Ties go as Redis breaks them.
std::vector<Run> common_runs(std::string_view a, std::string_view b) {
  std::vector<std::uint32_t> lengths((a.size() + 1) * (b.size() + 1));
  const auto best = [&](std::size_t i, std::size_t j) -> std::uint32_t& {
    return lengths[i * (b.size() + 1) + j];
  };
  for (std::size_t i = 1; i <= a.size(); ++i) {
    for (std::size_t j = 1; j <= b.size(); ++j) {
      best(i, j) =
          a[i - 1] == b[j - 1] ? best(i - 1, j - 1) + 1 : std::max(best(i - 1, j), best(i, j - 1));
    }
  }

  std::vector<Run> runs;
  for (std::size_t i = a.size(), j = b.size(); i > 0 && j > 0;) {
    if (a[i - 1] != b[j - 1]) {
      best(i - 1, j) > best(i, j - 1) ? --i : --j;
      continue;
    }
    if (runs.empty() || runs.back().in_a != i || runs.back().in_b != j) runs.emplace_back();
    runs.back() = {--i, --j, runs.back().length + 1};
  }
  return runs;
}

void reply_matches(ReplyWriter& reply, const std::vector<Run>& runs, bool with_lengths) {
  reply.array(runs.size());
  for (const Run& run : runs) {
    reply.array(with_lengths ? 3 : 2);
    for (const std::size_t start : {run.in_a, run.in_b}) {
      reply.array(2);
      reply.count(start);
      reply.count(start + run.length - 1);
    }
    if (with_lengths) reply.count(run.length);
  }
}

std::string_view string_at(const Call& call, std::string_view key) {
  const Entry* entry = call.read_any(key);
  if (entry != nullptr && entry->is_string()) return entry->string();
  if (entry != nullptr) call.reject("ERR The specified keys must contain string values");
  return {};
}

void lcs(Call& call) {
  const std::string_view a = string_at(call, call.arg(1));
  const std::string_view b = string_at(call, call.arg(2));
  bool only_length = false, indexes = false, with_lengths = false;
  std::int64_t shortest = 0;
  for (ArgReader options(call, call.args_from(3)); options;) {
    if (options.accept("LEN")) {
      only_length = true;
    } else if (options.accept("IDX")) {
      indexes = true;
    } else if (options.accept("WITHMATCHLEN")) {
      with_lengths = true;
    } else if (options.accept("MINMATCHLEN", 1)) {
      shortest = to_integer(call, options.next());
    } else {
      return call.reply_error(kErrSyntax);
    }
  }
  if (call.has_failed()) return;
  if (only_length && indexes) {
    return call.reply_error("ERR If you want both the length and indexes, please just use IDX.");
  }
  const auto cells =
      static_cast<std::size_t>(call.config().proto_max_bulk_len) / sizeof(std::uint32_t);
  if (a.size() + 1 > cells / (b.size() + 1)) {
    return call.reply_error(
        "ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len");
  }

  std::vector<Run> runs = common_runs(a, b);
  std::string common;
  for (auto run = runs.rbegin(); run != runs.rend(); ++run)
    common += a.substr(run->in_a, run->length);
  ReplyWriter& reply = call.reply();
  if (only_length) return reply.count(common.size());
  if (!indexes) return reply.bulk(common);

  std::erase_if(runs, [&](const Run& run) { return std::cmp_less(run.length, shortest); });
  reply.map(2);
  reply.bulk("matches");
  reply_matches(reply, runs, with_lengths);
  reply.bulk("len");
  reply.count(common.size());
}

// clang-format off
constexpr Command kLcsCommands[] = {
    {.name = "lcs", .run = lcs, .arity = -3, .flags = kReadOnly, .keys = {key_range(1, 1, kRO | kAccess)},
     .since = "7.0.0", .syntax = "key1 key2 [LEN] [IDX] [MINMATCHLEN min-match-len] [WITHMATCHLEN]",
     .summary = "Finds the longest subsequence that two strings share."},
};
// clang-format on

}  // namespace

void add_lcs_commands(CommandTable& table) { table.add(Group::string, kLcsCommands); }

}  // namespace inlay::detail
