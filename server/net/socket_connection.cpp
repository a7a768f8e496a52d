#include "server/net/socket_connection.hpp"

#include <fmt/format.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "server/core/dispatcher.hpp"
#include "server/net/connections.hpp"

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
constexpr std::size_t kMostReceivedAtOnce = std::size_t{1} << 20;

constexpr std::uint8_t bit(Readiness readiness) { return 1 << static_cast<int>(readiness); }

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

// A little output is always allowed, so that a limit that is set too low can be set back.
bool reaches(std::size_t size, std::int64_t limit) {
  constexpr std::size_t kAlwaysAllowed = std::size_t{16} << 10;
  return limit > 0 && size > kAlwaysAllowed && std::cmp_greater_equal(size, limit);
}

}  // namespace

SocketConnection::SocketConnection(Connections& owner, Descriptor socket, Endpoints endpoints)
    : owner_(owner),
      engine_(owner.engine()),
      watch_(owner.reactor(), std::move(socket)),
      last_active_(std::chrono::steady_clock::now()),
      endpoints_(std::move(endpoints)) {}

void SocketConnection::attach() {
  engine_.attach(session_, *this);
  owner_.review_at(enforce_deadlines(last_active_));
}

ReplyWriter& SocketConnection::replies() {
  reply_from_ = output_.unreleased();
  changes_before_reply_ = engine_.dirty();
  return output_.writer();
}

ReplyWriter& SocketConnection::pushes() {
  pushed_from_ = output_.unreleased();
  return output_.writer();
}

void SocketConnection::wake() noexcept {
  if (reply_is_due_ && !session_.waiting && !is_in_busy_script()) end_command();
  const std::size_t written = output_.unreleased();
  unread_pushes_ += written - std::min(std::exchange(pushed_from_, SIZE_MAX), written);
  enforce_output_limit();
  owner_.add_woken(*this);
}

ConnectionInfo SocketConnection::describe() const {
  return {.address = endpoints_.peer,
          .local_address = endpoints_.local,
          .descriptor = watch_.descriptor(),
          .unix_socket = endpoints_.is_unix,
          .loopback = endpoints_.is_loopback,
          .input_bytes = input_size_,
          .input_capacity = std::max(input_capacity_, input_size_),
          .output_bytes = output_.size(),
          .output_capacity = output_.capacity(),
          .bytes_received = bytes_received_,
          .bytes_sent = bytes_sent_};
}

void SocketConnection::on_ready(Readiness readiness) noexcept {
  awaited_ &= ~bit(readiness);
  // While its own script is busy, the round that runs the script will wait again.
  if (serving_ || watch_.descriptor() < 0) return;
  try {
    serving_ = true;
    const bool released = serve(readiness);
    serving_ = false;
    if (released) proceed();
  } catch (const std::exception& error) {
    serving_ = false;
    {
      const CommandScope scope(engine_);
      drop(error.what());
    }
    close();
  }
}

// Returns false if the output waits for the commit that all connections of this round share.
bool SocketConnection::serve(Readiness readiness) {
  const std::string_view fresh = readiness == Readiness::readable ? receive() : "";
  const CommandScope scope(engine_);
  if (const std::size_t size = std::exchange(just_received_, 0); size > 0) {
    bytes_received_ += size;
    engine_.stats().net_input_bytes += size;
    ++engine_.stats().reads;
  }
  if (is_in_busy_script()) {
    input_.append(fresh);
    has_backlog_ = !input_.empty();
    return false;
  }
  run_requests(fresh);
  // A waiter that has gone must take nothing, but a slow server runs what it was sent.
  while (input_ended_ && session_.waiting && engine_.hang_up(session_)) run_requests({});
  if (input_ended_) reply_is_due_ = false;
  enforce_input_limit(input_.size());
  enforce_output_limit();
  if (engine_.journals().is_recording()) {
    owner_.add_woken(*this);
    return false;
  }
  serving_ = false;
  return take_output(engine_.journals().commit());
}

