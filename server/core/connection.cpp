#include "server/core/connection.hpp"

#include <fmt/core.h>

#include <utility>

#include "server/core/engine.hpp"

namespace inlay::detail {
namespace {

// A little output is always allowed, so that a limit that is set too low can be set back.
bool reaches(std::size_t size, std::int64_t limit) {
  constexpr std::size_t kAlwaysAllowed = std::size_t{16} << 10;
  return limit > 0 && size > kAlwaysAllowed && std::cmp_greater_equal(size, limit);
}

}  // namespace

std::string host_in(std::string_view address) {
  const std::string_view host = address.substr(0, address.rfind(':'));
  return std::string(host.starts_with('[') ? host.substr(1, host.size() - 2) : host);
}

void Connection::attach() { engine_.attach(session_, *this); }

void Connection::detach() noexcept {
  engine_.detach(session_);
  command_ = CommandState::finished;
}

ReplyWriter& Connection::replies() {
  dirty_before_reply_ = engine_.dirty();
  return begin_reply();
}

void Connection::execute(Args args) noexcept {
  command_ = CommandState::executing;
  engine_.execute(session_, args);
  command_ = CommandState::left_waiting;
  if (!session_.waiting) finish_command();
}

bool Connection::hang_up() noexcept {
  const bool has_run = engine_.hang_up(session_);
  if (!session_.waiting) command_ = CommandState::finished;
  return has_run;
}

void Connection::finish_command() noexcept {
  command_ = CommandState::finished;
  if (engine_.dirty() == dirty_before_reply_ || !engine_.journals().is_recording()) return;
  try {
    mark_acknowledgement();
    has_acknowledgements_ = true;
  } catch (const std::bad_alloc& error) {
    drop(error.what());
  }
}

bool Connection::confirm_replies(bool committed) noexcept {
  if (!std::exchange(has_acknowledgements_, false) || committed) [[likely]] {
    return true;
  }
  try {
    retract_acknowledgements(engine_.journals().write_refusal());
    return true;
  } catch (const std::exception& error) {
    drop(error.what());
    return false;
  }
}

// A command that was left waiting runs later from outside `execute`, and its end calls `wake`.
bool Connection::is_in_busy_script() const {
  return has_unfinished_command() && !session_.waiting && engine_.admission().is_busy();
}

void Connection::wake() noexcept {
  if (command_ == CommandState::left_waiting && !session_.waiting && !is_in_busy_script()) {
    finish_command();
  }
  session_.drop_output ? detach_soon() : enforce_output_limit();
  notify();
}

// An in-process caller takes each reply at once, so only the limit on pushes applies to it.
const OutputLimit& Connection::output_limit() const {
  static constexpr OutputLimit kNone{};
  if (is_in_process()) return kNone;
  const Config& config = engine_.config();
  if (session_.peer == PeerRole::replica) return config.replica_output_limit;
  return session_.subscribed || session_.monitoring ? config.pubsub_output_limit
                                                    : config.normal_output_limit;
}

// Holding commands back does not stop pushes, so those are always held to the pubsub limit.
void Connection::enforce_output_limit() noexcept {
  if (session_.drop_output) return;
  const OutputLimit& limit = output_limit();
  const UnreadOutput unread = unread_output();
  bool is_over = reaches(unread.bytes, limit.hard_bytes) ||
                 reaches(unread.push_bytes, engine_.config().pubsub_output_limit.hard_bytes);
  if (reaches(unread.bytes, limit.soft_bytes)) {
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

RealTime Connection::enforce_soft_limit() noexcept {
  if (over_soft_limit_since_) enforce_output_limit();
  if (!over_soft_limit_since_ || session_.drop_output) return RealTime::max();
  return *over_soft_limit_since_ + output_limit().soft_time;
}

[[gnu::noinline]] void Connection::drop(std::string_view reason) noexcept {
  session_.closing = session_.drop_output = true;
  detach_soon();
  notify();
  try {
    engine_.log(Verbosity::warning,
                fmt::format("Closing client {} at {}: {}", static_cast<std::int64_t>(session_.id),
                            describe().address, reason));
  } catch (const std::bad_alloc&) {
    // The client is dropped all the same.
  }
}

// The transport may not look again for a long time, and subscriptions and unread output must not
// stay until then. They cannot go at once, since the caller may be looping over subscribers.
void Connection::detach_soon() noexcept try {
  engine_.defer([&engine = engine_, id = session_.id] {
    const CommandScope scope(engine);
    const auto found = engine.sessions().find(id);
    if (found == engine.sessions().end()) return;
    Connection& connection = *found->second->connection;
    // A command that is under way has let go of the lock. Its transport detaches when it ends.
    if (connection.command_ == CommandState::executing || connection.is_in_busy_script()) return;
    connection.detach();
    connection.discard_output();
    connection.notify();
  });
} catch (const std::bad_alloc&) {
  // The transport detaches when it next looks.
}

}  // namespace inlay::detail
