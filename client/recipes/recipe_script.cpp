#include "client/recipes/recipe_script.hpp"

#include <utility>

#include "protocol/sha1.hpp"

namespace inlay::detail {
namespace {

// `next_number` starts from the time, so that it goes on rising after a server has lost its data.
//
// A receipt holds its caller's latest call and that call's result. An earlier call can only be one
// that the network held back, whose caller has moved on.
//
// Waiters read a stream from the id that their script saw, so a signal that comes before they block
// is not missed, and one that dies uses nothing up. The stream exists only while some may wait.
// A wait is cut into days, so that the stream of a waiter that has died expires too.
// `announce` makes it anew, with an id past any that a waiter can have seen.
constexpr std::string_view kPreamble = R"(
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local call, deadline = tonumber(ARGV[1]), tonumber(ARGV[2]) or now + ARGV[3]
local args = {unpack(ARGV, 4)}

local function whole(n) return string.format('%.0f', n) end

local function next_number(key, floor, ...)
  local n = math.max((redis.call('GET', key) or 0) + 1, floor + 1, clock[1] * 1000000 + clock[2])
  redis.call('SET', key, whole(n), ...)
  return n
end

local function once(receipt, action)
  local seen = redis.call('GET', receipt)
  if seen then
    local latest, result = string.match(seen, '^(%d+) (.*)$')
    if tonumber(latest) == call then return result end
    if tonumber(latest) > call then return false end
  end
  local result = action()
  if result then redis.call('SET', receipt, whole(call) .. ' ' .. result, 'PX', 600000) end
  return result
end

local function wait(wake, ms)
  if ms > 0 and now >= deadline then return false end
  ms = math.min(ms, deadline - now, 86400000)
  if ms <= 0 then return {'wait', deadline, 0, ''} end
  local last = redis.call('XREVRANGE', wake, '+', '-', 'COUNT', 1)[1]
  local id = last and last[1] or redis.call('XADD', wake, '*', 'wake', 1)
  local life = ms + 60000
  if redis.call('PTTL', wake) < life then redis.call('PEXPIRE', wake, whole(life)) end
  return {'wait', deadline, ms, id}
end

local function signal(wake)
  return redis.call('XADD', wake, 'NOMKSTREAM', 'MAXLEN', 1, '*', 'wake', 1)
end

local function announce(wake)
  if signal(wake) then return end
  redis.call('XADD', wake, whole(now + 1), 'wake', 1)
  redis.call('PEXPIRE', wake, 60000)
end
)";

}  // namespace

// Without a first line of flags, a script is refused only at its first write, so reads still work.
RecipeScript::RecipeScript(Effect effect, std::initializer_list<std::string_view> parts)
    : source_(effect == Effect::drains ? "#!lua flags=allow-oom" : "") {
  source_ += kPreamble;
  for (const std::string_view part : parts) source_ += part;
  digest_ = Sha1::of(source_).view();
}

RecipeScript RecipeScript::bare(std::string source) {
  RecipeScript script;
  script.source_ = std::move(source);
  script.digest_ = Sha1::of(script.source_).view();
  return script;
}

}  // namespace inlay::detail
