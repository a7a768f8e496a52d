#include "inlay/recipes/cache.hpp"

#include <limits>
#include <utility>
#include <vector>

#include "client/error_reply.hpp"
#include "client/recipes/caller_pool.hpp"
#include "client/recipes/delayed_jobs.hpp"
#include "client/recipes/parameters.hpp"
#include "client/recipes/script_wait.hpp"

namespace inlay {
namespace {

using detail::RecipeScript;
using Effect = RecipeScript::Effect;
using std::chrono::milliseconds;

// A delete marks a load that is under way as outdated, by a '!' after its token. Others still wait
// for that loader, but its value, which may predate the write, is not stored.
constexpr std::string_view kCachePrelude = R"(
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

  std::vector<std::string> keys(std::string_view key) const {
    const auto of = [&](const char* role) { return (prefix + role).append(key); };
    return {of(":wake:"), of(":entry:"), of(":loading:"), deletes.due_key()};
  }

  void remove(std::string_view key) {
    static const RecipeScript kScript(Effect::drains, {kCachePrelude, kDelete});
    callers.borrow()->link.run(kScript, keys(key), {""});
  }

  // Carries out `job`, and the deletes that are due after it, up to `limit` in all.
  std::size_t sweep_from(std::optional<Job> job, std::size_t limit) {
    std::size_t count = 0;
    while (job) {
      remove(job->payload);
      deletes.ack(*job);
      job = ++count < limit ? deletes.take({}).get() : std::nullopt;
    }
    return count;
  }
  void sweep(std::size_t limit) { sweep_from(deletes.take({}).get(), limit); }

  Pending<Reply> ask(std::string_view key, const std::string& token, const char* mode) const {
    static const RecipeScript kScript(Effect::grows, {kCachePrelude, kRead});
    return detail::await_script(callers.borrow(), kScript, keys(key),
                                {token, detail::span_text(source_timeout), mode}, kForever,
                                [](detail::Caller&, Reply reply) { return reply; });
  }

  // The value, an array if this caller is to load it, or nil if the server is full or down.
  Pending<Reply> read(std::string_view key, const std::string& token) {
    return detail::make_pending<Reply>(
        [this, own_key = std::string(key), token, asked = ask(key, token, "unswept")](
            detail::Waiting waiting, const detail::Wake& wake) mutable -> detail::Progress<Reply> {
          try {
            detail::Progress<Reply> progress = detail::step_pending(asked, waiting, wake);
            const Reply* const due = std::get_if<Reply>(&progress);
            if (due == nullptr || due->type() != Reply::Type::integer) return progress;
            sweep(static_cast<std::size_t>(due->integer()));
            asked = ask(own_key, token, "swept");
            return detail::step_pending(asked, waiting, wake);
          } catch (const Cancelled&) {
            throw;
          } catch (const Error& error) {
            if (is_programs_fault(error)) throw;
            return Reply();
          }
        });
  }

  // False if the server is full or down.
  bool store(std::string_view key, std::string_view token, std::string_view value) {
    static const RecipeScript kScript(Effect::grows, {kCachePrelude, kStore, kEndLoad});
    try {
      callers.borrow()->link.run(kScript, keys(key), {token, value, detail::span_text(ttl)});
      return true;
    } catch (const Error& error) {
      if (is_programs_fault(error)) throw;
      return false;
    }
  }

  void abandon_load(std::string_view key, std::string_view token) {
    static const RecipeScript kScript(Effect::drains, {kCachePrelude, kEndLoad});
    callers.borrow()->link.run(kScript, keys(key), {token});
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

// A load or a write, which is ended on the server when this is destroyed. In a forked child it is
// the parent's, and is left alone.
struct Cache::Unfinished {
  using End = void (State::*)(std::string_view key, std::string_view id);

  Unfinished(std::shared_ptr<State> of, std::string_view own_key, std::string own_id, End own_end)
      : cache(std::move(of)), key(own_key), id(std::move(own_id)), end(own_end) {}
  Unfinished(const Unfinished&) = delete;
  Unfinished& operator=(const Unfinished&) = delete;
  ~Unfinished() {
    try {
      if (end != nullptr && !home.is_forked()) ((*cache).*end)(key, id);
    } catch (const std::exception&) {
      // A load's key expires instead, and a write's fallback remains.
    }
  }

  std::shared_ptr<State> cache;
  std::string key;
  // The load's token, or the id of the write's fallback.
  std::string id;
  End end;
  detail::HomeProcess home;
};

Cache::Lookup::Lookup() = default;
Cache::Lookup::Lookup(Lookup&& other) noexcept = default;
Cache::Lookup& Cache::Lookup::operator=(Lookup&& other) noexcept = default;
Cache::Lookup::~Lookup() = default;

void Cache::Lookup::finish(std::string value) {
  if (value_) throw UsageError("this lookup has its value already");
  const std::unique_ptr<Unfinished> load = std::move(load_);
  if (load && load->cache->store(load->key, load->id, value)) load->end = nullptr;
  value_ = std::move(value);
}

Cache::Write::Write() = default;
Cache::Write::Write(Write&& other) noexcept = default;
Cache::Write& Cache::Write::operator=(Write&& other) noexcept = default;
Cache::Write::~Write() = default;

void Cache::Write::finish() {
  if (!write_) throw UsageError("this write is finished already");
  const std::unique_ptr<Unfinished> write = std::move(write_);
  write->end = nullptr;
  write->cache->finish_write(write->key, write->id);
}

Cache::Cache(const StoreOrClient& target, std::string_view name, const CacheOptions& options)
    : state_(std::make_shared<State>(target, name, options)) {}

Cache::~Cache() = default;

std::string Cache::get(std::string_view key, const std::function<std::string()>& load,
                       const std::stop_token& stop) {
  if (!load) throw UsageError("load must not be empty");
  Lookup lookup = lookup_async(key).get(stop);
  if (!lookup.value_) lookup.finish(load());
  return std::move(*lookup.value_);
}

Pending<Cache::Lookup> Cache::lookup_async(std::string_view key) {
  const std::string token = state_->callers.borrow()->link.new_token();
  return detail::then(
      state_->read(key, token), [state = state_, own_key = std::string(key), token](Reply reply) {
        Lookup lookup;
        if (reply.type() == Reply::Type::array) {
          lookup.load_ = std::make_unique<Unfinished>(state, own_key, token, &State::abandon_load);
        } else if (!reply.is_nil()) {
          lookup.value_ = std::move(reply).string();
        }
        return lookup;
      });
}

void Cache::write(std::string_view key, const std::function<void()>& update) {
  if (!update) throw UsageError("update must not be empty");
  Write begun = begin_write(key);
  update();
  begun.finish();
}

Cache::Write Cache::begin_write(std::string_view key) {
  State& s = *state_;
  // More than the one job that a write leaves, so that the queue shrinks even if nobody reads.
  s.sweep(2);
  // Stands in for both deletes if this process dies after changing the source.
  std::string fallback = s.deletes.schedule(key, s.source_timeout + s.second_delete_delay);
  if (s.delete_before_write) s.remove(key);
  Write begun;
  begun.write_ =
      std::make_unique<Unfinished>(state_, key, std::move(fallback), &State::finish_write);
  return begun;
}

Pending<std::size_t> Cache::sweep_async(milliseconds timeout) {
  return detail::then(state_->deletes.take(timeout), [state = state_](std::optional<Job> first) {
    return state->sweep_from(std::move(first), std::numeric_limits<std::size_t>::max());
  });
}

}  // namespace inlay
