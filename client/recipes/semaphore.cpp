#include "inlay/recipes/semaphore.hpp"

#include <utility>

#include "client/recipes/held_lease.hpp"
#include "client/recipes/script_wait.hpp"

namespace inlay {
namespace {

using detail::Caller;
using detail::RecipeScript;
using Effect = RecipeScript::Effect;
using std::chrono::milliseconds;

// `holders` has the tokens, by the end of their leases, and expires with the last of them.
constexpr std::string_view kPermitPrelude = R"(
local holders, token, live = KEYS[#KEYS], args[1], '(' .. whole(now)

local function is_held() return tonumber(redis.call('ZSCORE', holders, token) or 0) > now end

local function hold(lease)
  redis.call('ZADD', holders, 'GT', whole(now + lease), token)
  if redis.call('PTTL', holders) < tonumber(lease) then redis.call('PEXPIRE', holders, lease) end
end
)";

// Finding its own token means that an earlier reply was lost.
constexpr std::string_view kAcquirePermit = R"(
local excess = redis.call('ZCOUNT', holders, live, '+inf') - args[3]
if excess >= 0 and not is_held() then
  local ending = redis.call('ZRANGE', holders, live, '+inf', 'BYSCORE', 'LIMIT', excess, 1, 'WITHSCORES')
  return wait(KEYS[1], ending[2] - now)
end
hold(args[2])
redis.call('ZREMRANGEBYSCORE', holders, '-inf', whole(now))
return now
)";

constexpr std::string_view kExtendPermit = R"(
if not is_held() then return false end
hold(args[2])
return 'extended'
)";

constexpr std::string_view kRelease = R"(
return once(KEYS[2], function()
  local was_held = is_held()
  if redis.call('ZREM', holders, token) == 1 then signal(KEYS[1]) end
  return was_held and 'released'
end)
)";

constexpr std::string_view kCount = "return redis.call('ZCOUNT', holders, live, '+inf')";

bool extend_permit(detail::Link& link, const std::string& key, std::string_view token,
                   milliseconds span) {
  static const RecipeScript kScript(Effect::drains, {kPermitPrelude, kExtendPermit});
  return !link.run(kScript, {&key, 1}, {token, detail::span_text(span)}).is_nil();
}

bool release_permit(Caller& caller, const detail::Lease& lease) {
  static const RecipeScript kScript(Effect::drains, {kPermitPrelude, kRelease});
  return !caller.run(kScript, {lease.token}).is_nil();
}

const RecipeScript& acquire_permit_script() {
  static const RecipeScript kScript(Effect::grows, {kPermitPrelude, kAcquirePermit});
  return kScript;
}

}  // namespace

Permit::Permit(std::unique_ptr<detail::HeldLease> lease) : lease_(std::move(lease)) {}
Permit::Permit(Permit&& other) noexcept = default;
Permit& Permit::operator=(Permit&& other) noexcept = default;
Permit::~Permit() = default;

bool Permit::extend() { return lease_ && lease_->extend(); }

bool Permit::release() noexcept { return lease_ && lease_->release(); }

struct Semaphore::State {
  std::optional<Permit> to_permit(Caller& caller, const std::string& token,
                                  const Reply& granted_at) const {
    if (granted_at.is_nil()) return std::nullopt;
    detail::Lease lease{.key = caller.keys.back(),
                        .token = token,
                        .length = terms.length,
                        .server_start = milliseconds(granted_at.integer()),
                        .real_start = caller.link.sent_at(),
                        .extend = extend_permit};
    return Permit(std::make_unique<detail::HeldLease>(callers, caller.link, std::move(lease),
                                                      terms.renews, release_permit));
  }

  detail::CallerPool callers;
  std::int64_t permits;
  detail::LeaseTerms terms;
};

Semaphore::Semaphore(const StoreOrClient& target, std::string_view name,
                     const SemaphoreOptions& options)
    : state_(std::make_unique<State>(
          State{.callers{target, detail::key_prefix("semaphore", name), {":holders"}},
                .permits = detail::positive("permits", options.permits),
                .terms{options.lease, options.auto_renew}})) {}

Semaphore::~Semaphore() = default;

Permit Semaphore::acquire(const std::stop_token& stop) {
  for (;;) {
    if (std::optional<Permit> permit = try_acquire(kForever, stop)) return std::move(*permit);
  }
}

Pending<std::optional<Permit>> Semaphore::acquire_async(milliseconds timeout) {
  const State& s = *state_;
  auto caller = s.callers.borrow();
  const std::string token = caller->link.new_token();
  return detail::await_script(
      std::move(caller), acquire_permit_script(), {},
      {token, detail::span_text(s.terms.length), std::to_string(s.permits)}, timeout,
      [&s, token](Caller& own, const Reply& reply) { return s.to_permit(own, token, reply); });
}

std::int64_t Semaphore::available() {
  static const RecipeScript kScript(Effect::drains, {kPermitPrelude, kCount});
  const std::int64_t held = state_->callers.borrow()->run(kScript, {}).integer();
  return std::max<std::int64_t>(state_->permits - held, 0);
}

}  // namespace inlay
