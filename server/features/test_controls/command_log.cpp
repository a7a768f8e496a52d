#include "server/features/test_controls/command_log.hpp"

#include "server/features/access/redaction.hpp"

namespace inlay::detail {
namespace {

constexpr std::size_t kCapacity = 1000;
constexpr std::size_t kLongestArg = 252;
constexpr std::size_t kMostBytes = 4096;
constexpr std::string_view kCut = "...";

void append_arg(std::string& out, std::string_view arg) {
  const bool cut = arg.size() > kLongestArg;
  out += static_cast<char>(cut ? kLongestArg + kCut.size() : arg.size());
  out += arg.substr(0, kLongestArg);
  if (cut) out += kCut;
}

void pack(std::string& out, Args args) {
  out.clear();
  for (const std::string_view arg : args) {
    if (out.size() > kMostBytes) return append_arg(out, kCut);
    append_arg(out, arg);
  }
}

}  // namespace

void CommandLog::record(const Session& session, const RegisteredCommand& command, Args args) {
  if (next_ == ring_.size()) ring_.emplace_back();
  Record& record = ring_[next_];
  next_ = (next_ + 1) % kCapacity;
  record.client = session.id;
  record.db = session.db;
  const bool may_hold_secrets = command.group == Group::connection ||
                                command.group == Group::server || command.group == Group::generic;
  may_hold_secrets ? pack(record.args, redact(command, args)) : pack(record.args, args);
}

void CommandLog::clear() {
  ring_.clear();
  next_ = 0;
}

std::vector<LoggedCommand> CommandLog::commands() const {
  std::vector<LoggedCommand> commands;
  commands.reserve(ring_.size());
  for (std::size_t i = 0; i < ring_.size(); ++i) {
    const Record& record = ring_[(next_ + i) % ring_.size()];
    LoggedCommand command{static_cast<std::int64_t>(record.client), to_number(record.db)};
    for (std::string_view rest = record.args; !rest.empty();) {
      const std::size_t size = static_cast<unsigned char>(rest.front());
      command.words.emplace_back(rest.substr(1, size));
      rest.remove_prefix(1 + size);
    }
    commands.push_back(std::move(command));
  }
  return commands;
}

}  // namespace inlay::detail