// Returns the bytes if they are in the workspace. Otherwise they are at the end of `input_`.
std::string_view SocketConnection::receive() {
  std::span<char> room = owner_.workspace().received;
  const bool is_long = input_.size() >= room.size();
  if (is_long) {
    char* end = input_.prepare(room.size());
    room = {end, std::min(input_.room(), kMostReceivedAtOnce)};
  }
  const ssize_t size = ::recv(watch_.descriptor(), room.data(), room.size(), 0);
  if (size <= 0) {
    input_ended_ = size == 0 || (errno != EAGAIN && errno != EINTR);
    return {};
  }
  just_received_ = static_cast<std::size_t>(size);
  if (input_.empty()) return {room.data(), just_received_};
  is_long ? input_.commit(just_received_) : input_.append({room.data(), just_received_});
  return {};
}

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
  input_size_ = input_.size();
  input_capacity_ = input_.capacity();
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
  has_backlog_ = true;
  for (std::size_t count = 0; has_backlog_ && count < kRequestsPerRound && has_room();) {
    const Config& config = engine_.config();
    input_size_ = input.size() - used;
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
  batch.clear();
  return used;
}

inline void SocketConnection::run_request(Args args) {
  if (args.empty()) return;
  if (is_http(args[0])) [[unlikely]] {
    session_.closing = session_.drop_output = true;
    return owner_.report_http(endpoints_.peer);
  }
  engine_.execute(session_, args);
  reply_is_due_ = session_.waiting;
  if (!reply_is_due_ && engine_.dirty() != changes_before_reply_) end_command();
}

void SocketConnection::end_command() noexcept {
  reply_is_due_ = false;
  if (engine_.dirty() == changes_before_reply_ || !engine_.journals().is_recording()) return;
  try {
    output_.mark_acknowledgement(reply_from_);
  } catch (const std::bad_alloc& error) {
    drop(error.what());
  }
}

// A script that was postponed runs outside this connection's round. While it lets others in, the
// connection must stay as it is; the script's end wakes it.
bool SocketConnection::is_in_busy_script() const {
  return reply_is_due_ && !session_.waiting && engine_.admission().is_busy();
}

void SocketConnection::refuse_input(const ProtocolError& error) {
  const std::string text = fmt::format("ERR {}", error.what());
  session_.closing = true;
  engine_.stats().count_error(text);
  output_.writer().begin_reply();
  output_.writer().error(text);
  engine_.log(Verbosity::verbose, fmt::format("{} from {}", error.what(), endpoints_.peer));
}

bool SocketConnection::take_output(bool committed) noexcept {
  if (serving_ || watch_.descriptor() < 0 || is_in_busy_script()) return false;
  if (!committed && output_.has_acknowledgements()) {
    try {
      output_.retract_acknowledgements(engine_.journals().write_refusal());
    } catch (const std::exception& error) {
      drop(error.what());
    }
  }
  if (const std::size_t size = output_.release(); size > 0) {
    bytes_sent_ += size;
    engine_.stats().net_output_bytes += size;
    ++engine_.stats().writes;
  }
  unread_pushes_ = std::min(unread_pushes_, output_.size());
  pushed_from_ = SIZE_MAX;

  last_active_ = std::chrono::steady_clock::now();
  owner_.review_at(enforce_deadlines(last_active_));
  const std::size_t held = memory();
  owner_.count_memory(std::exchange(counted_memory_, held), held);
  was_waiting_ = session_.waiting;
  next_ = decide();
  return true;
}

SocketConnection::Next SocketConnection::decide() const {
  if (session_.drop_output) return Next::close;
  if (!session_.closing && !session_.waiting && has_backlog_) {
    return is_congested() ? Next::run_once_sent : Next::run;
  }
  if (output_.unreleased() > 0) return Next::run_once_sent;
  return session_.closing || input_ended_ ? Next::close_once_sent : Next::read;
}

void SocketConnection::proceed() noexcept {
  if (watch_.descriptor() < 0) return;
  if (next_ == Next::close) return close();
  try {
    const bool is_full = (awaited_ & bit(Readiness::writable)) != 0;
    if (!is_full && !output_.send(watch_.descriptor())) {
      input_ended_ = true;
      return was_waiting_ ? await(Readiness::resumed) : close();
    }
    const bool is_sent = !output_.is_sending();
    if (is_sent && next_ == Next::close_once_sent) return close();
    if (next_ == Next::run || (is_sent && next_ == Next::run_once_sent)) {
      await(Readiness::resumed);
    } else if (!input_ended_ && next_ != Next::close_once_sent) {
      await(Readiness::readable);
    }
    is_sent ? output_.give_back(owner_.workspace().spare_output) : await(Readiness::writable);
  } catch (const std::bad_alloc&) {
    close();
  }
}

