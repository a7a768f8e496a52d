#include <array>
#include <string>

#include "client/recipes/jobs.hpp"
#include "client/recipes/link.hpp"
#include "client/recipes/parameters.hpp"
#include "inlay/recipes/queues.hpp"

namespace inlay {
namespace {

using detail::RecipeScript;
using Effect = RecipeScript::Effect;

// All of a group's consumers go by one name, so those that die leave nothing behind. The delivery
// count tells whose a job is.
constexpr std::string_view kShared = R"(
local wake, receipt, stream, dead = unpack(KEYS)
local group, consumer = args[1], 'inlay'

local function join()
  local reply = redis.pcall('XGROUP', 'CREATE', stream, group, '0', 'MKSTREAM')
  if reply.err and not string.find(reply.err, 'BUSYGROUP', 1, true) then error(reply) end
end

local function is_current(id, attempt)
  local entry = redis.pcall('XPENDING', stream, group, id, id, 1)
  if entry.err and not string.find(entry.err, 'NOGROUP', 1, true) then error(entry) end
  return entry[1] ~= nil and entry[1][4] == tonumber(attempt)
end

local function trim()
  local least_time, least_sequence
  for _, fields in ipairs(redis.call('XINFO', 'GROUPS', stream)) do
    local info = {}
    for i = 1, #fields, 2 do info[fields[i]] = fields[i + 1] end
    local pending = redis.call('XPENDING', stream, info.name, '-', '+', 1)[1]
    local id = pending and pending[1] or info['last-delivered-id']
    local time, sequence = string.match(id, '^(%d+)-(%d+)$')
    time, sequence = tonumber(time), sequence + (pending and 0 or 1)
    if not least_time or time < least_time or (time == least_time and sequence < least_sequence) then
      least_time, least_sequence = time, sequence
    end
  end
  if least_time then
    redis.call('XTRIM', stream, 'MINID', whole(least_time) .. '-' .. whole(least_sequence))
  end
end

local function finish(id)
  redis.call('XACK', stream, group, id)
  trim()
  return 'finished'
end
)";

constexpr std::string_view kPush = R"(
return once(receipt, function()
  local id = redis.call('XADD', stream, '*', 'payload', args[2])
  announce(wake)
  return id
end)
)";

// One run makes a bounded number of dead letters, and then asks to be run again. Every push wakes
// every waiter, so each learns of a job that another takes, and of when to look at it again.
constexpr std::string_view kTake = R"(
local timeout, max_attempts = tonumber(args[2]), tonumber(args[3])
local function payload(id)
  local entry = redis.call('XRANGE', stream, id, id)[1]
  return entry and entry[2][2]
end

join()
local claim = once(receipt, function()
  for _ = 1, 100 do
    local late = redis.call('XPENDING', stream, group, 'IDLE', args[2], '-', '+', 1)[1]
    if not late then
      local read = redis.call('XREADGROUP', 'GROUP', group, consumer, 'COUNT', 1, 'STREAMS', stream, '>')
      return read and read[1][2][1][1] .. ' 1'
    end
    local id, attempts, body = late[1], late[4], payload(late[1])
    if body and attempts < max_attempts then
      redis.call('XCLAIM', stream, group, consumer, 0, id)
      return id .. ' ' .. whole(attempts + 1)
    end
    if body then redis.call('XADD', dead, '*', 'payload', body, 'attempts', attempts, 'id', id) end
    finish(id)
  end
  return 'again'
end)
if claim then
  local id, attempt = string.match(claim, '^(%S+) (%d+)$')
  if id and is_current(id, attempt) then return {id, payload(id), tonumber(attempt)} end
  return wait(wake, 0)
end
if now >= deadline then return false end

local soonest = math.huge
for _, entry in ipairs(redis.call('XPENDING', stream, group, '-', '+', 2147483647)) do
  soonest = math.min(soonest, timeout - entry[3])
end
return wait(wake, soonest)
)";

