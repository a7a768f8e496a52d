// How the replies and errors of Redis's commands have changed since 6.2.

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <utility>

#include "protocol/number.hpp"
#include "protocol/seventeen_digits.hpp"
#include "server/features/versions/changes.hpp"

namespace inlay::detail {
namespace {

using enum Release;
using Kind = ReplyNode::Kind;

// In RESP2 a map is an array, so only a path tells it from a user's data.
void drop_fields_at(ReplyNode& node, std::string_view path, std::string_view names) {
  const std::string_view step = path.substr(0, path.find(' '));
  const std::string_view rest = path.substr(std::min(step.size() + 1, path.size()));
  if (step == "*") {
    for (ReplyNode& item : node.items) drop_fields_at(item, rest, names);
    return;
  }
  for (auto name = node.items.begin(); node.items.end() - name >= 2;) {
    if (!step.empty() && name->text == step) drop_fields_at(name[1], rest, names);
    name =
        step.empty() && is_among(name->text, names) ? node.items.erase(name, name + 2) : name + 2;
  }
}

void drop_fields(ReplyNode& reply, const NewReply& row) {
  drop_fields_at(reply, row.path, row.names);
}

void drop_elements(ReplyNode& reply, const NewReply& row) {
  std::erase_if(reply.items, [&](const ReplyNode& item) { return is_among(item.text, row.names); });
}

// From lines of `name=value` pairs, whose first pair always stays.
void drop_client_fields(ReplyNode& reply, const NewReply& row) {
  std::string kept;
  for (std::string_view rest = reply.text; !rest.empty();) {
    const std::string_view pair = rest.substr(0, rest.find_first_of(" \n", 1));
    if (pair[0] != ' ' || !is_among(pair.substr(1, pair.find('=') - 1), row.names)) kept += pair;
    rest.remove_prefix(pair.size());
  }
  reply.text = std::move(kept);
}

void drop_last_element(ReplyNode& reply, const NewReply& /*row*/) { reply.items.pop_back(); }

// Redis 6 has neither tips, key specifications nor subcommands.
void shorten_command_rows(ReplyNode& reply, const NewReply& /*row*/) {
  constexpr std::size_t kOldSize = 7;
  for (ReplyNode& command : reply.items)
    command.items.resize(std::min(command.items.size(), kOldSize));
}

// Redis 6 lists the patterns of keys and channels, each without its sign.
void list_patterns(ReplyNode& user, const NewReply& /*row*/) {
  for (std::size_t i = 1; i < user.items.size(); i += 2) {
    if (!is_among(user.items[i - 1].text, "keys channels")) continue;
    const std::string rules = std::exchange(user.items[i], {.kind = Kind::array}).text;
    for (std::size_t at = 0; at < rules.size();) {
      const std::string rule = rules.substr(at, rules.find(' ', at) - at);
      user.items[i].items.push_back({.kind = Kind::bulk, .text = rule.substr(1)});
      at += rule.size() + 1;
    }
  }
}

std::string in_17_digits(const std::string& number) {
  const auto value = parse_double(number);
  return value ? std::string(SeventeenDigits(*value).view()) : number;
}

void print_17_digits(ReplyNode& reply, const NewReply& row) {
  if (reply.kind == Kind::real) reply.text = in_17_digits(reply.text);
  for (ReplyNode& item : reply.items) print_17_digits(item, row);
}

void scan_17_digits(ReplyNode& reply, const NewReply& /*row*/) {
  std::vector<ReplyNode>& pairs = reply.items.back().items;
  for (std::size_t i = 1; i < pairs.size(); i += 2) pairs[i].text = in_17_digits(pairs[i].text);
}

void print_17_decimals(ReplyNode& reply, const NewReply& row) {
  if (reply.kind == Kind::real) {
    reply.text = fmt::format("{:.17f}", parse_double(reply.text).value());
    reply.text.erase(reply.text.find_last_not_of('0') + 1);
    if (reply.text.ends_with('.')) reply.text.pop_back();
  }
  for (ReplyNode& item : reply.items) print_17_decimals(item, row);
}

constexpr std::string_view kWithCoordinates =
    "geopos geosearch georadius georadius_ro georadiusbymember georadiusbymember_ro";
constexpr std::string_view kClientLines = "client|list client|info";
constexpr std::string_view kWithScores =
    "zadd zincrby zscore zmscore zrange zrevrange zrangebyscore zrevrangebyscore zpopmin zpopmax "
    "bzpopmin bzpopmax zmpop bzmpop zrandmember zunion zinter zdiff";

constexpr NewReply kNewReplies[] = {
    {{v7_0, "acl|getuser"}, drop_fields, "selectors"},
    {{v7_0, "acl|getuser"}, list_patterns},
    {{v7_0, kClientLines}, drop_client_fields, "ssub multi-mem rbs rbp resp"},
    {{v7_0, "command command|info"}, shorten_command_rows},
    {{v7_0, "xautoclaim"}, drop_last_element},
    {{v7_0, "xinfo|groups"}, drop_fields, "entries-read lag", "*"},
    {{v7_0, "xinfo|stream"},
     drop_fields,
     "max-deleted-entry-id entries-added recorded-first-entry-id"},
    {{v7_0, "xinfo|stream"}, drop_fields, "entries-read lag", "groups *"},
    {{v7_2, "acl|log"}, drop_fields, "entry-id timestamp-created timestamp-last-updated", "*"},
    {{v7_2, kClientLines}, drop_client_fields, "lib-name lib-ver"},
    {{v7_2, "xinfo|consumers"}, drop_fields, "inactive", "*"},
    {{v7_2, "xinfo|stream"}, drop_fields, "active-time", "groups * consumers *"},
    {{v7_2, kWithScores}, print_17_digits},
    {{v7_2, "zscan"}, scan_17_digits},
    {{v7_4, kClientLines}, drop_client_fields, "watch"},
    {{v8_0, "acl|cat"}, drop_elements, "json bloom"},
    {{v8_0, kWithCoordinates}, print_17_decimals},
    {{v8_0, kClientLines}, drop_client_fields, "io-thread"},
    {{v8_2, kClientLines}, drop_client_fields, "tot-net-in tot-net-out tot-cmds"},
    {{v8_6, "xinfo|stream"},
     drop_fields,
     "idmp-duration idmp-maxsize pids-tracked iids-tracked iids-added iids-duplicates"},
    {{v8_8, "acl|cat"}, drop_elements, "array"},
    {{v8_8, "xinfo|stream"}, drop_fields, "nacked-count", "groups *"},
};

constexpr NewErrorText kNewErrorTexts[] = {
    {{v7_0, ""}, "please use M, KM, FT, MI", "please use m, km, ft, mi"},
    {{v7_0, ""}, "ERR unknown subcommand or", "ERR Unknown subcommand or"},
    {{v7_0, ""}, "invalid expire time in '{}' command", "invalid expire time in {}"},
    {{v7_0, ""}, "needed for '{}' command", "needed for {}"},
    {{v7_0, ""}, "WITHCOORD options", "WITHCOORDS options"},
    {{v7_0, "lpos"}, " ... or use negative to start from the end of the list", ", ..."},
    {{v7_0, "xadd"}, "arguments for 'xadd' command", "arguments for XADD"},
    {{v7_0, "mset msetnx"}, "arguments for '{}' command", "arguments for MSET"},
    {{v8_0, "xread"}, "an ID, '+', or '$'", "an ID or '$'"},
    {{v7_2, "xreadgroup"}, "an ID or '>'", "an ID or '$'"},
    {{v7_2, "xread xreadgroup"}, "Unbalanced '{}'", "Unbalanced XREAD"},
};

}  // namespace

std::span<const NewReply> new_replies() { return kNewReplies; }
std::span<const NewErrorText> new_error_texts() { return kNewErrorTexts; }

}  // namespace inlay::detail
