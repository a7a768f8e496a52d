#include "server/engine/slowlog.hpp"

#include <fmt/format.h>

#include <new>
#include <utility>

#include "server/access/redaction.hpp"

namespace inlay::detail {
namespace {

constexpr std::size_t kMaxWords = 32;
constexpr std::size_t kMaxWordSize = 128;

std::vector<std::string> shorten(const RegisteredCommand& command, Args args) {
  const std::size_t kept = args.size() > kMaxWords ? kMaxWords - 1 : args.size();
  std::vector<std::string> words;
  for (const std::string_view word : redact(command, args.first(kept))) {
    words.emplace_back(word.substr(0, kMaxWordSize));
    if (word.size() > kMaxWordSize) {
      words.back() += fmt::format("... ({} more bytes)", word.size() - kMaxWordSize);
    }
  }
  if (kept < args.size())
    words.push_back(fmt::format("... ({} more arguments)", args.size() - kept));
  return words;
}

}  // namespace

void SlowLog::record(Session& session, const RegisteredCommand& command, Args args,
                     Micros took) noexcept {
  const Session& client = session.client();
  if (client.connection == nullptr) return;
  try {
    records_.push_front({next_id_++, engine_.clock().now(), took, shorten(command, args),
                         client.connection->describe().address, client.name});
  } catch (const std::bad_alloc&) {
    // The gap in the ids shows that a record is missing.
  }
  while (std::cmp_greater(records_.size(), engine_.config().slowlog_max_len)) records_.pop_back();
}

}  // namespace inlay::detail
