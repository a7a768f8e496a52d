#include "server/features/monitoring/slowlog.hpp"

#include <fmt/format.h>

#include <new>
#include <utility>

#include "server/features/access/redaction.hpp"

namespace inlay::detail {
namespace {

constexpr std::size_t kMaxArgs = 32;
constexpr std::size_t kMaxArgSize = 128;

std::vector<std::string> shorten(const RegisteredCommand& command, Args args) {
  const std::size_t kept = args.size() > kMaxArgs ? kMaxArgs - 1 : args.size();
  std::vector<std::string> shown;
  for (const std::string_view arg : redact(command, args.first(kept))) {
    shown.emplace_back(arg.substr(0, kMaxArgSize));
    if (arg.size() > kMaxArgSize) {
      shown.back() += fmt::format("... ({} more bytes)", arg.size() - kMaxArgSize);
    }
  }
  if (kept < args.size())
    shown.push_back(fmt::format("... ({} more arguments)", args.size() - kept));
  return shown;
}

}  // namespace

void SlowLog::record(const Call& call, Micros took) noexcept {
  const Session& client = call.session().client();
  if (client.connection == nullptr) return;
  try {
    records_.push_front({next_id_++, call.now(), took, shorten(call.command(), call.args()),
                         client.connection->describe().address, client.name});
  } catch (const std::bad_alloc&) {
    // The gap in the ids shows that a record is missing.
  }
  while (std::cmp_greater(records_.size(), call.config().get<MonitoringSettings>().slowlog_max_len))
    records_.pop_back();
}

}  // namespace inlay::detail
