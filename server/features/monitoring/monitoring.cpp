#include "server/features/monitoring/monitoring.hpp"

#include <fmt/format.h>

#include <string>

#include "protocol/split_args.hpp"
#include "server/core/dispatcher.hpp"
#include "server/features/access/redaction.hpp"

namespace inlay::detail {
namespace {

std::string source_of(const Session& session) {
  if (session.origin == Origin::script) return "lua";
  const ConnectionInfo info = session.connection->describe();
  return info.unix_socket ? "unix:" + info.address.substr(0, info.address.rfind(':'))
                          : info.address;
}

std::string line_for(PreciseTime time, const Session& session, Args args) {
  const std::int64_t micros = time.time_since_epoch().count();
  std::string line = fmt::format("{}.{:06} [{} {}]", micros / 1'000'000, micros % 1'000'000,
                                 to_number(session.db), source_of(session));
  for (const std::string_view arg : args) line.append(" ").append(quote_arg(arg));
  return line;
}

}  // namespace

void Monitors::add(Session& session) {
  if (session.monitoring) return;
  monitors_.push_back(&session);
  session.monitoring = true;
}

void Monitors::forget(Session& session) noexcept {
  if (session.monitoring) std::erase(monitors_, &session);
  session.monitoring = false;
}

void Monitors::feed(Session& session, const RegisteredCommand& command, Args args) noexcept {
  if (session.origin == Origin::replay) return;
  std::string line;
  for (Session* monitor : monitors_) {
    engine_.dispatcher().push(*monitor, [&](ReplyWriter& out) {
      if (line.empty()) line = line_for(engine_.clock().precise(), session, redact(command, args));
      out.status(line);
    });
  }
}

}  // namespace inlay::detail
