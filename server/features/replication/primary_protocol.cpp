#include "server/features/replication/primary_protocol.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "protocol/number.hpp"
#include "protocol/resp_writer.hpp"

namespace inlay::detail {
namespace {

constexpr std::size_t kLongestLine = 4096;
// The primary has accepted these commands once, so this server's limits do not apply.
constexpr RequestLimits kStreamLimits{.max_bulk_length = std::size_t{1} << 40};
// Far enough from overflow for any stream to go on.
constexpr std::int64_t kLargestOffset = INT64_MAX / 2;

[[noreturn]] void unexpected(std::string_view request, const std::string& answer) {
  throw ReplicationError("it answered " + std::string(request) + " with '" + answer + "'");
}

// Takes `prefix` off the front of `text`, if it is there.
bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

SyncAnswer parse_sync_answer(const std::string& line, const std::optional<StreamPosition>& asked) {
  std::string_view rest = line;
  if (take_prefix(rest, "+FULLRESYNC ")) {
    const auto id = ReplicationId::parse(rest.substr(0, rest.find(' ')));
    const auto offset = parse_integer(rest.substr(rest.find(' ') + 1));
    if (id && offset && *offset >= 0 && *offset <= kLargestOffset) return {true, {*id, *offset}};
  } else if (asked && rest == "+CONTINUE") {
    return {false, *asked};
  } else if (asked && take_prefix(rest, "+CONTINUE ")) {
    if (const auto id = ReplicationId::parse(rest)) return {false, {*id, asked->offset}};
  }
  unexpected("PSYNC", line);
}

bool is_command(Args args, std::string_view name) {
  return args.size() == 1 && is_keyword(args[0], name);
}

}  // namespace

SyncAnswer SyncHandshake::negotiate(const SyncRequest& request) {
  if (!request.password.empty()) {
    const std::string answer = request.user.empty() ? ask({"AUTH", request.password})
                                                    : ask({"AUTH", request.user, request.password});
    if (answer != "+OK") unexpected("AUTH", answer);
  }
  // A primary may refuse any of these, and serve the replica all the same.
  ask({"REPLCONF", "listening-port", NumberText(std::int64_t{request.announced.port})});
  if (!request.announced.host.empty()) ask({"REPLCONF", "ip-address", request.announced.host});
  ask({"REPLCONF", "capa", "eof", "capa", "psync2", "capa", "inlay"});

  const std::optional<StreamPosition>& position = request.position;
  const std::string_view id = position ? position->id.view() : "?";
  const NumberText next(position ? position->offset + 1 : std::int64_t{-1});
  return parse_sync_answer(
      request.is_failover ? ask({"PSYNC", id, next, "FAILOVER"}) : ask({"PSYNC", id, next}),
      position);
}

ByteBuffer SyncHandshake::receive_snapshot() {
  const std::string line = read_line();
  std::string_view header = line;
  std::size_t size = 0;
  std::size_t mark_size = 0;
  if (take_prefix(header, "$EOF:") && header.size() == ReplicationId::kSize) {
    mark_size = header.size();
    for (std::size_t from = 0; (size = input_.view().find(header, from)) == std::string::npos;) {
      from = input_.size() - std::min(input_.size(), mark_size);
      channel_.receive(input_);
    }
  } else {
    const auto declared = line.starts_with('$') ? parse_integer(line.substr(1)) : std::nullopt;
    if (!declared || *declared < 0) unexpected("PSYNC", line);
    size = static_cast<std::size_t>(*declared);
    while (input_.size() < size) channel_.receive(input_);
  }
  ByteBuffer snapshot = std::move(input_);
  input_ = {};
  input_.append(snapshot.view().substr(size + mark_size));
  snapshot.truncate(size);
  return snapshot;
}

std::string SyncHandshake::ask(std::initializer_list<std::string_view> command) {
  ByteBuffer request;
  append_request(request, Args(command));
  channel_.send(request.view());
  return read_line();
}

// A primary sends empty lines while it prepares a snapshot.
std::string SyncHandshake::read_line() {
  for (;;) {
    const std::size_t end = input_.view().substr(0, kLongestLine).find('\n');
    if (end == std::string_view::npos) {
      if (input_.size() >= kLongestLine) throw ReplicationError("it sent a line that is too long");
      channel_.receive(input_);
      continue;
    }
    std::string line(input_.view().substr(0, end));
    input_.consume(end + 1);
    if (line.ends_with('\r')) line.pop_back();
    if (!line.empty()) return line;
  }
}

std::optional<std::size_t> UnitReader::next(std::string_view input) {
  for (;;) {
    parser_.parse(input.substr(scanned_), kStreamLimits, batch_, 1);
    if (batch_.empty()) return std::nullopt;
    const bool is_last =
        scanned_ > 0 ? is_command(batch_[0], "exec") : !is_command(batch_[0], "multi");
    scanned_ += batch_.bytes_of_first(1);
    if (is_last) return std::exchange(scanned_, 0);
  }
}

void UnitReader::for_each_command(std::string_view units, const std::function<void(Args)>& visit) {
  for (RequestParser parser; !units.empty(); units.remove_prefix(batch_.bytes_of_first(1))) {
    parser.parse(units, kStreamLimits, batch_, 1);
    if (batch_.empty()) throw ReplicationError("the stream breaks off inside a command");
    const Args args = batch_[0];
    if (!args.empty() && !is_command(args, "multi") && !is_command(args, "exec")) visit(args);
  }
  batch_.clear();
}

}  // namespace inlay::detail
