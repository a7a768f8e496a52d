// How a SocketConnection parses and runs the requests that have arrived, and when it holds them
// back.

#include <fmt/format.h>

#include <utility>

#include "server/core/dispatcher.hpp"
#include "server/net/connections.hpp"
#include "server/net/socket_connection.hpp"

namespace inlay::detail {
namespace {

// One hold of the command lock ends at the first of these.
constexpr std::size_t kRequestsPerRound = 512;
constexpr std::size_t kOutputPerRound = std::size_t{128} << 10;
// How many requests have their keys prefetched together.
constexpr std::size_t kLookahead = 32;
// With this much output unread, a client that has no output limit is held back.
constexpr std::size_t kCongestion = std::size_t{4} << 20;
constexpr std::size_t kUnauthenticatedBuffer = std::size_t{1} << 20;

// A web page can make a browser send these lines, and a body of commands after them.
bool is_http(std::string_view name) {
  return is_keyword(name, "post") || is_keyword(name, "host:");
}

RequestLimits request_limits(const Config& config, const Session& session) {
  return {.max_bulk_length = static_cast<std::size_t>(config.proto_max_bulk_len),
          .max_args = static_cast<std::size_t>(config.proto_max_args),
          .max_line_length = static_cast<std::size_t>(config.proto_max_inline_len),
          .authenticated = session.authenticated};
}

}  // namespace

void SocketConnection::run_requests(std::string_view fresh) {
  if (!fresh.empty()) {
    input_.append(fresh.substr(run_batches(fresh)));
  } else if (!input_.empty()) {
    input_.consume(run_batches(input_.view()));
    // What little follows a long request must not keep its buffer.
    if (input_.size() < input_.capacity() / 8) {
      ByteBuffer rest;
      rest.append(input_.view());
      input_ = std::move(rest);
    }
  }
  info_.input_bytes = input_.size();
  info_.input_capacity = input_.capacity();
}

// Returns how many bytes it has dealt with.
std::size_t SocketConnection::run_batches(std::string_view input) {
  Workspace& workspace = owner_.workspace();
  RequestBatch& batch = workspace.batch;
  Dispatcher& dispatcher = engine_.dispatcher();
  output_.borrow(workspace.spare_output);
  const std::size_t output_bound = output_.unreleased() + kOutputPerRound;
  const auto has_room = [&] { return can_run() && output_.unreleased() < output_bound; };

  std::size_t used = 0;
  std::size_t count = 0;
  has_backlog_ = true;
  while (has_backlog_ && count < kRequestsPerRound && has_room()) {
    const Config& config = engine_.config();
    info_.input_bytes = input.size() - used;
    output_.writer().set_reply_limit(static_cast<std::size_t>(config.max_reply_size));
    try {
      // AUTH changes the limits of the request after it.
      parser_.parse(input.substr(used), request_limits(config, session_), batch,
                    session_.authenticated ? kLookahead : 1);
    } catch (const ProtocolError& error) {
      refuse_input(error);
      return input.size();
    }
    // Only the first can have taken more than one read to arrive.
    if (!batch.empty()) enforce_input_limit(batch.bytes_of_first(1));
    if (batch.size() > 1) {
      for (std::size_t i = 0; i < batch.size(); ++i) {
        if (!batch[i].empty()) dispatcher.prefetch_bucket(session_, batch[i]);
      }
      dispatcher.prefetch_entries(session_);
    }
    std::size_t done = 0;
    while (done < batch.size() && has_room()) run_request(batch[done++]);
    count += done;
    used += batch.bytes_of_first(done);
    has_backlog_ = done > 0 && used < input.size();
  }
  engine_.stats().pipelines += count > 0;
  engine_.stats().pipelined_requests += count;
  batch.clear();
  return used;
}

inline void SocketConnection::run_request(Args args) {
  if (args.empty()) return;
  if (is_http(args[0])) [[unlikely]] {
    session_.closing = session_.drop_output = true;
    return owner_.report_http(info_.address);
  }
  execute(args);
}

void SocketConnection::refuse_input(const ProtocolError& error) {
  const std::string text = fmt::format("ERR {}", error.what());
  session_.closing = true;
  engine_.stats().count_error(text);
  output_.writer().begin_reply();
  output_.writer().error(text);
  engine_.log(Verbosity::verbose, fmt::format("{} from {}", error.what(), info_.address));
}

// A client is never held back from reaching a limit that is meant to drop it.
bool SocketConnection::is_congested() const {
  if (output_.size() < (session_.authenticated ? kCongestion : kUnauthenticatedBuffer))
    return false;
  const OutputLimit& limit = output_limit();
  return limit.hard_bytes == 0 && std::cmp_greater_equal(output_.size(), limit.soft_bytes);
}

void SocketConnection::enforce_input_limit(std::size_t input) noexcept {
  const std::size_t limit =
      session_.authenticated ? static_cast<std::size_t>(engine_.config().client_query_buffer_limit)
                             : kUnauthenticatedBuffer;
  if (input + session_.queued_bytes <= limit || session_.drop_output) return;
  ++engine_.stats().input_limit_disconnections;
  drop("it passed client-query-buffer-limit");
}

}  // namespace inlay::detail
