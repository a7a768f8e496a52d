#include "client/recipes/renewer.hpp"

#include <algorithm>
#include <utility>

#include "platform/quiet_thread.hpp"

namespace inlay::detail {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

constexpr milliseconds kLongestPause(250);
// A lock that is released sooner than this costs the renewer no connection and no command.
constexpr milliseconds kQuietStart(20);
// After the key of a lock. Nothing writes to it.
constexpr std::string_view kWaitSuffix = ":renewal";

milliseconds share(milliseconds lease, int parts) {
  return std::max(lease / parts, milliseconds(1));
}

milliseconds server_time(Link& link) {
  const std::vector<Reply> time = link.call({"TIME"}).array();
  return milliseconds(std::stoll(time.at(0).string()) * 1000 +
                      std::stoll(time.at(1).string()) / 1000);
}

}  // namespace

// For a scope, lets other threads interrupt the renewer's calls on a connection.
class Renewer::ActiveCall {
 public:
  ActiveCall(Renewer& renewer, RenewalConnection& connection)
      : renewer_(renewer), connection_(connection) {
    // An interrupt cannot be taken back.
    if (connection.was_interrupted) {
      connection.client = Client(connection.link.transport().duplicate());
      connection.was_interrupted = false;
    }
    const std::lock_guard lock(renewer.mutex_);
    if (renewer.stopping_) throw ConnectionError("the renewer is stopping");
    renewer.active_ = &connection.link.transport();
  }
  ActiveCall(const ActiveCall&) = delete;
  ActiveCall& operator=(const ActiveCall&) = delete;
  ~ActiveCall() {
    const std::lock_guard lock(renewer_.mutex_);
    renewer_.active_ = nullptr;
    renewer_.waiting_for_.reset();
    connection_.was_interrupted = std::exchange(renewer_.interrupted_, false);
    renewer_.changed_.notify_all();
  }

 private:
  Renewer& renewer_;
  RenewalConnection& connection_;
};

// One pass over the leases. It renews those that are at least half way to their next renewal, so
// that many leases share few passes.
class Renewer::Round {
 public:
  Round(Renewer& renewer, Entries entries) : renewer_(renewer), entries_(std::move(entries)) {
    const Time now = steady_clock::now();
    for (const auto& entry : entries_) {
      shortest_ = std::min(shortest_, entry->length);
      // After a stall the server gets one more chance, as its clock is the one that counts.
      if (end_of(*entry) > now) first_end_ = std::min(first_end_, end_of(*entry));
    }
  }

  Wait run() {
    read_clock();
    bool is_behind = !now_;
    bool has_renewed = false;
    for (const auto& entry : entries_) {
      if (!is_due(*entry)) continue;
      has_renewed = true;
      if (!renew(entry)) is_behind = true;
    }
    if (has_renewed && !is_behind) read_clock();
    if (is_behind || !now_) {
      return {.deadline = std::min(first_end_,
                                   real_time_in(std::min(share(shortest_, 10), kLongestPause)))};
    }
    Wait next{.connection = clock_->connection, .key = clock_->key + std::string(kWaitSuffix)};
    for (const auto& entry : entries_) {
      if (entry->lost) continue;
      next.span = std::min(next.span, entry->server_start + share(entry->length, 3) - *now_);
      next.deadline = std::min(next.deadline, entry->real_start + share(entry->length, 2));
    }
    return next;
  }

 private:
  enum class Outcome : std::uint8_t { done, refused, unreachable };

  static Time end_of(const Lease& lease) { return lease.real_start + lease.length; }

  // A connection that has failed is not tried again in this round: each try may take its timeout.
  template <class Step>
  Outcome attempt(const Entry& entry, Step step) {
    RenewalConnection& connection = *entry.connection;
    if (unreachable_.contains(&connection)) return Outcome::unreachable;
    try {
      const Time timeout = real_time_in(share(entry.length, 4));
      const ActiveCall call(renewer_, connection);
      const ScopedDeadline deadline(connection.link, steady_clock::now() < first_end_
                                                         ? std::min(timeout, first_end_)
                                                         : timeout);
      step(connection.link);
      return Outcome::done;
    } catch (const ConnectionError&) {
      unreachable_.insert(&connection);
      return Outcome::unreachable;
    } catch (const std::exception&) {
      return Outcome::refused;
    }
  }

  void read_clock() {
    now_.reset();
    for (const auto& entry : entries_) {
      clock_ = entry.get();
      const auto read = [&](Link& link) { now_ = server_time(link); };
      if (attempt(*entry, read) != Outcome::unreachable) return;
    }
  }

  bool is_due(const Lease& lease) const {
    const milliseconds age = share(lease.length, 6);
    return steady_clock::now() - lease.real_start >= age ||
           (now_ && std::chrono::abs(*now_ - lease.server_start) >= age);
  }

  // False if it has to be tried again.
  bool renew(const std::shared_ptr<Entry>& entry) {
    const Time start = steady_clock::now();
    bool is_held = false;
    const Outcome outcome = attempt(*entry, [&](Link& link) {
      is_held = entry->extend(link, entry->key, entry->token, entry->length);
    });
    if (is_held) {
      entry->real_start = start;
      entry->server_start = now_.value_or(entry->server_start);
      return true;
    }
    // With the server out of reach, only this machine's clock can tell when to give the lease up.
    if (outcome != Outcome::done && steady_clock::now() < end_of(*entry)) return false;
    renewer_.report_lost(entry);
    return true;
  }

