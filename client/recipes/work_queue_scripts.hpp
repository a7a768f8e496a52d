#pragma once

// The Lua of a WorkQueue. Each script is `kShared` and then one of the others.

#include <string_view>

namespace inlay::detail::work_queue {

// All of a group's consumers go by one name, so those that die leave nothing behind. The delivery
// count tells whose a job is.
//
// `taken` orders the group's pending jobs by their time of delivery, which a stream does not. It is
// only an index: the stream decides.
//
// `retained` has the acknowledged jobs that are kept for a group that joins late, by the end of
// their retention. The field `expired` of `totals` is the highest id that has left it. Jobs up to
// that one are deleted as soon as no group needs them.
inline constexpr std::string_view kShared = R"(
local wake, receipt, stream, dead, taken, retained, totals = unpack(KEYS)
local group, consumer = args[1], 'inlay'

local function parse(id)
  local time, sequence = string.match(id, '^(%d+)-(%d+)')
  return tonumber(time), tonumber(sequence)
end
local function sortable(id) return string.format('%015.0f-%07.0f', parse(id)) end
local function id_of(time, sequence) return whole(time) .. '-' .. whole(sequence) end
local function after(id)
  local time, sequence = parse(id)
  return id_of(time, sequence + 1)
end
local function is_before(id, other)
  local time, sequence = parse(id)
  local other_time, other_sequence = parse(other)
  return time < other_time or (time == other_time and sequence < other_sequence)
end

local function join()
  local reply = redis.pcall('XGROUP', 'CREATE', stream, group, '0', 'MKSTREAM')
  if reply.err and not string.find(reply.err, 'BUSYGROUP', 1, true) then error(reply) end
end

local function pending(...)
  local reply = redis.pcall('XPENDING', stream, group, ...)
  if reply.err and not string.find(reply.err, 'NOGROUP', 1, true) then error(reply) end
  return reply[1]
end

local function is_current(id, attempt)
  local entry = pending(id, id, 1)
  return entry ~= nil and entry[4] == tonumber(attempt)
end

local function payload(id)
  local entry = redis.call('XRANGE', stream, id, id)[1]
  return entry and entry[2][2]
end

local function first_needed()
  if redis.call('EXISTS', stream) == 0 then return nil end
  local least
  for _, fields in ipairs(redis.call('XINFO', 'GROUPS', stream)) do
    local info = {}
    for i = 1, #fields, 2 do info[fields[i]] = fields[i + 1] end
    local entry = redis.call('XPENDING', stream, info.name, '-', '+', 1)[1]
    local id = entry and entry[1] or after(info['last-delivered-id'])
    if not least or is_before(id, least) then least = id end
  end
  return least
end

local function trim()
  local expired, keeps_any = redis.call('HGET', totals, 'expired'), redis.call('EXISTS', retained) == 1
  if keeps_any and not expired then return end
  local needed = first_needed()
  local is_held_up = needed and expired and not is_before(expired, needed)
  if needed then
    redis.call('XTRIM', stream, 'MINID', keeps_any and not is_held_up and after(expired) or needed)
  end
  if not keeps_any and not is_held_up then redis.call('DEL', totals) end
end

local function note_expired(member)
  local expired = redis.call('HGET', totals, 'expired')
  if not expired or is_before(expired, member) then
    redis.call('HSET', totals, 'expired', id_of(parse(member)))
  end
end

local function drop_retained()
  local last = redis.call('ZRANGE', retained, -1, -1)[1]
  if last then note_expired(last) end
  redis.call('DEL', retained)
  redis.call('HDEL', totals, 'bytes')
  trim()
end

local function retention_end(rank)
  local score = redis.call('ZRANGE', retained, rank, rank, 'WITHSCORES')[2]
  return score and tonumber(score) or math.huge
end

local function pop_retained()
  local member = redis.call('ZPOPMIN', retained)[1]
  note_expired(member)
  return redis.call('HINCRBY', totals, 'bytes', whole(0 - string.match(member, ' (%d+)$')))
end

local function expire_retained()
  if retention_end(0) > now then return end
  if retention_end(-1) <= now then return drop_retained() end
  for _ = 1, 100 do
    pop_retained()
    if retention_end(0) > now then break end
  end
  trim()
end

local function retain(id)
  local span, max_jobs, max_bytes = tonumber(args[2]), tonumber(args[3]), tonumber(args[4])
  local expired = redis.call('HGET', totals, 'expired')
  if expired and not is_before(expired, id) then return end
  local size = #(payload(id) or '')
  if redis.call('ZADD', retained, whole(now + span), sortable(id) .. ' ' .. size) == 0 then return end
  local bytes = redis.call('HINCRBY', totals, 'bytes', size)
  local jobs = redis.call('ZCARD', retained)
  while jobs > max_jobs or (jobs > 0 and bytes > max_bytes) do
    bytes, jobs = pop_retained(), jobs - 1
  end
end

local function finish(id)
  redis.call('XACK', stream, group, id)
  redis.call('ZREM', taken, sortable(id))
  retain(id)
  expire_retained()
  trim()
  return 'finished'
end
)";

