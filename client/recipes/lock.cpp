#include <array>
#include <optional>
#include <string>
#include <utility>

#include "client/error_reply.hpp"
#include "client/recipes/held_locks.hpp"
#include "client/recipes/lease.hpp"
#include "client/recipes/link.hpp"
#include "client/recipes/parameters.hpp"
#include "inlay/recipes/locks.hpp"
#include "platform/home_process.hpp"

namespace inlay {
namespace {

using detail::RecipeScript;
using std::chrono::milliseconds;

constexpr milliseconds kDefaultLease = std::chrono::seconds(30);
// All locks of a database count on this one key, so that a name leaves nothing behind.
constexpr const char* kSharedFence = "inlay:lock:fence";

// Finding its own token means that an earlier reply was lost. The counter outlives the lease by a
// day, which covers a server's clock being set back; after that the clock alone keeps it rising.
// A fence of this lock's own exists where some client cannot use the shared one.
constexpr std::string_view kAcquire = R"(
local wake, lock, own_fence, counter = unpack(KEYS)
local token, lease = args[1], tonumber(args[2])
local owner = redis.call('GET', lock)
if owner and owner ~= token then
  if args[3] == 'report' then return {'taken', now, owner} end
  local left = redis.call('PTTL', lock)
  return wait(wake, left >= 0 and left + 1 or lease)
end
local last = redis.call('GET', own_fence)
local number = next_number(counter, last or 0, 'PX', whole(lease + 86400000))
if last then redis.call('SET', own_fence, whole(number), 'KEEPTTL') end
redis.call('SET', lock, token, 'PX', whole(math.max(lease, redis.call('PTTL', lock))))
return {'granted', now, number}
)";

struct Answer {
  milliseconds server_time{};
  // Set if the lock was granted.
  std::optional<std::int64_t> fencing_token;
  // Set if it was not, and the holder's token was asked for.
  std::string holder;
};

Answer to_answer(const Reply& reply) {
  if (reply.is_nil()) return {};
  const std::vector<Reply>& parts = reply.array();
  const milliseconds time(parts.at(1).integer());
  if (parts[0].string() == "granted") return {time, parts.at(2).integer(), {}};
  return {time, std::nullopt, parts.at(2).string()};
}

}  // namespace

struct Lock::State {
  enum class Phase : std::uint8_t {
    unlocked,
    // An attempt threw, and may have taken the lock. The next one uses the same token.
    attempted,
    locked,
    // The server has not confirmed the release, so the token is kept to try that again.
    releasing,
  };

  State(Client& client, std::string_view name, LockOptions options)
      : link(client),
        locks(link.held_locks()),
        key(detail::key_prefix("lock", name)),
        lease(detail::positive("lease", options.lease.value_or(kDefaultLease))),
        renews(options.auto_renew.value_or(!options.lease)),
        owner(options.owner),
        on_lost(std::move(options.on_lost)) {
    if (on_lost && !renews) throw UsageError("on_lost needs auto_renew");
  }

  bool has_lost() const { return renewal && renewal->has_lost(); }
  bool is_believed_held() const { return phase == Phase::locked && !has_lost(); }

  // With no timeout, the answer names the holder.
  Answer ask(std::optional<milliseconds> timeout) {
    static const RecipeScript kScript(RecipeScript::Effect::grows, {kAcquire});
    const std::string own_fence = key + ":fence";
    for (;;) {
      const std::array<std::string, 4> keys = {wake, key, own_fence,
                                               locks->shares_fence ? kSharedFence : own_fence};
      try {
        return to_answer(link.await(kScript, keys,
                                    {token, detail::span_text(lease), timeout ? "wait" : "report"},
                                    timeout.value_or(milliseconds(0))));
      } catch (const Error& error) {
        // The shared key is in another hash slot, and a user may be confined to this lock's keys.
        if (!locks->shares_fence ||
            !detail::starts_with_any(error.what(), {"CROSSSLOT ", "NOPERM "})) {
          if (link.has_lost_reply()) detail::change_this_threads_tag();
          throw;
        }
        locks->shares_fence = false;
      }
    }
  }

  // Makes this object one of those that share the hold of `token`.
  void enter(const detail::Hold& model, milliseconds server_time) {
    detail::Hold& hold = locks->holds.try_emplace(token, model).first->second;
    ++hold.objects;
    fencing_token = hold.fencing_token;
    depth = 1;
    phase = Phase::locked;
    if (!renews) return;
    try {
      renewal = locks->start_renewal(link.transport(),
                                     {key, token, lease, server_time, link.sent_at(), &on_lost});
    } catch (...) {
      leave();
      throw;
    }
  }

