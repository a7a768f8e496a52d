// How a SocketConnection parses and runs the requests that have arrived, and when it holds them
// back.

#include <utility>

#include "server/core/prefetch.hpp"
#include "server/net/connections.hpp"
#include "server/net/socket_connection.hpp"
#include "storage/keyspace/table_prefetch.hpp"

namespace inlay::detail {
namespace {

// One hold of the command lock ends at the first of these.
constexpr std::size_t kRequestsPerRound = 512;
constexpr std::size_t kOutputPerRound = std::size_t{128} << 10;

// A web page can make a browser send these lines, and a body of commands after them.
bool is_http(std::string_view name) {
  return is_keyword(name, "post") || is_keyword(name, "host:");
}

}  // namespace

std::size_t SocketConnection::run_requests(std::string_view fresh) {
  Progress done;
  if (!fresh.empty()) {
    done = run_batches(fresh);
    input_.append(fresh.substr(done.bytes));
  } else if (input_.capacity() > 0) {
    if (!input_.empty()) done = run_batches(input_.view());
    input_.consume(done.bytes);
    // What little follows a long request must not keep its buffer.
    if (input_.empty() || (done.bytes > 0 && input_.size() < input_.capacity() / 8)) {
      ByteBuffer rest;
      rest.append(input_.view());
      owner_.spare_buffers().keep(std::exchange(input_, std::move(rest)));
    }
  }
  if (done.requests > 0) {
    const bool are_long = done.bytes >= done.requests * SpareBuffers::kSmallest;
    long_input_ = are_long ? done.bytes / done.requests : 0;
  }
  info_.input_bytes = input_.size();
  info_.input_capacity = input_.capacity();
  return done.requests;
}

SocketConnection::Progress SocketConnection::run_batches(std::string_view input) {
  RequestBatch& batch = owner_.workspace().batch;
  borrow_output();
  const std::size_t output_bound = output_.copied() + kOutputPerRound;
  const auto has_room = [&] { return can_run() && output_.copied() < output_bound; };

  std::size_t used = 0;
  std::size_t count = 0;
  has_backlog_ = true;
  while (has_backlog_ && count < kRequestsPerRound && has_room()) {
    info_.input_bytes = input.size() - used;
    if (!parse_requests(input.substr(used), batch, TablePrefetch::kMostLookups))
      return {input.size(), count};
    // Only the first can have taken more than one read to arrive.
    if (!batch.empty()) enforce_input_limit(batch.bytes_of_first(1));
    if (batch.size() > 1) prefetch_pipeline(engine_, session_, batch);
    std::size_t done = 0;
    while (done < batch.size() && has_room()) run_request(batch[done++]);
    count += done;
    used += batch.bytes_of_first(done);
    has_backlog_ = done > 0 && used < input.size();
  }
  engine_.stats().pipelines += count > 0;
  engine_.stats().pipelined_requests += count;
  batch.clear();
  return {used, count};
}

inline void SocketConnection::run_request(Args args) {
  if (args.empty()) return;
  if (is_http(args[0])) [[unlikely]] {
    session_.closing = session_.drop_output = true;
    return owner_.report_http(info_.address);
  }
  execute(args);
}

}  // namespace inlay::detail
