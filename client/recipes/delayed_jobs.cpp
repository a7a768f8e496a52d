#include "client/recipes/delayed_jobs.hpp"

#include "client/recipes/jobs.hpp"
#include "client/recipes/parameters.hpp"

namespace inlay::detail {
namespace {

using Effect = RecipeScript::Effect;
using std::chrono::milliseconds;

// A taken job stays in `due`, scored by the end of its visibility timeout, so no job is ever held
// by a consumer alone. A waiter sleeps no longer than until the first score, and so needs a signal
// only when a job goes ahead of that. An empty queue keeps no key for long: the clock keeps its ids
// rising.
constexpr std::string_view kShared = R"(
local wake, receipt, due, payloads, attempts, dead, last_id = unpack(KEYS)

local function first()
  local entry = redis.call('ZRANGE', due, 0, 0, 'WITHSCORES')
  return entry[1], tonumber(entry[2] or '')
end

local function place(id, time)
  local _, earliest = first()
  redis.call('ZADD', due, whole(time), id)
  if not earliest or time < earliest then announce(wake) end
end

local function remove(id)
  redis.call('ZREM', due, id)
  redis.call('ZREM', dead, id)
  redis.call('HDEL', attempts, id)
  local removed = redis.call('HDEL', payloads, id) == 1
  if redis.call('EXISTS', payloads) == 0 then redis.call('PEXPIRE', last_id, 60000, 'NX') end
  return removed and 'removed'
end

local function is_current(id, attempt) return redis.call('HGET', attempts, id) == attempt end

local function job(id)
  return {id, redis.call('HGET', payloads, id), tonumber(redis.call('HGET', attempts, id) or 0)}
end
)";

// Ids have one width, so that jobs due at the same moment sort in the order of their scheduling.
constexpr std::string_view kSchedule = R"(
return once(receipt, function()
  local id = string.format('%016.0f', next_number(last_id, 0))
  redis.call('HSET', payloads, id, args[1])
  place(id, now + args[2])
  return id
end)
)";

// One run makes a bounded number of dead letters, and then asks to be run again.
constexpr std::string_view kTake = R"(
local claim = once(receipt, function()
  for _ = 1, 100 do
    local id, time = first()
    if not id or time > now then return false end
    if redis.call('HEXISTS', payloads, id) == 0 then
      remove(id)
    elseif tonumber(redis.call('HGET', attempts, id) or 0) >= tonumber(args[2]) then
      redis.call('ZADD', dead, whole(now), id)
      redis.call('ZREM', due, id)
    else
      redis.call('ZADD', due, whole(now + args[1]), id)
      return id .. ' ' .. whole(redis.call('HINCRBY', attempts, id, 1))
    end
  end
  return false
end)
if claim then
  local id, attempt = string.match(claim, '^(%S+) (%d+)$')
  if is_current(id, attempt) then return job(id) end
end
local _, time = first()
return wait(wake, time and time - now or math.huge)
)";

constexpr std::string_view kPostpone = R"(
return once(receipt, function()
  if not is_current(args[1], args[2]) or not redis.call('ZSCORE', due, args[1]) then return false end
  place(args[1], now + args[3])
  return 'postponed'
end)
)";

constexpr std::string_view kAck = R"(
return once(receipt, function() return is_current(args[1], args[2]) and remove(args[1]) end)
)";

constexpr std::string_view kCancel = "return once(receipt, function() return remove(args[1]) end)";

constexpr std::string_view kDeadLetters = R"(
local jobs = redis.call('ZRANGE', dead, '-inf', '+inf', 'BYSCORE', 'LIMIT', 0, args[1])
for i, id in ipairs(jobs) do jobs[i] = job(id) end
return jobs
)";

}  // namespace

DelayedJobs::DelayedJobs(Client& client, const std::string& prefix,
                         const DelayQueueOptions& options, Effect scheduling)
    : link_(client),
      receipt_(link_, prefix),
      scheduling_(scheduling),
      keys_{prefix + ":wake",     receipt_.key(),   prefix + ":due",    prefix + ":payloads",
            prefix + ":attempts", prefix + ":dead", prefix + ":last-id"},
      visibility_timeout_(span_text(positive("visibility_timeout", options.visibility_timeout))),
      max_attempts_(std::to_string(positive("max_attempts", options.max_attempts))) {}

std::string DelayedJobs::schedule(std::string_view payload, milliseconds delay) {
  static const RecipeScript kScript(Effect::grows, {kShared, kSchedule});
  static const RecipeScript kEvenIfFull(Effect::drains, {kShared, kSchedule});
  return link_
      .run(scheduling_ == Effect::grows ? kScript : kEvenIfFull, keys_, {payload, span_text(delay)})
      .string();
}

bool DelayedJobs::cancel(std::string_view id) {
  static const RecipeScript kScript(Effect::drains, {kShared, kCancel});
  return !link_.run(kScript, keys_, {id}).is_nil();
}

std::optional<Job> DelayedJobs::take(milliseconds timeout) {
  static const RecipeScript kScript(Effect::drains, {kShared, kTake});
  return to_job(link_.await(kScript, keys_, {visibility_timeout_, max_attempts_}, timeout));
}

bool DelayedJobs::ack(const Job& job) {
  static const RecipeScript kScript(Effect::drains, {kShared, kAck});
  return !link_.run(kScript, keys_, {job.id, std::to_string(job.attempt)}).is_nil();
}

bool DelayedJobs::postpone(const Job& job, milliseconds delay) {
  static const RecipeScript kScript(Effect::drains, {kShared, kPostpone});
  return !link_.run(kScript, keys_, {job.id, std::to_string(job.attempt), span_text(delay)})
              .is_nil();
}

std::size_t DelayedJobs::size() {
  return static_cast<std::size_t>(link_.call({"ZCARD", due_key()}).integer());
}

std::vector<Job> DelayedJobs::dead_letters(std::size_t limit) {
  static const RecipeScript kScript(Effect::drains, {kShared, kDeadLetters});
  return to_jobs(link_.run(kScript, keys_, {limit_text(limit)}));
}

}  // namespace inlay::detail
