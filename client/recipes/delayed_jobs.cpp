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
//
// A job that is replaced or moved starts its attempts again, so its version tells its deliveries
// from the earlier ones.
constexpr std::string_view kJobPrelude = R"(
local wake, receipt, due, payloads, attempts, dead, last_id, versions = unpack(KEYS)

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
  redis.call('HDEL', versions, id)
  local removed = redis.call('HDEL', payloads, id) == 1
  if redis.call('EXISTS', payloads) == 0 then redis.call('PEXPIRE', last_id, 60000, 'NX') end
  return removed and 'removed'
end

local function renew(id, time)
  redis.call('HSET', versions, id, whole(next_number(last_id, 0)))
  redis.call('HDEL', attempts, id)
  redis.call('ZREM', dead, id)
  place(id, time)
end

local function version_of(id) return redis.call('HGET', versions, id) or '0' end

local function is_current(id, attempt, version)
  return redis.call('HGET', attempts, id) == attempt and version_of(id) == version
end

local function job(id)
  local attempt = tonumber(redis.call('HGET', attempts, id) or 0)
  return {id, redis.call('HGET', payloads, id), attempt, tonumber(version_of(id))}
end
)";

// Ids have one width, so that jobs due at the same moment sort in the order of their scheduling.
constexpr std::string_view kSchedule = R"(
return once(receipt, function()
  local id
  repeat
    id = string.format('%016.0f', next_number(last_id, 0))
  until redis.call('HSETNX', payloads, id, args[1]) == 1
  place(id, now + args[2])
  return id
end)
)";

constexpr std::string_view kScheduleKeyed = R"(
return once(receipt, function()
  local is_new = redis.call('HSET', payloads, args[1], args[2]) == 1
  renew(args[1], now + args[3])
  return is_new and 'new' or 'replaced'
end)
)";

constexpr std::string_view kReschedule = R"(
return once(receipt, function()
  if redis.call('HEXISTS', payloads, args[1]) == 0 then return false end
  renew(args[1], now + args[2])
  return 'moved'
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
      return whole(redis.call('HINCRBY', attempts, id, 1)) .. ' ' .. version_of(id) .. ' ' .. id
    end
  end
  return false
end)
if claim then
  local attempt, version, id = string.match(claim, '^(%d+) (%d+) (.*)$')
  if is_current(id, attempt, version) then return job(id) end
end
local _, time = first()
return wait(wake, time and time - now or math.huge)
)";

constexpr std::string_view kPostpone = R"(
return once(receipt, function()
  if not is_current(unpack(args)) or not redis.call('ZSCORE', due, args[1]) then return false end
  place(args[1], now + args[4])
  return 'postponed'
end)
)";

constexpr std::string_view kAck = R"(
return once(receipt, function() return is_current(unpack(args)) and remove(args[1]) end)
)";

constexpr std::string_view kCancel = "return once(receipt, function() return remove(args[1]) end)";

constexpr std::string_view kDeadLetters = R"(
local jobs = redis.call('ZRANGE', dead, '-inf', '+inf', 'BYSCORE', 'LIMIT', 0, args[1])
for i, id in ipairs(jobs) do jobs[i] = job(id) end
return jobs
)";

}  // namespace

DelayedJobs::DelayedJobs(const StoreOrClient& target, const std::string& prefix,
                         const DelayQueueOptions& options, Effect scheduling)
    : callers_(target, prefix,
               {":due", ":payloads", ":attempts", ":dead", ":last-id", ":versions", kAbsentKey}),
      scheduling_(scheduling),
      due_key_(prefix + ":due"),
      visibility_timeout_(span_text(positive("visibility_timeout", options.visibility_timeout))),
      max_attempts_(std::to_string(positive("max_attempts", options.max_attempts))) {}

std::string DelayedJobs::schedule(std::string_view payload, milliseconds delay) {
  static const RecipeScript kScript(Effect::grows, {kJobPrelude, kSchedule});
  static const RecipeScript kEvenIfFull(Effect::drains, {kJobPrelude, kSchedule});
  return run(scheduling_ == Effect::grows ? kScript : kEvenIfFull, {payload, span_text(delay)})
      .string();
}

bool DelayedJobs::schedule_keyed(std::string_view key, std::string_view payload,
                                 milliseconds delay) {
  static const RecipeScript kScript(Effect::grows, {kJobPrelude, kScheduleKeyed});
  if (key.empty()) throw UsageError("a job's key must not be empty");
  return run(kScript, {key, payload, span_text(delay)}).string() == "new";
}

bool DelayedJobs::reschedule(std::string_view id, milliseconds delay) {
  static const RecipeScript kScript(Effect::drains, {kJobPrelude, kReschedule});
  return !run(kScript, {id, span_text(delay)}).is_nil();
}

bool DelayedJobs::cancel(std::string_view id) {
  static const RecipeScript kScript(Effect::drains, {kJobPrelude, kCancel});
  return !run(kScript, {id}).is_nil();
}

Pending<std::optional<Job>> DelayedJobs::take(milliseconds timeout) {
  static const RecipeScript kScript(Effect::drains, {kJobPrelude, kTake});
  return await_job(callers_, kScript, {visibility_timeout_, max_attempts_}, timeout);
}

bool DelayedJobs::ack(const Job& job) {
  static const RecipeScript kScript(Effect::drains, {kJobPrelude, kAck});
  return !run(kScript, {job.id, std::to_string(job.attempt), std::to_string(job.version)}).is_nil();
}

bool DelayedJobs::postpone(const Job& job, milliseconds delay) {
  static const RecipeScript kScript(Effect::drains, {kJobPrelude, kPostpone});
  return !run(kScript,
              {job.id, std::to_string(job.attempt), std::to_string(job.version), span_text(delay)})
              .is_nil();
}

std::size_t DelayedJobs::size() {
  return static_cast<std::size_t>(callers_.borrow()->link.call({"ZCARD", due_key()}).integer());
}

std::vector<Job> DelayedJobs::dead_letters(std::size_t limit) {
  static const RecipeScript kScript(Effect::drains, {kJobPrelude, kDeadLetters});
  return to_jobs(run(kScript, {limit_text(limit)}));
}

}  // namespace inlay::detail
