#include "server/features/test_controls/command_log.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "server/features/access/redaction.hpp"

namespace inlay::detail {
namespace {

constexpr std::size_t kCapacity = 1000;
constexpr std::size_t kLongestArg = 252;
constexpr std::size_t kMostBytes = 4096;
constexpr std::size_t kLongestReply = 1024;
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

std::vector<std::string> unpack(std::string_view packed) {
  std::vector<std::string> args;
  while (!packed.empty()) {
    const std::size_t size = static_cast<unsigned char>(packed.front());
    args.emplace_back(packed.substr(1, size));
    packed.remove_prefix(1 + size);
  }
  return args;
}

// The test is on the reply, because CONFIG GET may be answered inside that of EXEC.
bool may_show_password(const RegisteredCommand& command, std::string_view reply) {
  if (command.name == "acl|genpass") return true;
  if (command.name != "config|get" && command.name != "exec") return false;
  return std::ranges::any_of(
      std::array{"\"requirepass\"", "\"masterauth\"", "-file-pass\""},
      [&](const char* name) { return reply.find(name) != std::string_view::npos; });
}

}  // namespace

CommandLog::EntryId CommandLog::record(const Call& call, Phase phase) {
  const RegisteredCommand& command = call.command();
  const std::size_t position = (next_ - first_) % kCapacity;
  if (position == ring_.size()) ring_.emplace_back();
  const EntryId entry{next_++};
  Record& record = ring_[position];
  record.command = &command;
  record.phase = phase;
  record.client = call.session().id;
  record.db = call.db();
  record.time = call.now();
  record.reply.reset();
  record.fault.reset();
  record.client_name.assign(call.session().name, 0, kLongestArg);
  const bool may_hold_secrets = command.group == Group::connection ||
                                command.group == Group::server || command.group == Group::generic;
  may_hold_secrets ? pack(record.args, redact(command, call.args()))
                   : pack(record.args, call.args());
  return entry;
}

CommandLog::Record* CommandLog::find(EntryId entry) {
  const auto number = static_cast<std::uint64_t>(entry);
  return next_ - number <= ring_.size() ? &ring_[(number - first_) % kCapacity] : nullptr;
}

void CommandLog::add_fault(EntryId entry, LoggedCommand::Hit fault) noexcept {
  if (Record* record = find(entry)) record->fault = fault;
}

void CommandLog::add_reply(EntryId entry, const ReplyControl& reply) {
  Record* record = find(entry);
  if (record == nullptr) return;
  std::string text = reply.describe_reply(kLongestReply);
  if (text.size() > kLongestReply) text = text.substr(0, kLongestReply).append(kCut);
  if (may_show_password(*record->command, text)) text = "(redacted)";
  if (!text.empty()) record->reply = std::move(text);
}

void CommandLog::clear() {
  ring_.clear();
  first_ = next_;
}

std::vector<LoggedCommand> CommandLog::commands(Handshake handshake) const {
  std::vector<LoggedCommand> commands;
  for (std::uint64_t number = next_ - ring_.size(); number < next_; ++number) {
    const Record& record = ring_[(number - first_) % kCapacity];
    if (record.phase == Phase::handshake && !record.fault && handshake == Handshake::left_out) {
      continue;
    }
    commands.push_back({static_cast<std::int64_t>(record.client), to_number(record.db),
                        unpack(record.args), record.client_name, record.time, record.reply,
                        record.fault});
  }
  return commands;
}

}  // namespace inlay::detail