constexpr std::string_view kAck = R"(
return once(receipt, function() return is_current(args[2], args[3]) and finish(args[2]) end)
)";

constexpr std::string_view kExtend = R"(
return is_current(args[2], args[3]) and redis.call('XCLAIM', stream, group, consumer, 0, args[2], 'JUSTID')[1]
)";

constexpr std::string_view kDeadLetters = R"(
local jobs = redis.call('XRANGE', dead, '-', '+', 'COUNT', args[2]) or {}
for i, entry in ipairs(jobs) do jobs[i] = {entry[1], entry[2][2], tonumber(entry[2][4])} end
return jobs
)";

constexpr std::string_view kRemoveDeadLetter = R"(
return once(receipt, function() return redis.call('XDEL', dead, args[2]) == 1 and 'removed' end)
)";

constexpr std::string_view kRemoveGroup = R"(
redis.call('DEL', dead)
if redis.call('EXISTS', stream) == 0 then return end
redis.call('XGROUP', 'DESTROY', stream, group)
trim()
)";

}  // namespace

struct WorkQueue::State {
  State(Client& client, const std::string& prefix, const WorkQueueOptions& options)
      : link(client),
        group(options.group.empty() ? "default" : options.group),
        keys{prefix + ":wake", prefix + ":receipt:" + link.id(), prefix + ":stream",
             prefix + ":dead:" + group},
        visibility_timeout(
            detail::span_text(detail::positive("visibility_timeout", options.visibility_timeout))),
        max_attempts(std::to_string(detail::positive("max_attempts", options.max_attempts))) {}

  bool settle(const RecipeScript& script, const Job& job) {
    return !link.run(script, keys, {group, job.id, std::to_string(job.attempt)}).is_nil();
  }

  detail::Link link;
  std::string group;
  std::array<std::string, 4> keys;
  std::string visibility_timeout;
  std::string max_attempts;
};

WorkQueue::WorkQueue(Client& client, std::string_view name, const WorkQueueOptions& options)
    : state_(std::make_unique<State>(client, detail::key_prefix("work", name), options)) {
  static const RecipeScript kScript(Effect::drains, {kShared, "join()"});
  if (!options.group.empty()) state_->link.run(kScript, state_->keys, {state_->group});
}

WorkQueue::~WorkQueue() = default;

std::string WorkQueue::push(std::string_view payload) {
  static const RecipeScript kScript(Effect::grows, {kShared, kPush});
  return state_->link.run(kScript, state_->keys, {state_->group, payload}).string();
}

std::optional<Job> WorkQueue::take(std::chrono::milliseconds timeout) {
  static const RecipeScript kScript(Effect::drains, {kShared, kTake});
  State& s = *state_;
  return detail::to_job(
      s.link.await(kScript, s.keys, {s.group, s.visibility_timeout, s.max_attempts}, timeout));
}

bool WorkQueue::ack(const Job& job) {
  static const RecipeScript kScript(Effect::drains, {kShared, kAck});
  return state_->settle(kScript, job);
}

bool WorkQueue::extend(const Job& job) {
  static const RecipeScript kScript(Effect::drains, {kShared, kExtend});
  return state_->settle(kScript, job);
}

std::vector<Job> WorkQueue::dead_letters(std::size_t limit) {
  static const RecipeScript kScript(Effect::drains, {kShared, kDeadLetters});
  State& s = *state_;
  return detail::to_jobs(s.link.run(kScript, s.keys, {s.group, detail::limit_text(limit)}));
}

bool WorkQueue::remove_dead_letter(std::string_view id) {
  static const RecipeScript kScript(Effect::drains, {kShared, kRemoveDeadLetter});
  return !state_->link.run(kScript, state_->keys, {state_->group, id}).is_nil();
}

void WorkQueue::remove_group() {
  static const RecipeScript kScript(Effect::drains, {kShared, kRemoveGroup});
  state_->link.run(kScript, state_->keys, {state_->group});
}

}  // namespace inlay
