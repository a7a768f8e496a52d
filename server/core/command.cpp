#include "server/core/command.hpp"

#include <algorithm>
#include <optional>

#include "protocol/number.hpp"
#include "server/core/call.hpp"

namespace inlay::detail {
namespace {

// The position of the first argument that the specification is about.
std::optional<std::int64_t> begin_search(const KeySpec& spec, Args args) {
  if (spec.begin == KeySpec::Begin::index) return spec.index;
  if (spec.begin != KeySpec::Begin::keyword) return std::nullopt;
  const std::int64_t size = std::ssize(args);
  const int step = spec.index < 0 ? -1 : 1;
  for (std::int64_t at = spec.index < 0 ? size + spec.index : spec.index; at >= 1 && at < size - 1;
       at += step) {
    if (is_keyword(args[static_cast<std::size_t>(at)], spec.keyword)) return at + 1;
  }
  return std::nullopt;
}

}  // namespace

std::vector<KeyUse> keys_of(const Command& command, Args args) {
  if (command.find_keys != nullptr) return command.find_keys(args);
  const std::int64_t size = std::ssize(args);
  std::vector<KeyUse> keys;
  for (const KeySpec& spec : command.keys) {
    const auto begin = begin_search(spec, args);
    if (!begin || *begin >= size) continue;
    std::int64_t first = *begin;
    std::int64_t last = 0;
    if (spec.find == KeySpec::Find::keynum) {
      const auto count = parse_integer(args[static_cast<std::size_t>(first++)]);
      if (!count || *count < 0 || *count > size) return {};
      last = first + (*count - 1) * spec.step;
    } else if (spec.last >= 0) {
      last = first + spec.last;
    } else {
      last = first + (size - first) / std::max(spec.limit, 1) + spec.last;
    }
    if (last >= size) return {};
    for (std::int64_t at = first; at <= last; at += spec.step) {
      keys.push_back({static_cast<std::size_t>(at), spec.flags});
    }
  }
  return keys;
}

void reply_help(Call& call) {
  const RegisteredCommand& parent = *call.command().parent;
  ReplyWriter& reply = call.reply();
  reply.array(1 + 2 * parent.subcommands.size());
  reply.status(to_upper(parent.name) + " <subcommand> [<arg> [value] [opt] ...]. Subcommands are:");
  for (const RegisteredCommand* subcommand : parent.subcommands) {
    std::string usage = to_upper(subcommand->name.substr(parent.name.size() + 1));
    if (!subcommand->syntax.empty()) usage.append(" ").append(subcommand->syntax);
    reply.status(usage);
    reply.status("    " + std::string(subcommand->summary));
  }
}

}  // namespace inlay::detail