  // True if the lock is this thread's, and this object has joined it.
  bool reenter(const Answer& answer, milliseconds timeout) {
    const auto found = locks->holds.find(answer.holder);
    const bool is_known = found != locks->holds.end();
    if (is_known ? found->second.thread != detail::this_thread_id()
                 : !detail::is_tagged_with_this_thread(answer.holder)) {
      return false;
    }
    if (is_known && owner == LockOwner::thread && found->second.owner == LockOwner::thread) {
      if (!detail::extend_lease(link, key, answer.holder, lease)) return false;
      token = answer.holder;
      enter(found->second, answer.server_time);
      return true;
    }
    if (timeout < detail::kLongestSpan) return false;
    throw UsageError("this thread would wait for itself: it holds " + key + " through another " +
                     (is_known ? "object" : "client"));
  }

  bool acquire(milliseconds timeout) {
    // A release may be held up in the network, so its token is never used again.
    if (phase == Phase::releasing) release();
    if (phase == Phase::unlocked) token = detail::tag_with_this_thread(link.new_token());
    phase = Phase::attempted;
    Answer answer = ask(std::nullopt);
    if (!answer.fencing_token) {
      phase = Phase::unlocked;
      if (reenter(answer, timeout)) return true;
      if (timeout <= milliseconds(0)) return false;
      phase = Phase::attempted;
      answer = ask(timeout);
    }
    if (!answer.fencing_token) {
      phase = Phase::unlocked;
      return false;
    }
    enter({*answer.fencing_token, detail::this_thread_id(), owner}, answer.server_time);
    return true;
  }

  bool release() {
    phase = Phase::releasing;
    const bool was_held = detail::release_lease(link, key, wake, token);
    phase = Phase::unlocked;
    return was_held;
  }

  // Ends this object's part in the hold, and releases the lock if it was the last.
  bool leave() noexcept {
    const bool is_intact = !has_lost();
    renewal.reset();
    depth = 0;
    if (phase == Phase::locked) {
      const auto hold = locks->holds.find(token);
      phase = Phase::unlocked;
      if (--hold->second.objects > 0) return is_intact;
      locks->holds.erase(hold);
    }
    try {
      return release() && is_intact;
    } catch (const std::exception&) {
      detail::change_this_threads_tag();
      return false;
    }
  }

  void check_process() const {
    if (home.is_forked()) throw UsageError("a forked child cannot use its parent's lock");
  }

  detail::Link link;
  std::shared_ptr<detail::HeldLocks> locks;
  detail::HomeProcess home;
  std::string key;
  std::string wake = key + ":wake";
  milliseconds lease;
  bool renews;
  LockOwner owner;
  std::function<void()> on_lost;

  Phase phase = Phase::unlocked;
  std::string token;
  // How often this object has been locked and not unlocked.
  std::int64_t depth = 0;
  std::int64_t fencing_token = 0;
  std::unique_ptr<detail::Renewal> renewal;
};

Lock::Lock(Client& client, std::string_view name, LockOptions options)
    : state_(std::make_unique<State>(client, name, std::move(options))) {}

Lock::~Lock() {
  if (state_->home.is_forked()) {
    // The lock and its renewal are the parent's.
    [[maybe_unused]] const State* const leaked = state_.release();
  } else if (state_->phase != State::Phase::unlocked) {
    state_->leave();
  }
}

bool Lock::acquire(milliseconds timeout) {
  State& s = *state_;
  s.check_process();
  if (s.depth == 0) return s.acquire(timeout);
  if (!held()) return false;
  ++s.depth;
  return true;
}

void Lock::lock() {
  while (!acquire(milliseconds::max())) {
    if (state_->depth > 0) throw LeaseLost("the lease on " + state_->key + " has been lost");
  }
}

bool Lock::unlock() {
  State& s = *state_;
  if (s.depth == 0 && s.phase != State::Phase::releasing) {
    throw UsageError("unlock of a lock that is not locked");
  }
  // A guard's destructor may be the caller, so this does not throw.
  if (s.home.is_forked()) return false;
  if (s.depth <= 1) return s.leave();
  --s.depth;
  return s.is_believed_held();
}

bool Lock::held() {
  State& s = *state_;
  s.check_process();
  if (!s.is_believed_held() && s.phase != State::Phase::releasing) return false;
  const Reply holder = s.link.call({"GET", s.key});
  return !holder.is_nil() && holder.string() == s.token;
}

bool Lock::extend() { return extend(state_->lease); }

bool Lock::extend(milliseconds span) {
  State& s = *state_;
  s.check_process();
  span = detail::positive("span", span);
  return s.is_believed_held() && detail::extend_lease(s.link, s.key, s.token, span);
}

std::int64_t Lock::fencing_token() const {
  if (state_->depth == 0) throw UsageError("a lock that is not locked has no fencing token");
  return state_->fencing_token;
}

}  // namespace inlay
