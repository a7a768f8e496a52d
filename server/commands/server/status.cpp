// TIME and LOLWUT.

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

void lolwut(Call& call) {
  if (ArgReader options(call.args_from(1)); options.accept("VERSION", 1))
    to_integer(options.next());
  call.reply().verbatim(
      fmt::format("Inlay {}\nRedis ver. {}\n", inlay_version(), call.engine().redis_version()));
}

// clang-format off
constexpr Command kStatusCommands[] = {
    {.name = "time", .run = time, .arity = 1, .flags = kWithoutData | kFast, .tips = kTipVaries,
     .since = "2.6.0", .summary = "Gives the server's time, in seconds and microseconds."},
    {.name = "lolwut", .run = lolwut, .arity = -1, .flags = kReadOnly | kFast,
     .since = "5.0.0", .syntax = "[VERSION version]", .summary = "Gives the server's version.", .differs = "It draws no picture."},
};
// clang-format on

}  // namespace

void add_status_commands(CommandTable& table) {
  table.add(Group::server, kStatusCommands);
  table.add(Group::server, left_out_commands());
}

}  // namespace inlay::detail
