#include "client/recipes/lock_taker.hpp"

#include <exception>
#include <utility>

#include "client/error_reply.hpp"
#include "client/recipes/lease.hpp"

namespace inlay::detail {
namespace {

using std::chrono::milliseconds;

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

const RecipeScript& acquire_script() {
  static const RecipeScript kScript(RecipeScript::Effect::grows, {kAcquire});
  return kScript;
}

}  // namespace

struct LockTaker::Answer {
  explicit Answer(const Reply& reply) {
    if (reply.is_nil()) return;
    const std::vector<Reply>& parts = reply.array();
    server_time = milliseconds(parts.at(1).integer());
    if (parts[0].string() == "granted") {
      fencing_token = parts.at(2).integer();
    } else {
      holder = parts.at(2).string();
    }
  }

  milliseconds server_time{};
  // Set if the lock was granted.
  std::optional<std::int64_t> fencing_token;
  // Set if it was not, and the holder's token was asked for.
  std::string holder;
};

LockTaker::LockTaker(const LockSettings& settings)
    : settings_(settings),
      link_(settings.target),
      locks_(link_.held_locks()),
      wake_(settings.key + ":wake") {}

LockTaker::~LockTaker() {
  if (phase_ != Phase::unlocked) leave();
}

std::vector<std::string> LockTaker::keys() const {
  const std::string own_fence = settings_.key + ":fence";
  return {wake_, settings_.key, own_fence, locks_->shares_fence ? kSharedFence : own_fence};
}

// With no timeout, the answer names the holder.
Progress<Reply> LockTaker::ask(std::optional<milliseconds> timeout, Waiting waiting,
                               const Wake& wake) {
  for (;;) {
    try {
      if (!wait_) {
        asked_keys_ = keys();
        std::vector<std::string> args = {token_, span_text(settings_.lease.length),
                                         timeout ? "wait" : "report"};
        wait_.emplace(link_, acquire_script(), asked_keys_, std::move(args),
                      timeout.value_or(milliseconds(0)));
      }
      Progress<Reply> progress = wait_->step(waiting, wake);
      if (progress.index() != 0) wait_.reset();
      return progress;
    } catch (const Cancelled&) {
      wait_.reset();
      phase_ = Phase::unlocked;
      throw;
    } catch (const Error& error) {
      wait_.reset();
      // The shared key is in another hash slot, and a user may be confined to this lock's keys.
      if (asked_keys_.back() != kSharedFence ||
          !starts_with_any(error.what(), {"CROSSSLOT ", "NOPERM "})) {
        if (link_.has_lost_reply()) change_this_threads_tag();
        throw;
      }
      locks_->shares_fence = false;
    } catch (...) {
      wait_.reset();
      throw;
    }
  }
}

std::string LockTaker::new_token(bool is_detached) {
  return is_detached ? link_.new_token() : tag_with_this_thread(link_.new_token());
}

// Ends an attempt, and says whether it has taken the lock.
bool LockTaker::accept(const Answer& answer) {
  if (!answer.fencing_token) {
    phase_ = Phase::unlocked;
    return false;
  }
  const Hold hold{
      .fencing_token = *answer.fencing_token, .thread = asking_thread_, .owner = settings_.owner};
  locks_->add(token_, hold);
  enter(hold, answer.server_time);
  return true;
}

// For a hold of `token_` that `locks_` counts this taker in.
void LockTaker::enter(const Hold& hold, milliseconds server_time) {
  hold_ = hold;
  depth_ = 1;
  phase_ = Phase::locked;
  if (!settings_.lease.renews) return;
  try {
    renewal_ = locks_->start_renewal(link_.transport(), {.key = settings_.key,
                                                         .token = token_,
                                                         .length = settings_.lease.length,
                                                         .server_start = server_time,
                                                         .real_start = link_.sent_at(),
                                                         .on_lost = &settings_.on_lost});
  } catch (...) {
    leave();
    throw;
  }
}

// True if the lock is this thread's, and this taker has joined it.
bool LockTaker::reenter(const Answer& answer, milliseconds timeout) {
  const std::optional<Hold> hold = locks_->find(answer.holder);
  if (hold ? hold->thread != this_thread_id() : !is_tagged_with_this_thread(answer.holder)) {
    return false;
  }
  if (hold && settings_.owner == LockOwner::thread && hold->owner == LockOwner::thread) {
    if (!extend_lease(link_, settings_.key, answer.holder, settings_.lease.length)) return false;
    token_ = answer.holder;
    if (!locks_->join(token_)) return false;
    enter(*hold, answer.server_time);
    return true;
  }
  if (timeout < kLongestSpan) return false;
  throw UsageError("this thread would wait for itself: it holds " + settings_.key +
                   " through another " + (hold ? "object" : "client or store"));
}

Progress<bool> LockTaker::acquire(milliseconds timeout, bool is_detached, Waiting waiting,
                                  const Wake& wake) {
  if (!wait_) {
    // A release may be held up in the network, so its token is never used again.
    if (phase_ == Phase::releasing) release();
    if (phase_ == Phase::unlocked) token_ = new_token(is_detached);
    phase_ = Phase::attempted;
    asking_thread_ = is_detached ? ThreadId() : this_thread_id();
    const Answer first(std::get<Reply>(ask(std::nullopt, Waiting::until_done, {})));
    if (accept(first) || (!is_detached && reenter(first, timeout))) return true;
    if (timeout <= milliseconds(0)) return false;
    token_ = new_token(is_detached);
    phase_ = Phase::attempted;
  }
  const Progress<Reply> progress = ask(timeout, waiting, wake);
  if (progress.index() == 0) return std::get<PollTarget>(progress);
  return accept(Answer(std::get<Reply>(progress)));
}

bool LockTaker::lock_again() {
  if (!held()) return false;
  ++depth_;
  return true;
}

bool LockTaker::release() {
  phase_ = Phase::releasing;
  if (!receipt_ && settings_.target.store() != nullptr) receipt_.emplace(link_, settings_.key);
  const bool was_held =
      release_lease(link_, settings_.key, wake_, token_, receipt_ ? &receipt_->key() : nullptr);
  phase_ = Phase::unlocked;
  return was_held;
}

// Ends this taker's part in the hold, and releases the lock if it was the last.
bool LockTaker::leave() noexcept {
  const bool is_intact = !has_lost();
  renewal_.reset();
  depth_ = 0;
  if (phase_ == Phase::locked) {
    phase_ = Phase::unlocked;
    if (!locks_->leave(token_)) return is_intact;
  }
  try {
    return release() && is_intact;
  } catch (const std::exception&) {
    change_this_threads_tag();
    return false;
  }
}

bool LockTaker::unlock() {
  if (depth_ <= 1) return leave();
  --depth_;
  return is_believed_held();
}

bool LockTaker::held() {
  if (!is_believed_held() && !is_releasing()) return false;
  const Reply holder = link_.call({"GET", settings_.key});
  return !holder.is_nil() && holder.string() == token_;
}

bool LockTaker::extend(milliseconds span) {
  return is_believed_held() && extend_lease(link_, settings_.key, token_, span);
}

}  // namespace inlay::detail
