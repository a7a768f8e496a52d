#include "inlay/recipes/rate_limiter.hpp"

#include <string>
#include <vector>

#include "client/recipes/caller_pool.hpp"
#include "client/recipes/parameters.hpp"
#include "client/recipes/script_wait.hpp"

namespace inlay {
namespace {

using detail::RecipeScript;
using std::chrono::milliseconds;

// Well below the script's modulus, and so within the integers that Lua counts exactly.
constexpr std::int64_t kMaxLimit = 1'000'000'000'000'000;

// `log` has an entry for each millisecond in which something was allowed, with the running total
// before and after it. The sum over any entries is then one subtraction. If the clock goes back,
// the last entry takes what is allowed, so that the order holds.
constexpr std::string_view kAcquireTokens = R"(
local wake, receipt, log = unpack(KEYS)
local limit, window, cost, modulus = tonumber(args[1]), tonumber(args[2]), tonumber(args[3]), 2 ^ 52

local function entry(rank)
  local found = redis.call('ZRANGE', log, rank, rank, 'WITHSCORES')
  if not found[1] then return nil end
  local from, to = string.match(found[1], '^(%d+) (%d+)$')
  return {member = found[1], time = tonumber(found[2]), from = tonumber(from), to = tonumber(to)}
end

local expired = redis.call('ZCOUNT', log, '-inf', whole(now - window))
local first, last = entry(expired), entry(-1)
local used = first and (last.to - first.from) % modulus or 0
local excess = used + cost - limit

local remaining = once(receipt, function()
  if excess > 0 then return false end
  local total, joined = last and last.to or 0, last and last.time >= now and last
  local time, from = joined and joined.time or now, joined and joined.from or total
  redis.call('ZADD', log, whole(time), whole(from) .. ' ' .. whole((total + cost) % modulus))
  if joined then redis.call('ZREM', log, joined.member) end
  if expired > 0 then redis.call('ZREMRANGEBYRANK', log, 0, expired - 1) end
  redis.call('PEXPIRE', log, whole(time - now + window))
  return whole(0 - excess)
end)
if remaining then return {'allowed', tonumber(remaining), 0} end
if excess <= 0 then return false end

local low, high = expired, math.min(redis.call('ZCARD', log), expired + excess) - 1
while low < high do
  local middle = math.floor((low + high) / 2)
  if (entry(middle).to - first.from) % modulus >= excess then high = middle else low = middle + 1 end
end
local retry_after = entry(low).time + window - now
return wait(wake, retry_after) or {'refused', math.max(limit - used, 0), retry_after}
)";

const RecipeScript& acquire_tokens_script() {
  static const RecipeScript kScript(RecipeScript::Effect::grows, {kAcquireTokens});
  return kScript;
}

RateDecision to_decision(detail::Caller& /*caller*/, const Reply& reply) {
  const std::vector<Reply>& parts = reply.array();
  return {.allowed = parts.at(0).string() == "allowed",
          .remaining = parts.at(1).integer(),
          .retry_after = milliseconds(parts.at(2).integer())};
}

}  // namespace

struct RateLimiter::State {
  State(const StoreOrClient& target, std::string_view name, const RateLimiterOptions& options)
      : prefix(detail::key_prefix("rate", name)),
        callers(target, prefix, {}),
        limit(detail::positive("limit", options.limit)),
        window(detail::positive("window", options.window)) {
    if (limit > kMaxLimit) throw UsageError("limit must be at most " + std::to_string(kMaxLimit));
  }

  std::vector<std::string> keys_of(const detail::Caller& caller, std::string_view key) const {
    return {caller.keys[0], caller.keys[1], (prefix + ":log:").append(key)};
  }

  std::vector<std::string> args_for(std::int64_t cost) const {
    if (detail::positive("cost", cost) > limit) {
      throw UsageError("a cost of " + std::to_string(cost) + " can never fit the limit of " +
                       std::to_string(limit));
    }
    return {std::to_string(limit), detail::span_text(window), std::to_string(cost)};
  }

  std::string prefix;
  detail::CallerPool callers;
  std::int64_t limit;
  milliseconds window;
};

RateLimiter::RateLimiter(const StoreOrClient& target, std::string_view name,
                         const RateLimiterOptions& options)
    : state_(std::make_unique<State>(target, name, options)) {}

RateLimiter::~RateLimiter() = default;

Pending<RateDecision> RateLimiter::acquire_async(std::string_view key, std::int64_t cost,
                                                 milliseconds timeout) {
  auto caller = state_->callers.borrow();
  std::vector<std::string> keys = state_->keys_of(*caller, key);
  return detail::await_script(std::move(caller), acquire_tokens_script(), std::move(keys),
                              state_->args_for(cost), timeout, to_decision);
}

void RateLimiter::acquire(std::string_view key, std::int64_t cost, const std::stop_token& stop) {
  while (!try_acquire(key, cost, kForever, stop)) {
  }
}

}  // namespace inlay
