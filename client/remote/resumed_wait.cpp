#include "client/remote/resumed_wait.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "client/remote/session_tracker.hpp"

namespace inlay::detail {
namespace {

using std::chrono::milliseconds;

// Where XREAD or XREADGROUP has an option, or the number of its arguments.
std::size_t find_option(Args args, std::string_view option) {
  for (std::size_t i = 1; i < args.size(); ++i) {
    if (is_keyword(args[i], option)) return i;
    if (is_keyword(args[i], "streams")) break;
    if (is_keyword(args[i], "group")) i += 2;
  }
  return args.size();
}

// An id that is `$`, by its position among the arguments and that of its key.
struct NewEntriesId {
  std::size_t key;
  std::size_t id;
};

std::vector<NewEntriesId> find_new_entries_ids(Args args) {
  std::vector<NewEntriesId> found;
  if (!is_keyword(args[0], "xread") || find_option(args, "block") == args.size()) return found;
  const std::size_t first_key = find_option(args, "streams") + 1;
  if (first_key > args.size() || (args.size() - first_key) % 2 != 0) return found;
  const std::size_t count = (args.size() - first_key) / 2;
  for (std::size_t key = first_key; key < first_key + count; ++key) {
    if (args[key + count] == "$") found.push_back({key, key + count});
  }
  return found;
}

}  // namespace

std::vector<std::string> with_time_left(Args args, milliseconds waited) {
  std::vector<std::string> command(args.begin(), args.end());
  const auto timeout = blocking_time(args);
  if (!timeout || *timeout == milliseconds(0)) return command;

  // Zero would mean for ever.
  const std::int64_t left = std::max(*timeout - waited, milliseconds(1)).count();
  const std::string name = to_lower(args[0]);
  if (name.starts_with("xread")) {
    command.at(find_option(args, "block") + 1) = std::to_string(left);
  } else if (name.starts_with("wait")) {
    command.back() = std::to_string(left);
  } else {
    (name.ends_with("mpop") ? command[1] : command.back()) =
        fmt::format("{}.{:03}", left / 1000, left % 1000);
  }
  return command;
}

bool waits_for_new_entries(Args args) { return !find_new_entries_ids(args).empty(); }

std::vector<std::string> with_pinned_ids(Args args, Transport& transport) {
  std::vector<std::string> pinned(args.begin(), args.end());
  for (const auto [key, id] : find_new_entries_ids(args)) {
    const Reply last = transport.call(
        std::array<std::string_view, 6>{"XREVRANGE", args[key], "+", "-", "COUNT", "1"});
    if (last.is_error()) continue;
    pinned[id] = last.array().empty() ? "0-0" : last.array()[0].array().at(0).string();
  }
  return pinned;
}

}  // namespace inlay::detail