  Renewer& renewer_;
  Entries entries_;
  Span shortest_ = kLongestSpan;
  Time first_end_ = Time::max();
  std::unordered_set<const RenewalConnection*> unreachable_;
  // The server's time, and the lease on whose connection it was read.
  std::optional<milliseconds> now_;
  const Entry* clock_ = nullptr;
};

Renewer::Renewer() : thread_(start_quiet_thread([this] { run(); })) {}

Renewer::~Renewer() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    interrupt_call();
  }
  changed_.notify_all();
  thread_.join();
}

void Renewer::add(const std::shared_ptr<Entry>& entry) {
  const std::lock_guard lock(mutex_);
  entries_.insert(entry);
  shortest_new_ = std::min(shortest_new_, entry->length);
  if (waiting_for_ && share(entry->length, 3) < *waiting_for_) interrupt_call();
  if (asleep_until_ && entry->quiet_until < *asleep_until_) {
    asleep_until_.reset();
    changed_.notify_all();
  }
}

void Renewer::remove(const std::shared_ptr<Entry>& entry) noexcept {
  {
    std::unique_lock lock(mutex_);
    entries_.erase(entry);
    if (entries_.empty() && waiting_for_) {
      interrupt_call();
      changed_.wait(lock, [&] { return !interrupted_; });
    }
  }
  if (entry->notifier.joinable()) entry->notifier.join();
}

// Under the mutex.
void Renewer::interrupt_call() noexcept {
  if (active_ == nullptr) return;
  interrupted_ = true;
  active_->interrupt();
}

void Renewer::run() noexcept {
  for (;;) {
    try {
      Entries entries = await_entries();
      if (entries.empty()) return;
      Wait next = Round(*this, std::move(entries)).run();
      wait(std::move(next));
    } catch (const std::exception&) {
      // Memory or threads have run out, for now.
      pause(real_time_in(kQuietStart));
    }
  }
}

// All of them, once any is past its quiet start. None if it is time to stop.
Renewer::Entries Renewer::await_entries() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    Time first = Time::max();
    for (const auto& entry : entries_) {
      first = std::min(first, entry->quiet_until);
    }
    if (first <= steady_clock::now()) return {entries_.begin(), entries_.end()};
    asleep_until_ = first;
    if (entries_.empty()) {
      shortest_new_ = kLongestSpan;
      changed_.wait(lock);
    } else {
      changed_.wait_until(lock, first);
    }
    asleep_until_.reset();
  }
  return {};
}

void Renewer::wait(Wait next) {
  if (!next.connection) return pause(next.deadline);
  try {
    const ActiveCall call(*this, *next.connection);
    {
      const std::lock_guard lock(mutex_);
      // A short lease counts even if it is gone again: the next like it then needs no interrupt.
      const Span shortest = std::exchange(shortest_new_, kLongestSpan);
      next.span = std::min(next.span, share(shortest, 3));
      next.deadline = std::min(next.deadline, real_time_in(share(shortest, 2)));
      if (entries_.empty() || next.span <= Span(0)) return;
      waiting_for_ = next.span;
    }
    const ScopedDeadline deadline(next.connection->link, next.deadline);
    next.connection->link.block(next.key, "0-0", next.span);
  } catch (const Error&) {
    // An early round does no harm, as long as they do not spin.
    if (!next.connection->was_interrupted) {
      pause(std::min(next.deadline, real_time_in(std::min(share(next.span, 3), kQuietStart))));
    }
  }
}

// A new lease ends it early.
void Renewer::pause(Time end) {
  std::unique_lock lock(mutex_);
  asleep_until_ = end;
  changed_.wait_until(lock, end, [&] { return stopping_ || !asleep_until_; });
  asleep_until_.reset();
}

void Renewer::report_lost(const std::shared_ptr<Entry>& entry) {
  const std::lock_guard lock(mutex_);
  if (!entries_.contains(entry)) return;
  entry->lost = true;
  if (entry->on_lost != nullptr && *entry->on_lost) {
    entry->notifier = start_quiet_thread([on_lost = entry->on_lost] {
      try {
        (*on_lost)();
      } catch (...) {
        // There is no caller on this thread to pass it to.
      }
    });
  }
  entries_.erase(entry);
}

Renewal::Renewal(std::shared_ptr<Renewer> renewer, std::shared_ptr<RenewalConnection> connection,
                 Lease lease)
    : renewer_(std::move(renewer)), entry_(std::make_shared<Renewer::Entry>()) {
  static_cast<Lease&>(*entry_) = std::move(lease);
  entry_->connection = std::move(connection);
  entry_->quiet_until = entry_->real_start + std::min(share(entry_->length, 10), kQuietStart);
  renewer_->add(entry_);
}

std::shared_ptr<Renewer> SharedRenewer::get() {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Renewer> renewer = renewer_.lock();
  if (!renewer) renewer_ = renewer = std::make_shared<Renewer>();
  return renewer;
}

}  // namespace inlay::detail
