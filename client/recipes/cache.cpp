#include "inlay/recipes/cache.hpp"

#include <array>
#include <limits>
#include <utility>

#include "client/error_reply.hpp"
#include "client/recipes/caller_pool.hpp"
#include "client/recipes/delayed_jobs.hpp"
#include "client/recipes/parameters.hpp"

namespace inlay {
namespace {

using detail::RecipeScript;
using Effect = RecipeScript::Effect;
using std::chrono::milliseconds;

// A delete marks a load that is under way as outdated, by a '!' after its token. Others still wait
// for that loader, but its value, which may predate the write, is not stored.
constexpr std::string_view kShared = R"(
local wake, entry, loading, deletes = unpack(KEYS)
local token, loader = args[1], redis.call('GET', loading)
local is_loader = loader == token or loader == token .. '!'
)";

// A script may touch only the keys that it declares, so the deletes that are due are left to the
// caller, which comes back when it has done them.
constexpr std::string_view kRead = R"(
if args[3] == 'unswept' then
  local due = redis.call('ZCOUNT', deletes, '-inf', whole(now))
  if due > 0 then return due end
end
local value = redis.call('GET', entry)
if value then return value end
if loader and not is_loader then return wait(wake, math.max(redis.call('PTTL', loading), 0) + 1) end
if not loader then redis.call('SET', loading, token, 'PX', args[2]) end
return {'load'}
)";

constexpr std::string_view kStore = R"(
if loader == token then redis.call('SET', entry, args[2], 'PX', args[3]) end
)";

constexpr std::string_view kEndLoad = R"(
if is_loader then
  redis.call('DEL', loading)
  signal(wake)
end
)";

constexpr std::string_view kDelete = R"(
redis.call('DEL', entry)
if loader and string.sub(loader, -1) ~= '!' then redis.call('APPEND', loading, '!') end
)";

// A mistake in the program or its settings must show, or the cache would never be of use.
bool is_programs_fault(const Error& error) {
  return dynamic_cast<const UsageError*>(&error) != nullptr ||
         dynamic_cast<const LoginRefused*>(&error) != nullptr ||
         detail::is_configuration_error(error.what());
}

}  // namespace

struct Cache::State {
  State(const StoreOrClient& target, std::string_view name, const CacheOptions& options)
      : callers(target),
        prefix(detail::key_prefix("cache", name)),
        ttl(detail::positive("ttl", options.ttl)),
        source_timeout(detail::positive("source_timeout", options.source_timeout)),
        second_delete_delay(detail::positive("second_delete_delay", options.second_delete_delay)),
        delete_before_write(options.delete_before_write),
        deletes(target, prefix + ":deletes",
                {.visibility_timeout = second_delete_delay,
                 .max_attempts = std::numeric_limits<std::int64_t>::max()},
                Effect::drains) {}

  std::array<std::string, 4> keys(std::string_view key) const {
    const auto of = [&](const char* role) { return (prefix + role).append(key); };
    return {of(":wake:"), of(":entry:"), of(":loading:"), deletes.due_key()};
  }

  void remove(std::string_view key) {
    static const RecipeScript kScript(Effect::drains, {kShared, kDelete});
    callers.borrow()->link.run(kScript, keys(key), {""});
  }

  std::size_t sweep(milliseconds timeout, std::size_t limit) {
    std::size_t count = 0;
    for (; count < limit; ++count) {
      const auto job = deletes.take(count == 0 ? timeout : milliseconds(0));
      if (!job) break;
      remove(job->payload);
      deletes.ack(*job);
    }
    return count;
  }

  // The value, an array if this caller is to load it, or nil if the server is full or down.
  Reply read(std::string_view key, const std::string& token) {
    static const RecipeScript kScript(Effect::grows, {kShared, kRead});
    const auto ask = [&](const char* mode) {
      return callers.borrow()->link.await(kScript, keys(key),
                                          {token, detail::span_text(source_timeout), mode},
                                          milliseconds::max());
    };
    try {
      Reply reply = ask("unswept");
      if (reply.type() != Reply::Type::integer) return reply;
      sweep({}, static_cast<std::size_t>(reply.integer()));
      return ask("swept");
    } catch (const Error& error) {
      if (is_programs_fault(error)) throw;
      return {};
    }
  }

  // False if the server is full or down.
  bool store(std::string_view key, std::string_view token, std::string_view value) {
    static const RecipeScript kScript(Effect::grows, {kShared, kStore, kEndLoad});
    try {
      callers.borrow()->link.run(kScript, keys(key), {token, value, detail::span_text(ttl)});
      return true;
    } catch (const Error& error) {
      if (is_programs_fault(error)) throw;
      return false;
    }
  }

  void abandon_load(std::string_view key, std::string_view token) noexcept {
    try {
      static const RecipeScript kScript(Effect::drains, {kShared, kEndLoad});
      callers.borrow()->link.run(kScript, keys(key), {token});
    } catch (const std::exception&) {
      // The loading key expires instead.
    }
  }

  void finish_write(std::string_view key, std::string_view fallback) {
    remove(key);
    deletes.schedule(key, second_delete_delay);
    deletes.cancel(fallback);
  }

  detail::CallerPool callers;
  std::string prefix;
  milliseconds ttl;
  milliseconds source_timeout;
  milliseconds second_delete_delay;
  bool delete_before_write;
  detail::DelayedJobs deletes;
};

Cache::Cache(const StoreOrClient& target, std::string_view name, const CacheOptions& options)
    : state_(std::make_unique<State>(target, name, options)) {}

Cache::~Cache() = default;

std::string Cache::get(std::string_view key, const std::function<std::string()>& load) {
  if (!load) throw UsageError("load must not be empty");
  const std::string token = state_->callers.borrow()->link.new_token();
  Reply cached = state_->read(key, token);
  if (cached.is_nil()) return load();
  if (cached.type() != Reply::Type::array) return std::move(cached).string();
  try {
    std::string value = load();
    if (!state_->store(key, token, value)) state_->abandon_load(key, token);
    return value;
  } catch (...) {
    state_->abandon_load(key, token);
    throw;
  }
}

void Cache::write(std::string_view key, const std::function<void()>& update) {
  if (!update) throw UsageError("update must not be empty");
  State& s = *state_;
  // More than the one job that a write leaves, so that the queue shrinks even if nobody reads.
  s.sweep({}, 2);
  // Stands in for both deletes if this process dies after changing the source.
  const std::string fallback = s.deletes.schedule(key, s.source_timeout + s.second_delete_delay);
  if (s.delete_before_write) s.remove(key);
  try {
    update();
  } catch (...) {
    try {
      s.finish_write(key, fallback);
    } catch (const Error&) {
      // The fallback remains, and the source's own failure is the one to report.
    }
    throw;
  }
  s.finish_write(key, fallback);
}

std::size_t Cache::sweep(milliseconds timeout) {
  return state_->sweep(timeout, std::numeric_limits<std::size_t>::max());
}

}  // namespace inlay
