#include <algorithm>
#include <exception>
#include <string>
#include <utility>
#include <vector>

#include "client/error_reply.hpp"
#include "client/per_process.hpp"
#include "client/recipes/lease.hpp"
#include "client/recipes/link.hpp"
#include "client/recipes/parameters.hpp"
#include "client/recipes/random_ids.hpp"
#include "client/waits/task.hpp"
#include "inlay/recipes/locks.hpp"
#include "platform/home_process.hpp"

namespace inlay {
namespace {

using detail::Link;
using std::chrono::milliseconds;
using std::chrono::steady_clock;

// A server keeps deadlines to the millisecond, and so does `validity`.
constexpr milliseconds kRounding(2);

milliseconds jittered(milliseconds delay) {
  const auto spread = static_cast<std::uint64_t>(delay.count() / 2 + 1);
  return delay - milliseconds(static_cast<std::int64_t>(detail::random_bits() % spread));
}

// Whether waiting can help, as it does with a server that is down.
bool is_temporary(const Error& error) {
  return dynamic_cast<const ConnectionError*>(&error) != nullptr
             ? dynamic_cast<const LoginRefused*>(&error) == nullptr
             : detail::is_temporary_error(error.what());
}

struct Member {
  explicit Member(const StoreOrClient& target) : link(target) {}

  Link link;
  // What this server may hold, kept until it confirms the release. Each server gets its own, so
  // that two clients of one server do not count as two servers.
  std::string token;
};

struct Votes {
  std::size_t agreed = 0;
  std::size_t refused = 0;
  // The servers whose error will not pass by itself, and the last such error.
  std::size_t failed = 0;
  std::exception_ptr error;
};

// A Redlock, in one process.
struct Quorum {
  Quorum(std::span<const StoreOrClient> targets, std::string_view name,
         const RedlockOptions& options)
      : members(targets.begin(), targets.end()),
        key(detail::key_prefix("redlock", name)),
        lease(detail::positive("lease", options.lease)),
        server_timeout(detail::positive("server_timeout", options.server_timeout)),
        retry_delay(detail::positive("retry_delay", options.retry_delay)) {
    if (members.empty()) throw UsageError("a Redlock needs at least one server");
    if (!(options.clock_drift >= 0 && options.clock_drift < 1)) {
      throw UsageError("clock_drift must be at least 0 and below 1");
    }
    usable = lease - std::chrono::ceil<milliseconds>(lease * options.clock_drift) - kRounding;
    if (usable <= milliseconds(0)) throw UsageError("lease leaves no time after clock_drift");
  }

  Quorum(const Quorum&) = delete;
  Quorum& operator=(const Quorum&) = delete;
  ~Quorum() {
    try {
      if (may_hold_any()) release();
    } catch (const std::exception&) {
      // The lease runs out instead.
    }
  }

  bool is_majority(std::size_t count) const { return count > members.size() / 2; }

  // Asks each server in turn.
  template <class Step>
  Votes poll(Step step) {
    Votes votes;
    for (Member& member : members) {
      try {
        const detail::ScopedDeadline deadline(member.link, detail::real_time_in(server_timeout));
        ++(step(member) ? votes.agreed : votes.refused);
      } catch (const UsageError&) {
        throw;
      } catch (const Error& error) {
        // The others may be enough.
        if (is_temporary(error)) continue;
        ++votes.failed;
        votes.error = std::current_exception();
      }
    }
    return votes;
  }

  // After a poll that failed: throws if errors, and not a rival, are the reason.
  void report_errors(const Votes& votes) const {
    if (votes.error && (votes.refused == 0 || !is_majority(members.size() - votes.failed))) {
      std::rethrow_exception(votes.error);
    }
  }

  bool release_on(Member& member) const {
    if (!member.token.empty()) detail::release_lease(member.link, key, key + ":wake", member.token);
    member.token.clear();
    return true;
  }

  // The token of the lock's holder on this server.
  std::string take_on(Member& member) const {
    release_on(member);
    member.token = detail::tag_with_this_thread(member.link.new_token());
    try {
      const Reply holder =
          member.link.call({"SET", key, member.token, "NX", "GET", "PX", detail::span_text(lease)});
      return holder.is_nil() ? member.token : holder.string();
    } catch (const OutcomeUnknown&) {
      throw;
    } catch (const Error&) {
      member.token.clear();
      throw;
    }
  }

