#include "client/remote/cluster_batches.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <string>
#include <unordered_set>
#include <utility>

#include "client/remote/command_keys.hpp"
#include "client/reply_builder.hpp"
#include "protocol/number.hpp"

namespace inlay::detail {
namespace {

// A command of a pipeline, or a whole transaction.
struct PipelinePart {
  std::span<const Args> commands;
  ClusterRouter::Route route;
  std::vector<Reply> replies{};
  bool needs_sending = true;
};

std::optional<std::vector<PipelinePart>> split_pipeline(std::span<const Args> commands) {
  std::vector<PipelinePart> parts;
  while (!commands.empty()) {
    const bool is_transaction = cluster_use(commands[0]) == ClusterUse::multi;
    std::size_t size = is_transaction ? 1 : 0;
    while (is_transaction && size < commands.size() &&
           cluster_use(commands[size]) == ClusterUse::one_node) {
      ++size;
    }
    if (size == commands.size()) return std::nullopt;
    const Args last = commands[size++];
    if (is_transaction ? !is_keyword(last[0], "exec") || last.size() > 1
                       : cluster_use(last) != ClusterUse::one_node) {
      return std::nullopt;
    }
    parts.push_back({commands.first(size), ClusterRouter::route_of(commands.first(size))});
    commands = commands.subspan(size);
  }
  return parts;
}

// Leaves the parts as they are if the node cannot be reached.
void send_to_node(ClusterRouter& router, ClusterRouter::Connection& connection,
                  std::span<PipelinePart* const> parts) {
  std::vector<Args> commands;
  for (const PipelinePart* part : parts) {
    commands.insert(commands.end(), part->commands.begin(), part->commands.end());
  }
  std::vector<Reply> replies;
  try {
    replies = router.attempt(connection, commands);
  } catch (const OutcomeUnknown&) {
    throw;
  } catch (const ConnectionError&) {
    return;
  }
  // A part is not sent again once a later one has run on its key, as that would change their order.
  std::unordered_set<std::string_view> later_keys;
  for (auto place = parts.rbegin(); place != parts.rend(); ++place) {
    PipelinePart& part = **place;
    const auto first = replies.end() - static_cast<std::ptrdiff_t>(part.commands.size());
    part.replies.assign(std::make_move_iterator(first), std::make_move_iterator(replies.end()));
    replies.erase(first, replies.end());
    const bool is_refused = ClusterRouter::is_refusal(part.replies);
    part.needs_sending = is_refused;
    for (const Args args : part.commands) {
      const std::optional<std::string_view> key = routing_key(args);
      if (key && !is_refused) later_keys.insert(*key);
      if (key && later_keys.contains(*key)) part.needs_sending = false;
    }
  }
}

[[noreturn]] void throw_partly_run(const ConnectionError& cause) {
  throw OutcomeUnknown(std::string("outcome unknown: it ran on some nodes, then: ") + cause.what());
}

// The first slot of each primary. A command that is routed by it follows a failover.
std::vector<std::uint16_t> slot_of_each_primary(ClusterRouter& router, bool must_be_fresh) {
  if (must_be_fresh || router.routes().is_stale()) router.update_routes();
  return router.routes().first_slots();
}

}  // namespace

std::optional<std::vector<Reply>> run_by_node(ClusterRouter& router,
                                              std::span<const Args> commands) {
  std::optional<std::vector<PipelinePart>> parts = split_pipeline(commands);
  if (!parts) return std::nullopt;
  // All parts of a slot go one way, even if the routes change meanwhile.
  std::map<std::uint16_t, ClusterRouter::Shared> by_slot;
  std::map<ClusterRouter::Shared, std::vector<PipelinePart*>> by_node;
  for (PipelinePart& part : *parts) {
    ClusterRouter::Shared& connection = by_slot[part.route.slot];
    if (!connection) connection = router.connection_for(part.route.slot);
    by_node[connection].push_back(&part);
  }
  for (const auto& [connection, own] : by_node) send_to_node(router, *connection, own);

  std::vector<Reply> replies;
  replies.reserve(commands.size());
  for (PipelinePart& part : *parts) {
    try {
      if (part.needs_sending) part.replies = router.deliver(part.route, part.commands);
    } catch (const ConnectionError& error) {
      if (std::ranges::all_of(*parts, &PipelinePart::needs_sending)) throw;
      throw_partly_run(error);
    }
    part.needs_sending = false;
    std::ranges::move(part.replies, std::back_inserter(replies));
  }
  return replies;
}

Reply run_on_every_primary(ClusterRouter& router, Args args) {
  std::vector<Reply> replies;
  for (const std::uint16_t slot : slot_of_each_primary(router, true)) {
    try {
      ClusterRouter::Route route{.slot = slot};
      replies.push_back(std::move(router.deliver(route, {&args, 1}).front()));
    } catch (const ConnectionError& error) {
      if (replies.empty()) throw;
      throw_partly_run(error);
    }
    if (replies.back().is_error()) return std::move(replies.back());
  }
  const Reply::Type type = replies[0].type();
  if (type != Reply::Type::integer && type != Reply::Type::array) return std::move(replies[0]);
  return build_reply([&](ReplyWriter& out) {
    std::int64_t sum = 0;
    for (const Reply& reply : replies) {
      sum += type == Reply::Type::integer ? reply.integer() : std::ssize(reply.array());
    }
    if (type == Reply::Type::integer) return out.integer(sum);
    out.array(static_cast<std::size_t>(sum));
    for (const Reply& reply : replies) {
      for (const Reply& key : reply.array()) out.bulk(key.string());
    }
  });
}

Reply scan_cluster(ClusterRouter& router, Args args) {
  const bool is_start = args[1] == "0";
  const std::vector<std::uint16_t> slots = slot_of_each_primary(router, is_start);
  const std::size_t colon = args[1].find(':');
  const std::int64_t index = parse_integer(args[1].substr(0, colon)).value_or(-1);
  if (index < 0 || index >= std::ssize(slots) || (!is_start && colon == std::string_view::npos)) {
    return build_reply([](ReplyWriter& out) { out.error("ERR invalid cursor"); });
  }
  std::vector<std::string_view> command(args.begin(), args.end());
  if (!is_start) command[1].remove_prefix(colon + 1);
  const Args own = command;
  ClusterRouter::Route route{.slot = slots[static_cast<std::size_t>(index)]};
  Reply page = std::move(router.deliver(route, {&own, 1}).front());
  if (page.is_error()) return page;

  const std::string& cursor = page.array().at(0).string();
  const std::int64_t next = cursor == "0" ? index + 1 : index;
  return build_reply([&](ReplyWriter& out) {
    out.array(2);
    out.bulk(next == std::ssize(slots) ? "0" : std::to_string(next) + ':' + cursor);
    out.array(page.array().at(1).array().size());
    for (const Reply& key : page.array()[1].array()) out.bulk(key.string());
  });
}

}  // namespace inlay::detail