inline constexpr std::string_view kJoin = R"(
expire_retained()
join()
)";

// The XADD is the first write, so that a full server refuses the script.
inline constexpr std::string_view kPush = R"(
return once(receipt, function()
  local id = redis.call('XADD', stream, '*', 'payload', args[2])
  announce(wake)
  expire_retained()
  return id
end)
)";

inline constexpr std::string_view kDropRetained = R"(
if redis.call('EXISTS', retained) == 0 then return false end
drop_retained()
return 'dropped'
)";

// One run makes a bounded number of dead letters, and then asks to be run again. Every push wakes
// every waiter, so each learns of a job that another takes, and of when to look at it again.
inline constexpr std::string_view kTake = R"(
local timeout, max_attempts = tonumber(args[5]), tonumber(args[6])

local function rebuild_index()
  redis.call('DEL', taken)
  local from = '-'
  while from do
    local entries = redis.call('XPENDING', stream, group, from, '+', 1000)
    for _, entry in ipairs(entries) do
      redis.call('ZADD', taken, whole(now - entry[3]), sortable(entry[1]))
    end
    from = entries[1000] and after(entries[1000][1])
  end
end

local function first_taken()
  local entry = redis.call('ZRANGE', taken, 0, 0, 'WITHSCORES')
  return entry[1], entry[1] and entry[2] + timeout or math.huge
end

local function deliver(id, attempt)
  redis.call('ZADD', taken, whole(now), sortable(id))
  return id .. ' ' .. whole(attempt)
end

local function reclaim(member)
  local id = id_of(parse(member))
  local entry = pending(id, id, 1)
  if not entry then
    redis.call('ZREM', taken, member)
  elseif entry[3] < timeout then
    redis.call('ZADD', taken, whole(now - entry[3]), member)
  else
    local attempts, body = entry[4], payload(id)
    if body and attempts < max_attempts then
      redis.call('XCLAIM', stream, group, consumer, 0, id)
      return deliver(id, attempts + 1)
    end
    if body then redis.call('XADD', dead, '*', 'payload', body, 'attempts', attempts, 'id', id) end
    finish(id)
  end
end

expire_retained()
local count = pending()
if not count then join() end
if (count or 0) ~= redis.call('ZCARD', taken) then rebuild_index() end

local claim = once(receipt, function()
  for _ = 1, 100 do
    local member, due = first_taken()
    if due > now then
      local read = redis.call('XREADGROUP', 'GROUP', group, consumer, 'COUNT', 1, 'STREAMS', stream, '>')
      return read and deliver(read[1][2][1][1], 1)
    end
    local delivery = reclaim(member)
    if delivery then return delivery end
  end
  return 'again'
end)
if claim then
  local id, attempt = string.match(claim, '^(%S+) (%d+)$')
  if id and is_current(id, attempt) then return {id, payload(id), tonumber(attempt)} end
  return wait(wake, 0)
end
local _, due = first_taken()
return wait(wake, math.min(due, math.max(retention_end(-1), now + 1)) - now)
)";

inline constexpr std::string_view kAck = R"(
return once(receipt, function() return is_current(args[5], args[6]) and finish(args[5]) end)
)";

inline constexpr std::string_view kExtend = R"(
if not is_current(args[2], args[3]) then return false end
local id = redis.call('XCLAIM', stream, group, consumer, 0, args[2], 'JUSTID')[1]
if id then redis.call('ZADD', taken, 'XX', whole(now), sortable(id)) end
return id
)";

inline constexpr std::string_view kDeadLetters = R"(
local jobs = redis.call('XRANGE', dead, '-', '+', 'COUNT', args[2]) or {}
for i, entry in ipairs(jobs) do jobs[i] = {entry[1], entry[2][2], tonumber(entry[2][4])} end
return jobs
)";

inline constexpr std::string_view kRemoveDeadLetter = R"(
return once(receipt, function() return redis.call('XDEL', dead, args[2]) == 1 and 'removed' end)
)";

// Once the last group is gone, nothing tells which jobs are done.
inline constexpr std::string_view kRemoveGroup = R"(
redis.call('DEL', dead, taken)
if not pending() then return end
if #redis.call('XINFO', 'GROUPS', stream) == 1 then drop_retained() end
redis.call('XGROUP', 'DESTROY', stream, group)
trim()
)";

}  // namespace inlay::detail::work_queue
