#include "bindings/c/recipes.hpp"

#include <vector>

#include "inlay/recipes.hpp"

namespace inlay::c {
namespace {

using detail::ReplyWriter;

void write_job(ReplyWriter& out, const Job& job) {
  out.array(4);
  out.bulk(job.id);
  out.bulk(job.payload);
  out.integer(job.attempt);
  out.integer(job.version);
}

Value job_value(const std::optional<Job>& job) {
  return written([&](ReplyWriter& out) { job ? write_job(out, *job) : out.null(); });
}

Job read_job(const Request& request) {
  return {.id = std::string(request.text(0)),
          .attempt = request.integer(1),
          .version = request.integer(2)};
}

Value count_value(std::size_t count) { return integer_value(static_cast<std::int64_t>(count)); }

// The methods that both kinds of queue have.
template <class JobQueue>
class JobQueueObject : public RecipeObject<JobQueue> {
 public:
  using RecipeObject<JobQueue>::RecipeObject;

  std::optional<Outcome> invoke(const Request& request) override {
    JobQueue& queue = this->recipe;
    if (request.is("take", 0, 1))
      return this->later(queue.take_async(request.timeout(0)), job_value);
    if (request.is("ack", 3)) return boolean_value(queue.ack(read_job(request)));
    if (!request.is("dead_letters", 0, 1)) return std::nullopt;
    const std::vector<Job> jobs =
        request.size() > 0 ? queue.dead_letters(request.count(0)) : queue.dead_letters();
    return written([&](ReplyWriter& out) {
      out.array(jobs.size());
      for (const Job& job : jobs) write_job(out, job);
    });
  }
};

class DelayQueueObject final : public JobQueueObject<DelayQueue> {
 public:
  using JobQueueObject::JobQueueObject;

  std::optional<Outcome> invoke(const Request& request) override {
    if (request.is("schedule", 2)) {
      return string_value(recipe.schedule(request.text(0), request.span(1)));
    }
    if (request.is("schedule_keyed", 3)) {
      return boolean_value(
          recipe.schedule_keyed(request.text(0), request.text(1), request.span(2)));
    }
    if (request.is("reschedule", 2)) {
      return boolean_value(recipe.reschedule(request.text(0), request.span(1)));
    }
    if (request.is("cancel", 1)) return boolean_value(recipe.cancel(request.text(0)));
    if (request.is("postpone", 4)) {
      return boolean_value(recipe.postpone(read_job(request), request.span(3)));
    }
    if (request.is("size")) return count_value(recipe.size());
    return JobQueueObject::invoke(request);
  }
};

class WorkQueueObject final : public JobQueueObject<WorkQueue> {
 public:
  using JobQueueObject::JobQueueObject;

  std::optional<Outcome> invoke(const Request& request) override {
    if (request.is("push", 1)) return string_value(recipe.push(request.text(0)));
    if (request.is("extend", 3)) return boolean_value(recipe.extend(read_job(request)));
    if (request.is("remove_dead_letter", 1)) {
      return boolean_value(recipe.remove_dead_letter(request.text(0)));
    }
    if (!request.is("remove_group")) return JobQueueObject::invoke(request);
    recipe.remove_group();
    return ok_value();
  }
};

Value decision_value(const RateDecision& decision) {
  return written([&](ReplyWriter& out) {
    out.array(3);
    out.boolean(decision.allowed);
    out.integer(decision.remaining);
    out.integer(decision.retry_after.count());
  });
}

class RateLimiterObject final : public RecipeObject<RateLimiter> {
 public:
  using RecipeObject::RecipeObject;

  std::optional<Outcome> invoke(const Request& request) override {
    if (!request.is("acquire", 1, 3)) return std::nullopt;
    const std::int64_t cost = request.size() > 1 ? request.integer(1) : 1;
    return later(recipe.acquire_async(request.text(0), cost, request.timeout(2)), decision_value);
  }
};

std::optional<Outcome> load_methods(Cache::Lookup& load, const Request& request) {
  if (!request.is("finish", 1)) return std::nullopt;
  load.finish(std::string(request.text(0)));
  return ok_value();
}

std::optional<Outcome> write_methods(Cache::Write& write, const Request& request) {
  if (!request.is("finish")) return std::nullopt;
  write.finish();
  return ok_value();
}

Value lookup_value(Cache::Lookup lookup) {
  if (const std::optional<std::string>& entry = lookup.value()) return string_value(*entry);
  return new_object<PartObject<Cache::Lookup>>(std::move(lookup), load_methods);
}

class CacheObject final : public RecipeObject<Cache> {
 public:
  using RecipeObject::RecipeObject;

