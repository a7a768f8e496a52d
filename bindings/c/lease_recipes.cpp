#include "bindings/c/queue.hpp"
#include "bindings/c/recipes.hpp"
#include "inlay/recipes.hpp"

namespace inlay::c {
namespace {

class LockObject final : public RecipeObject<Lock> {
 public:
  using RecipeObject::RecipeObject;

  std::optional<Outcome> invoke(const Request& request) override {
    if (request.is("acquire", 0, 1)) {
      Pending<bool> taking = recipe.lock_async(request.timeout(0));
      if (request.is_submitted() && detail::PendingAccess::task(taking).needs_callers_thread) {
        throw UsageError("a lock that is taken through a queue needs the option 'owner object'");
      }
      return later(std::move(taking), boolean_value);
    }
    if (request.is("release")) return boolean_value(recipe.unlock());
    if (request.is("held")) return boolean_value(recipe.held());
    if (request.is("extend", 0, 1)) {
      return boolean_value(request.size() > 0 ? recipe.extend(request.span(0)) : recipe.extend());
    }
    if (request.is("fencing_token")) return integer_value(recipe.fencing_token());
    return std::nullopt;
  }
};

class RedlockObject final : public RecipeObject<Redlock> {
 public:
  using RecipeObject::RecipeObject;

  std::optional<Outcome> invoke(const Request& request) override {
    const std::lock_guard lock(mutex_);
    if (request.is("acquire", 0, 1)) {
      auto steps = [this, taking = recipe.lock_async(request.timeout(0))](
                       detail::Waiting waiting, const detail::Wake& wake) mutable {
        const std::lock_guard stepping(mutex_);
        return detail::step_pending(taking, waiting, wake);
      };
      return later(detail::make_pending<bool>(std::move(steps)), boolean_value);
    }
    if (request.is("release")) return boolean_value(recipe.unlock());
    if (request.is("extend")) return boolean_value(recipe.extend());
    if (request.is("validity")) return integer_value(recipe.validity().count());
    return std::nullopt;
  }

 private:
  std::mutex mutex_;
};

std::optional<Outcome> permit_methods(Permit& permit, const Request& request) {
  if (request.is("extend")) return boolean_value(permit.extend());
  if (request.is("release")) return boolean_value(permit.release());
  return std::nullopt;
}

class SemaphoreObject final : public RecipeObject<Semaphore> {
 public:
  using RecipeObject::RecipeObject;

  std::optional<Outcome> invoke(const Request& request) override {
    if (request.is("available")) return integer_value(recipe.available());
    if (!request.is("acquire", 0, 1)) return std::nullopt;
    return later(recipe.acquire_async(request.timeout(0)), [](std::optional<Permit> permit) {
      return permit ? new_object<PartObject<Permit>>(std::move(*permit), permit_methods) : Value();
    });
  }
};

std::optional<Outcome> claim_methods(RunOnce::Claim& claim, const Request& request) {
  if (request.is("finish", 1)) return string_value(claim.finish(request.text(0)));
  return std::nullopt;
}

Value claim_value(std::optional<RunOnce::Claim> claim) {
  if (!claim) return {};
  if (const std::optional<std::string>& result = claim->result()) return string_value(*result);
  return new_object<PartObject<RunOnce::Claim>>(std::move(*claim), claim_methods);
}

class RunOnceObject final : public RecipeObject<RunOnce> {
 public:
  using RecipeObject::RecipeObject;

  std::optional<Outcome> invoke(const Request& request) override {
    if (request.is("claim", 1, 2)) {
      return later(recipe.claim_async(request.text(0), request.timeout(1)), claim_value);
    }
    if (!request.is("forget", 1)) return std::nullopt;
    recipe.forget(request.text(0));
    return ok_value();
  }
};

// Reads the lease's options, which are the last.
template <class LeaseOptions>
LeaseOptions with_lease(LeaseOptions options, OptionList& given) {
  given.read("lease", options.lease);
  given.read("auto_renew", options.auto_renew);
  given.finish();
  return options;
}

}  // namespace

Value make_lock(const Store& store, std::string_view name, OptionList given) {
  std::string owner = "thread";
  given.read("owner", owner);
  if (owner != "thread" && owner != "object") throw UsageError("owner must be thread or object");
  LockOptions options{.on_lost = Queue::read_on_lost(given),
                      .owner = owner == "thread" ? LockOwner::thread : LockOwner::object};
  return new_object<LockObject>(store, name, with_lease(std::move(options), given));
}

Value make_redlock(std::span<const Store> stores, std::string_view name, OptionList given) {
  RedlockOptions options;
  given.read("lease", options.lease);
  given.read("server_timeout", options.server_timeout);
  given.read("retry_delay", options.retry_delay);
  given.read("clock_drift", options.clock_drift);
  given.finish();
  return new_object<RedlockObject>(stores, name, options);
}

Value make_semaphore(const Store& store, std::string_view name, OptionList given) {
  SemaphoreOptions options;
  given.read("permits", options.permits);
  return new_object<SemaphoreObject>(store, name, with_lease(options, given));
}

Value make_run_once(const Store& store, std::string_view name, OptionList given) {
  RunOnceOptions options;
  given.read("retention", options.retention);
  return new_object<RunOnceObject>(store, name, with_lease(options, given));
}

}  // namespace inlay::c
