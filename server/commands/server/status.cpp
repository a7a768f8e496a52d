// TIME, ROLE, WAIT and LOLWUT.

#include <fmt/core.h>
#include <chrono>

#include "server/commands/server/commands.hpp"
#include "server/commands/server/left_out.hpp"
#include "server/core/admin_commands.hpp"

namespace inlay::detail {
namespace {

void time(Call& call) {
  const PreciseTime now = call.engine().clock().precise();
  const auto seconds = std::chrono::floor<std::chrono::seconds>(now);
  call.reply().array(2);
  call.reply().bulk(NumberText(std::int64_t{seconds.time_since_epoch().count()}));
  call.reply().bulk(NumberText(std::int64_t{(now - seconds).count()}));
}

void role(Call& call) {
  call.reply().array(3);
  call.reply().bulk("master");
  call.reply().integer(0);
  call.reply().array(0);
}

void wait(Call& call) {
  constexpr auto no_replicas = [](Call& ended) { ended.reply().integer(0); };
  const std::int64_t wanted = to_integer(call.arg(1));
  const auto timeout = to_timeout(call.arg(2), TimeUnit::milliseconds, call.now());
  if (wanted <= 0 || !call.can_block()) return no_replicas(call);
  call.block({.timeout = timeout, .on_timeout = no_replicas});
}

void lolwut(Call& call) {
  if (ArgReader options(call.args_from(1)); options.accept("VERSION", 1))
    to_integer(options.next());
  call.reply().verbatim(
      fmt::format("Inlay {}\nRedis ver. {}\n", inlay_version(), call.engine().redis_version()));
}

// clang-format off
constexpr Command kCommands[] = {
    {.name = "time", .run = time, .arity = 1, .flags = kWithoutData | kFast, .tips = kTipVaries,
     .since = "2.6.0", .summary = "Gives the server's time, in seconds and microseconds."},
    {.name = "role", .run = role, .arity = 1, .flags = kOutsideScripts | kFast, .categories = kAclAdmin | kAclDangerous,
     .since = "2.8.12", .summary = "Says that the server is a primary with no replicas."},
    {.name = "lolwut", .run = lolwut, .arity = -1, .flags = kReadOnly | kFast,
     .since = "5.0.0", .syntax = "[VERSION version]", .summary = "Gives the server's version.", .differs = "It draws no picture."},
};

constexpr Command kWait[] = {
    {.name = "wait", .run = wait, .arity = 3, .flags = kBlocking, .categories = kAclConnection,
     .tips = "request_policy:all_shards response_policy:agg_min",
     .since = "3.0.0", .syntax = "numreplicas timeout",
     .summary = "Answers 0 at the timeout, since there are no replicas to wait for."},
};
// clang-format on

}  // namespace

void add_status_commands(CommandTable& table) {
  table.add(Group::server, kCommands);
  table.add(Group::generic, kWait);
  table.add(Group::server, left_out_commands());
}

}  // namespace inlay::detail
