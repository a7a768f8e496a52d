#include "server/net/socket_connection.hpp"

#include <algorithm>
#include <utility>

#include "server/net/connections.hpp"

namespace inlay::detail {
namespace {

constexpr std::size_t kMostReceivedAtOnce = std::size_t{1} << 20;
// While pipelines run, their client goes to sleep, and each reply would have to wake it. So the
// replies to this many requests or more are sent together with those of the other connections.
constexpr std::size_t kLongPipeline = 8;
// Below both of these, a round goes on to another read.
constexpr std::size_t kFewRequests = 32;
constexpr std::size_t kLittleOutput = 4096;

constexpr std::uint8_t bit(Readiness readiness) { return 1 << static_cast<int>(readiness); }

}  // namespace

SocketConnection::SocketConnection(Connections& owner, std::unique_ptr<ByteStream> stream,
                                   ConnectionInfo info)
    : RespConnection(owner.engine()),
      owner_(owner),
      stream_(std::move(stream)),
      watch_(std::in_place, owner.reactor(), stream_->descriptor()),
      last_active_(std::chrono::steady_clock::now()),
      info_(std::move(info)) {}

void SocketConnection::start() {
  attach();
  owner_.review_at(enforce_deadlines(last_active_));
}

void SocketConnection::prepare_session(const std::function<void(Session&)>& prepare) noexcept try {
  prepare(session_);
} catch (const std::exception& error) {
  drop(error.what());
}

void SocketConnection::notify() noexcept { owner_.add_woken(*this); }

ConnectionInfo SocketConnection::describe() const {
  ConnectionInfo info = info_;
  info.input_capacity = std::max(info.input_capacity, info.input_bytes);
  info.output_bytes = output_.size();
  info.output_capacity = output_.capacity();
  return info;
}

void SocketConnection::on_ready(Readiness readiness) noexcept {
  awaited_ &= ~bit(readiness);
  // While its own script is busy, the round that runs the script will wait again.
  if (serving_ || !stream_) return;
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

// Returns false if the output waits for the end of the round, which all connections share.
bool SocketConnection::serve(Readiness readiness) {
  Progress done;
  while (true) {
    const Received received = readiness == Readiness::readable ? receive() : Received();
    const CommandScope scope(engine_);
    if (received.size > 0) {
      info_.bytes_received += received.size;
      engine_.stats().net_input_bytes += received.size;
      ++engine_.stats().reads;
    }
    if (is_in_busy_script()) {
      input_.append(received.fresh);
      has_backlog_ = !input_.empty();
      return false;
    }
    done.bytes += received.size;
    done.requests += run_requests(received.fresh);
    // A waiter that has gone must take nothing, but a slow server runs what it was sent.
    while (input_ended_ && session_.waiting && hang_up()) run_requests({});
    enforce_input_limit(input_.size());
    enforce_output_limit();
    // Long requests share a write, and one buffer that stays in the cache.
    if (received.has_filled_room && done.bytes < kMostReceivedAtOnce &&
        done.requests < kFewRequests && can_run() && !has_backlog_ &&
        output_.unreleased() < kLittleOutput) {
      continue;
    }
    if (engine_.journals().is_recording() || done.requests >= kLongPipeline) {
      notify();
      return false;
    }
    serving_ = false;
    return take_output(engine_.journals().commit());
  }
}

// Empty if the input is short, so that the workspace serves better.
std::span<char> SocketConnection::room_for_long_input() {
  constexpr std::size_t kLong = SpareBuffers::kSmallest;
  // How far the reads of a long bulk string go past its end. What they take there has to be moved.
  constexpr std::size_t kReadAhead = 4096;
  const std::size_t declared = declared_request_size();
  const std::size_t expected = std::max(declared, long_input_);
  if (expected >= kLong && expected > input_.capacity()) {
    ByteBuffer spare = owner_.spare_buffers().take(std::max(expected, input_.size()) + kReadAhead);
    if (spare.capacity() > 0) {
      spare.append(input_.view());
      input_ = std::move(spare);
    }
  }
  if (input_.capacity() < kLong) return {};

  const std::size_t missing = expected - std::min(expected, input_.size());
  char* end = input_.prepare(missing > 0 ? std::min(missing + kReadAhead, kLong) : kLong);
  const std::size_t wanted = missing >= kLong / 2 ? missing + kReadAhead : SIZE_MAX;
  return {end, std::min({wanted, input_.room(), kMostReceivedAtOnce})};
}

SocketConnection::Received SocketConnection::receive() {
  std::span<char> room = room_for_long_input();
  const bool is_long = !room.empty();
  if (!is_long) room = owner_.workspace().received;
  const Transfer transfer = stream_->receive(room);
  if (transfer.is_drained) watch_->note_drained();
  input_ended_ |= transfer.has_ended;
  Received received{.size = transfer.size, .has_filled_room = transfer.size == room.size()};
  const std::string_view bytes(room.data(), transfer.size);
  if (is_long) {
    input_.commit(bytes.size());
  } else if (input_.empty()) {
    received.fresh = bytes;
  } else {
    input_.append(bytes);
  }
  return received;
}

bool SocketConnection::take_output(bool committed) noexcept {
  if (serving_ || !stream_ || is_in_busy_script()) return false;
  confirm_replies(committed);
  if (const std::size_t size = output_.release(); size > 0) {
    info_.bytes_sent += size;
    engine_.stats().net_output_bytes += size;
    ++engine_.stats().writes;
  }

  last_active_ = std::chrono::steady_clock::now();
  engine_.stats().recent_clients.note(last_active_, std::exchange(last_noted_, last_active_),
                                      std::max(info_.input_capacity, info_.input_bytes),
                                      output_.size());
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
  if (!stream_) return;
  if (next_ == Next::close) return close();
  try {
    const bool is_full = (awaited_ & bit(Readiness::writable)) != 0;
    if (!is_full && !output_.send(*stream_)) {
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
    is_sent ? give_back_output() : await(Readiness::writable);
  } catch (const std::bad_alloc&) {
    close();
  }
}

void SocketConnection::borrow_output() {
  if (large_output_ > 0) [[unlikely]] {
    ByteBuffer large = owner_.spare_buffers().take(large_output_);
    output_.borrow(large);
    owner_.spare_buffers().keep(std::move(large));
  }
  output_.borrow(owner_.workspace().spare_output);
}

void SocketConnection::give_back_output() {
  ByteBuffer large = output_.give_back(owner_.workspace().spare_output);
  large_output_ = large.capacity();
  if (large_output_ > 0) owner_.spare_buffers().keep(std::move(large));
}

void SocketConnection::await(Readiness readiness) {
  if ((awaited_ & bit(readiness)) != 0) return;
  if (readiness == Readiness::resumed) {
    owner_.reactor().resume_later(shared_from_this());
  } else {
    watch_->await(readiness, shared_from_this());
  }
  awaited_ |= bit(readiness);
}

void SocketConnection::finish() noexcept {
  bool has_output = false;
  {
    const CommandScope scope(engine_);
    has_output = take_output(engine_.journals().commit()) && !session_.drop_output;
  }
  if (has_output) output_.send(*stream_);
  close();
}

void SocketConnection::close() noexcept {
  if (!stream_) return;
  const auto self = shared_from_this();
  {
    const CommandScope scope(engine_);
    session_.closing = session_.drop_output = true;
    if (is_in_busy_script()) return;
    detach();
    owner_.count_memory(std::exchange(counted_memory_, 0), 0);
    owner_.remove(*this);
  }
  stream_->shut_down();
  watch_.reset();
  stream_.reset();
}

RealTime SocketConnection::enforce_deadlines(RealTime now) noexcept {
  const RealTime next = enforce_soft_limit();
  const std::chrono::seconds timeout = engine_.config().timeout;
  const bool may_be_idle = serving_ || has_unfinished_command() || session_.subscribed ||
                           session_.monitoring || session_.peer != PeerRole::client;
  if (timeout.count() == 0 || may_be_idle || session_.drop_output) return next;
  if (now < last_active_ + timeout) return std::min(next, last_active_ + timeout);
  session_.closing = session_.drop_output = true;
  wake();
  return RealTime::max();
}

}  // namespace inlay::detail
