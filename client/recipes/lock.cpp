#include <array>
#include <optional>
#include <string>
#include <utility>

#include "client/recipes/lease.hpp"
#include "client/recipes/link.hpp"
#include "client/recipes/parameters.hpp"
#include "client/recipes/renewer.hpp"
#include "inlay/recipes/locks.hpp"

namespace inlay {
namespace {

using detail::RecipeScript;
using std::chrono::milliseconds;

// Finding its own token means that an earlier reply was lost. The fence outlives the lease by a
// day, which covers a server's clock being set back; after that the clock alone keeps it rising.
constexpr std::string_view kAcquire = R"(
local wake, lock, fence = unpack(KEYS)
local token, lease = args[1], tonumber(args[2])
local owner = redis.call('GET', lock)
if owner and owner ~= token then
  local left = redis.call('PTTL', lock)
  return wait(wake, left >= 0 and left + 1 or lease)
end
local number = next_number(fence, 'PX', whole(lease + 86400000))
redis.call('SET', lock, token, 'PX', whole(math.max(lease, redis.call('PTTL', lock))))
return number
)";

}  // namespace

struct Lock::State {
  State(Client& client, std::string_view name, LockOptions given)
      : link(client), key(detail::key_prefix("lock", name)), options(std::move(given)) {
    options.lease = detail::positive("lease", options.lease);
    if (options.on_lost && !options.auto_renew) throw UsageError("on_lost needs auto_renew");
  }

  bool is_believed_held() const { return holds > 0 && !(renewer && renewer->has_lost()); }

  // A release may be held up in the network, so its token is never used again.
  bool release() noexcept {
    const bool believed_held = is_believed_held();
    holds = 0;
    renewer.reset();
    try {
      const std::string spent = std::exchange(token, {});
      return detail::release_lease(link, key, wake, spent) && believed_held;
    } catch (const std::exception&) {
      return false;
    }
  }

  detail::Link link;
  std::string key;
  std::string wake = key + ":wake";
  LockOptions options;
  // Kept after an attempt that threw, so that the next one finds the lock if that did take it.
  std::string token;
  std::int64_t holds = 0;
  std::int64_t fence = 0;
  std::optional<detail::Renewer> renewer;
};

Lock::Lock(Client& client, std::string_view name, LockOptions options)
    : state_(std::make_unique<State>(client, name, std::move(options))) {}

Lock::~Lock() {
  if (!state_->token.empty()) state_->release();
}

bool Lock::acquire(milliseconds timeout) {
  State& s = *state_;
  if (s.holds > 0) {
    if (!held()) return false;
    ++s.holds;
    return true;
  }
  static const RecipeScript kScript(RecipeScript::Effect::grows, {kAcquire});
  if (s.token.empty()) s.token = s.link.new_token();
  const Reply fence = s.link.await(kScript, std::array{s.wake, s.key, s.key + ":fence"},
                                   {s.token, detail::span_text(s.options.lease)}, timeout);
  if (fence.is_nil()) {
    s.token.clear();
    return false;
  }
  try {
    if (s.options.auto_renew)
      s.renewer.emplace(s.link, s.key, s.token, s.options, s.link.sent_at());
  } catch (...) {
    s.release();
    throw;
  }
  s.fence = fence.integer();
  s.holds = 1;
  return true;
}

void Lock::lock() {
  while (!acquire(milliseconds::max())) {
    if (state_->holds > 0) throw LeaseLost("the lease on " + state_->key + " has been lost");
  }
}

bool Lock::unlock() {
  if (state_->holds == 0) throw UsageError("unlock of a lock that is not locked");
  if (state_->holds == 1) return state_->release();
  --state_->holds;
  return state_->is_believed_held();
}

bool Lock::held() {
  if (!state_->is_believed_held()) return false;
  const Reply owner = state_->link.call({"GET", state_->key});
  return !owner.is_nil() && owner.string() == state_->token;
}

bool Lock::extend() { return extend(state_->options.lease); }

bool Lock::extend(milliseconds span) {
  State& s = *state_;
  span = detail::positive("span", span);
  return s.is_believed_held() && detail::extend_lease(s.link, s.key, s.token, span);
}

std::int64_t Lock::fencing_token() const {
  if (state_->holds == 0) throw UsageError("a lock that is not locked has no fencing token");
  return state_->fence;
}

}  // namespace inlay