  bool attempt(bool is_untimed) {
    const auto end = steady_clock::now() + usable;
    bool has_server_twice = false;
    std::size_t held_by_this_thread = 0;
    const Votes votes = poll([&](Member& member) {
      const std::string holder = take_on(member);
      if (holder == member.token) return true;
      if (!holder.empty() && std::ranges::count(members, holder, &Member::token) > 0)
        has_server_twice = true;
      held_by_this_thread += detail::is_tagged_with_this_thread(holder) ? 1 : 0;
      return false;
    });
    if (is_majority(votes.agreed) && !has_server_twice && steady_clock::now() < end) {
      valid_until = end;
      return true;
    }
    release();
    if (has_server_twice) throw UsageError("two of a Redlock's clients lead to the same server");
    if (is_untimed && is_majority(held_by_this_thread)) {
      throw UsageError("this thread would wait for itself: it holds " + key +
                       " through another object");
    }
    if (!is_majority(votes.agreed)) report_errors(votes);
    return false;
  }

  Pending<bool> acquire(milliseconds timeout, bool is_untimed) {
    return detail::make_pending<bool>(
        [this, is_untimed, deadline = detail::real_time_in(timeout), next = steady_clock::now()](
            detail::Waiting waiting, const detail::Wake&) mutable -> detail::Progress<bool> {
          if (waiting == detail::Waiting::cancel) throw Cancelled();
          if (detail::has_passed(next)) {
            if (valid_until) throw UsageError("a Redlock is not reentrant");
            if (attempt(is_untimed)) return true;
            if (detail::has_passed(deadline)) return false;
            next = std::min(deadline, detail::real_time_in(jittered(retry_delay)));
          }
          return detail::PollTarget{.deadline = next};
        });
  }

  bool may_hold_any() const {
    return std::ranges::any_of(members, [](const Member& member) { return !member.token.empty(); });
  }

  // On every server, since one that seemed to fail may have granted it.
  void release() {
    valid_until.reset();
    poll([&](Member& member) { return release_on(member); });
    if (may_hold_any()) detail::change_this_threads_tag();
  }

  std::vector<Member> members;
  std::string key;
  milliseconds lease;
  milliseconds server_timeout;
  milliseconds retry_delay;
  milliseconds usable{};
  // Set while locked.
  detail::RealDeadline valid_until;
};

}  // namespace

struct Redlock::State {
  State(std::vector<StoreOrClient> servers, std::string_view lock_name,
        const RedlockOptions& lock_options)
      : targets(std::move(servers)), name(lock_name), options(lock_options) {
    quorum();
  }

  Quorum& quorum() {
    return per_process.get([this] { return std::make_unique<Quorum>(targets, name, options); });
  }

  std::vector<StoreOrClient> targets;
  std::string name;
  RedlockOptions options;
  detail::HomeProcess home;
  detail::PerProcess<Quorum> per_process;
};

Redlock::Redlock(std::span<Client> clients, std::string_view name, const RedlockOptions& options)
    : state_(std::make_unique<State>(std::vector<StoreOrClient>(clients.begin(), clients.end()),
                                     name, options)) {}

Redlock::Redlock(std::span<const Store> stores, std::string_view name,
                 const RedlockOptions& options)
    : state_(std::make_unique<State>(std::vector<StoreOrClient>(stores.begin(), stores.end()), name,
                                     options)) {}

Redlock::~Redlock() = default;

bool Redlock::acquire(milliseconds timeout, const std::stop_token& stop) {
  return state_->quorum().acquire(timeout, timeout >= detail::kLongestSpan).get(stop);
}

// The thread that takes the steps may hold the lock for another task.
Pending<bool> Redlock::lock_async(milliseconds timeout) {
  return state_->quorum().acquire(timeout, false);
}

bool Redlock::unlock() {
  Quorum* const s = state_->per_process.find();
  if (s == nullptr || (!s->valid_until && !s->may_hold_any())) {
    // The destructor of a guard from before the fork may be the caller.
    if (state_->home.is_forked()) return false;
    throw UsageError("unlock of a Redlock that is not locked");
  }
  const bool valid = validity() > milliseconds(0);
  s->release();
  return valid;
}

milliseconds Redlock::validity() const {
  const Quorum* const s = state_->per_process.find();
  if (s == nullptr || !s->valid_until) return {};
  return std::max(std::chrono::floor<milliseconds>(*s->valid_until - steady_clock::now()), {});
}

bool Redlock::extend() {
  Quorum& s = state_->quorum();
  if (validity() == milliseconds(0)) return false;
  const auto end = steady_clock::now() + s.usable;
  const Votes votes = s.poll([&](Member& member) {
    return detail::extend_lease(member.link, s.key, member.token, s.lease);
  });
  if (!s.is_majority(votes.agreed)) s.report_errors(votes);
  if (!s.is_majority(votes.agreed) || validity() == milliseconds(0)) return false;
  s.valid_until = end;
  return true;
}

}  // namespace inlay
