// CLIENT TRACKING and the subcommands around it.

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "server/core/admin_commands.hpp"
#include "server/core/command_table.hpp"
#include "server/features/tracking/tracking.hpp"

namespace inlay::detail {
namespace {

struct Request {
  TrackingOptions options;
  bool broadcast = false;
  bool opt_in = false;
  bool opt_out = false;
  std::vector<std::string_view> prefixes;
};

Request read_request(Call& call) {
  Request request;
  for (ArgReader args(call.args_from(3)); args;) {
    if (args.accept("REDIRECT", 1)) {
      if (request.options.redirect) fail("ERR A client can only redirect to a single other client");
      const Session* target = find_client(call, to_integer(args.next()));
      if (target == nullptr) fail("ERR The client ID you want redirect to does not exist");
      request.options.redirect = target->id;
    } else if (args.accept("PREFIX", 1)) {
      request.prefixes.push_back(args.next());
    } else if (args.accept("BCAST")) {
      request.broadcast = true;
    } else if (args.accept("OPTIN")) {
      request.opt_in = true;
    } else if (args.accept("OPTOUT")) {
      request.opt_out = true;
    } else if (args.accept("NOLOOP")) {
      request.options.no_loop = true;
    } else {
      fail(kErrSyntax);
    }
  }
  return request;
}

TrackingMode checked_mode(const Request& request, const TrackingState* current) {
  const auto is_now = [&](TrackingMode mode) {
    return current != nullptr && current->mode == mode;
  };
  const auto fail_switch = [](std::string_view what) {
    fail(fmt::format(
        "ERR You can't switch {} before disabling tracking for this client, and then re-enabling "
        "it with a different mode.",
        what));
  };
  if (!request.broadcast && !request.prefixes.empty()) {
    fail("ERR PREFIX option requires BCAST mode to be enabled");
  }
  if (current != nullptr && is_now(TrackingMode::broadcast) != request.broadcast) {
    fail_switch("BCAST mode on/off");
  }
  if (request.broadcast && (request.opt_in || request.opt_out)) {
    fail("ERR OPTIN and OPTOUT are not compatible with BCAST");
  }
  if (request.opt_in && request.opt_out)
    fail("ERR You can't specify both OPTIN mode and OPTOUT mode");
  if ((request.opt_in && is_now(TrackingMode::opt_out)) ||
      (request.opt_out && is_now(TrackingMode::opt_in))) {
    fail_switch("OPTIN/OPTOUT mode");
  }
  if (request.broadcast) return TrackingMode::broadcast;
  if (request.opt_in) return TrackingMode::opt_in;
  return request.opt_out ? TrackingMode::opt_out : TrackingMode::every_read;
}

// If any two prefixes overlap, so do two neighbours in sorted order, so one sort finds it.
void check_prefixes(Args prefixes, const TrackingState* current) {
  struct Prefix {
    std::string_view text;
    std::size_t position;  // The client's existing prefixes come last.
  };
  std::vector<Prefix> all;
  for (const std::string_view text : prefixes) all.push_back({text, all.size()});
  if (current != nullptr) {
    for (const std::string_view text : current->prefixes) all.push_back({text, prefixes.size()});
  }
  std::ranges::sort(all, {}, &Prefix::text);
  for (std::size_t i = 1; i < all.size(); ++i) {
    const auto [first, second] = std::ranges::minmax(all[i - 1], all[i], {}, &Prefix::position);
    if (first.position == prefixes.size() || !all[i].text.starts_with(all[i - 1].text)) continue;
    fail(fmt::format(
        "ERR Prefix '{}' overlaps with {} prefix '{}'. Prefixes for a single client must not "
        "overlap.",
        first.text, second.position == prefixes.size() ? "an existing" : "another provided",
        second.text));
  }
}

void tracking(Call& call) {
  Session& session = call.session();
  auto& feature = call.feature<Tracking>();
  Request request = read_request(call);
  if (is_keyword(call.arg(2), "on")) {
    request.options.mode = checked_mode(request, feature.state_of(session));
    check_prefixes(request.prefixes, feature.state_of(session));
    if (request.broadcast && request.prefixes.empty()) request.prefixes.emplace_back();
    feature.enable(session, request.options, request.prefixes);
  } else if (is_keyword(call.arg(2), "off")) {
    feature.release(session);
  } else {
    fail(kErrSyntax);
  }
  call.reply().ok();
}

void caching(Call& call) {
  TrackingState* state = call.feature<Tracking>().state_of(call.session());
  if (state == nullptr) {
    fail(
        "ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or "
        "OPTOUT mode enabled");
  }
  const bool yes = is_keyword(call.arg(2), "yes");
  if (!yes && !is_keyword(call.arg(2), "no")) fail(kErrSyntax);
  if (state->mode != (yes ? TrackingMode::opt_in : TrackingMode::opt_out)) {
    fail(fmt::format("ERR CLIENT CACHING {} is only valid when tracking is enabled in {} mode.",
                     yes ? "YES" : "NO", yes ? "OPTIN" : "OPTOUT"));
  }
  state->caching = true;
  call.reply().ok();
}

void getredir(Call& call) {
  call.reply().integer(call.feature<Tracking>().redirect_id(call.session()));
}

std::vector<std::string_view> flag_names(const TrackingState* state) {
  if (state == nullptr) return {"off"};
  std::vector<std::string_view> names{"on"};
  if (state->mode == TrackingMode::broadcast) names.emplace_back("bcast");
  if (state->mode == TrackingMode::opt_in) {
    names.emplace_back("optin");
    if (state->caching) names.emplace_back("caching-yes");
  }
  if (state->mode == TrackingMode::opt_out) {
    names.emplace_back("optout");
    if (state->caching) names.emplace_back("caching-no");
  }
  if (state->no_loop) names.emplace_back("noloop");
  if (state->redirect_broken) names.emplace_back("broken_redirect");
  return names;
}

void trackinginfo(Call& call) {
  const TrackingState* state = call.feature<Tracking>().state_of(call.session());
  const std::vector<std::string_view> flags = flag_names(state);
  ReplyWriter& reply = call.reply();
  reply.map(3);
  reply.bulk("flags");
  reply.set(flags.size());
  for (const std::string_view flag : flags) reply.bulk(flag);
  reply_field(reply, "redirect", call.feature<Tracking>().redirect_id(call.session()));
  reply.bulk("prefixes");
  state != nullptr ? reply.bulks(state->prefixes) : reply.array(0);
}

// clang-format off
constexpr Command kCommands[] = {
    {.name = "client|tracking", .run = tracking, .arity = -3, .flags = kOutsideScripts, .since = "6.0.0",
     .syntax = "<ON | OFF> [REDIRECT client-id] [PREFIX prefix [PREFIX prefix ...]] [BCAST] [OPTIN] [OPTOUT] [NOLOOP]",
     .summary = "Turns invalidation messages for client-side caching on or off.",
     .differs = "BCAST sends its messages after each command or transaction, where Redis gathers those of a whole pipeline."},
    {.name = "client|caching", .run = caching, .arity = 3, .flags = kOutsideScripts,
     .since = "6.0.0", .syntax = "<YES | NO>", .summary = "Says whether to track the keys of the next command."},
    {.name = "client|getredir", .run = getredir, .arity = 2, .flags = kOutsideScripts,
     .since = "6.0.0", .summary = "Gives the ID of the connection that receives the invalidations."},
    {.name = "client|trackinginfo", .run = trackinginfo, .arity = 2, .flags = kOutsideScripts,
     .since = "6.2.0", .summary = "Describes the connection's tracking."},
};
// clang-format on

}  // namespace

void Tracking::add_commands(CommandTable& table) { table.add(Group::connection, kCommands); }

}  // namespace inlay::detail