  std::optional<Outcome> invoke(const Request& request) override {
    if (request.is("get", 1)) return later(recipe.lookup_async(request.text(0)), lookup_value);
    if (request.is("write", 1)) {
      return new_object<PartObject<Cache::Write>>(recipe.begin_write(request.text(0)),
                                                  write_methods);
    }
    if (request.is("sweep", 0, 1))
      return later(recipe.sweep_async(request.timeout(0)), count_value);
    return std::nullopt;
  }
};

Value flags_value(const std::vector<bool>& flags) {
  return written([&](ReplyWriter& out) {
    out.array(flags.size());
    for (const bool flag : flags) out.boolean(flag);
  });
}

class BloomFilterObject final : public RecipeObject<BloomFilter> {
 public:
  using RecipeObject::RecipeObject;

  std::optional<Outcome> invoke(const Request& request) override {
    const Args items = request.from(0);
    if (request.is("add", 0, Request::kAny)) {
      if (items.size() == 1) return flags_value({recipe.add(items[0])});
      return flags_value(recipe.add_all({items.begin(), items.end()}));
    }
    if (request.is("may_contain", 0, Request::kAny)) {
      return flags_value(recipe.may_contain_each({items.begin(), items.end()}));
    }
    if (request.is("bit_count")) return integer_value(recipe.bit_count());
    if (request.is("hash_count")) return integer_value(recipe.hash_count());
    if (!request.is("merge", 1)) return std::nullopt;
    const auto other = static_cast<inlay_handle>(request.integer(0));
    recipe.merge(object_of<BloomFilterObject>(other, "the filter")->recipe);
    return ok_value();
  }
};

Value make_delay_queue(const Store& store, std::string_view name, OptionList given) {
  DelayQueueOptions options;
  given.read("visibility_timeout", options.visibility_timeout);
  given.read("max_attempts", options.max_attempts);
  given.finish();
  return new_object<DelayQueueObject>(store, name, options);
}

Value make_work_queue(const Store& store, std::string_view name, OptionList given) {
  WorkQueueOptions options;
  given.read("group", options.group);
  given.read("visibility_timeout", options.visibility_timeout);
  given.read("max_attempts", options.max_attempts);
  given.read("retention", options.retention);
  given.read("max_retained_jobs", options.max_retained_jobs);
  given.read("max_retained_bytes", options.max_retained_bytes);
  given.finish();
  return new_object<WorkQueueObject>(store, name, options);
}

Value make_rate_limiter(const Store& store, std::string_view name, OptionList given) {
  RateLimiterOptions options;
  given.read("limit", options.limit);
  given.read("window", options.window);
  given.finish();
  return new_object<RateLimiterObject>(store, name, options);
}

Value make_cache(const Store& store, std::string_view name, OptionList given) {
  CacheOptions options;
  given.read("ttl", options.ttl);
  given.read("source_timeout", options.source_timeout);
  given.read("second_delete_delay", options.second_delete_delay);
  given.read("delete_before_write", options.delete_before_write);
  given.finish();
  return new_object<CacheObject>(store, name, options);
}

Value make_bloom_filter(const Store& store, std::string_view name, OptionList given) {
  BloomFilterOptions options;
  given.read("capacity", options.capacity);
  given.read("error_rate", options.error_rate);
  given.finish();
  return new_object<BloomFilterObject>(store, name, options);
}

struct RecipeKind {
  std::string_view method;
  Value (*make)(const Store& store, std::string_view name, OptionList given);
};

constexpr RecipeKind kRecipeKinds[] = {
    {"lock", make_lock},
    {"semaphore", make_semaphore},
    {"run_once", make_run_once},
    {"rate_limiter", make_rate_limiter},
    {"delay_queue", make_delay_queue},
    {"work_queue", make_work_queue},
    {"cache", make_cache},
    {"bloom_filter", make_bloom_filter},
};

}  // namespace

std::optional<Outcome> make_recipe(const Store& store, const Request& request) {
  for (const RecipeKind& kind : kRecipeKinds) {
    if (!request.is(kind.method, 1, Request::kAny)) continue;
    return kind.make(store, request.text(0), OptionList(request.from(1)));
  }
  return std::nullopt;
}

}  // namespace inlay::c