void SocketConnection::await(Readiness readiness) {
  if ((awaited_ & bit(readiness)) != 0) return;
  if (readiness == Readiness::resumed) {
    owner_.reactor().resume_later(shared_from_this());
  } else {
    watch_.await(readiness, shared_from_this());
  }
  awaited_ |= bit(readiness);
}

void SocketConnection::finish() noexcept {
  bool has_output = false;
  {
    const CommandScope scope(engine_);
    has_output = take_output(engine_.journals().commit()) && !session_.drop_output;
  }
  if (has_output) output_.send(watch_.descriptor());
  close();
}

void SocketConnection::close() noexcept {
  if (watch_.descriptor() < 0) return;
  const auto self = shared_from_this();
  {
    const CommandScope scope(engine_);
    session_.closing = session_.drop_output = true;
    if (is_in_busy_script()) return;
    engine_.detach(session_);
    owner_.count_memory(std::exchange(counted_memory_, 0), 0);
    owner_.remove(*this);
  }
  // A child of the host may hold a copy of the descriptor, between its fork and its exec.
  ::shutdown(watch_.descriptor(), SHUT_RDWR);
  watch_.close();
}

// A client is never held back from reaching a limit that is meant to drop it.
bool SocketConnection::is_congested() const {
  if (output_.size() < (session_.authenticated ? kCongestion : kUnauthenticatedBuffer))
    return false;
  const OutputLimit& limit = output_limit();
  return limit.hard_bytes == 0 && std::cmp_greater_equal(output_.size(), limit.soft_bytes);
}

const OutputLimit& SocketConnection::output_limit() const {
  const Config& config = engine_.config();
  return session_.subscribed || session_.monitoring ? config.pubsub_output_limit
                                                    : config.normal_output_limit;
}

std::size_t SocketConnection::memory() const {
  return input_capacity_ + output_.size() + session_.queued_bytes;
}

void SocketConnection::enforce_input_limit(std::size_t input) noexcept {
  const std::size_t limit =
      session_.authenticated ? static_cast<std::size_t>(engine_.config().client_query_buffer_limit)
                             : kUnauthenticatedBuffer;
  if (input + session_.queued_bytes <= limit || session_.drop_output) return;
  ++engine_.stats().input_limit_disconnections;
  drop("it passed client-query-buffer-limit");
}

// Holding commands back does not stop pushes, so those are always held to the pubsub limit.
void SocketConnection::enforce_output_limit() noexcept {
  if (session_.drop_output) return;
  const OutputLimit& limit = output_limit();
  const std::size_t size = output_.size();
  bool is_over = reaches(size, limit.hard_bytes) ||
                 reaches(unread_pushes_, engine_.config().pubsub_output_limit.hard_bytes);
  if (reaches(size, limit.soft_bytes)) {
    const auto now = std::chrono::steady_clock::now();
    if (!over_soft_limit_since_) over_soft_limit_since_ = now;
    is_over |= now - *over_soft_limit_since_ > limit.soft_time;
  } else {
    over_soft_limit_since_.reset();
  }
  if (!is_over) return;
  ++engine_.stats().output_limit_disconnections;
  drop("it passed client-output-buffer-limit");
}

RealTime SocketConnection::enforce_deadlines(RealTime now) noexcept {
  RealTime next = RealTime::max();
  if (over_soft_limit_since_) enforce_output_limit();
  if (session_.drop_output) return next;
  if (over_soft_limit_since_) next = *over_soft_limit_since_ + output_limit().soft_time;

  const std::chrono::seconds timeout = engine_.config().timeout;
  const bool is_listening = session_.subscribed || session_.monitoring;
  if (timeout.count() == 0 || serving_ || reply_is_due_ || is_listening) return next;
  if (now < last_active_ + timeout) return std::min(next, last_active_ + timeout);
  session_.closing = session_.drop_output = true;
  owner_.add_woken(*this);
  return RealTime::max();
}

void SocketConnection::drop(std::string_view reason) noexcept {
  session_.closing = session_.drop_output = true;
  owner_.add_woken(*this);
  try {
    engine_.log(Verbosity::warning,
                fmt::format("Closing client {} at {}: {}", static_cast<std::int64_t>(session_.id),
                            endpoints_.peer, reason));
  } catch (const std::bad_alloc&) {
    // The client is dropped all the same.
  }
}

}  // namespace inlay::detail
