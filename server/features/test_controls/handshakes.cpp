#include "server/features/test_controls/handshakes.hpp"

#include <algorithm>
#include <span>
#include <string_view>

namespace inlay::detail {
namespace {

constexpr std::string_view kAlways[] = {"hello", "auth", "client|setinfo", "client|setname"};
// Programs send these too, so they count only ahead of a connection's other commands.
constexpr std::string_view kAtFirst[] = {"select",         "readonly",        "command|docs",
                                         "client|id",      "client|tracking", "client|no-evict",
                                         "client|no-touch"};

bool is_among(std::span<const std::string_view> names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

}  // namespace

Phase Handshakes::advance(SessionId client, const RegisteredCommand& command) {
  if (is_among(kAlways, command.name)) return Phase::handshake;
  if (finished_.contains(client)) return Phase::work;
  if (is_among(kAtFirst, command.name)) return Phase::handshake;
  finished_.insert(client);
  // ioredis ends its handshake with one INFO, and sends nothing else until that is answered.
  return command.name == "info" ? Phase::handshake : Phase::work;
}

}  // namespace inlay::detail
