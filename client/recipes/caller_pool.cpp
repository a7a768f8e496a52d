#include "client/recipes/caller_pool.hpp"

#include <mutex>
#include <new>
#include <utility>

#include "client/per_process.hpp"

namespace inlay::detail {

struct CallerPool::Idle {
  HomeProcess home;
  std::mutex mutex;
  std::vector<std::unique_ptr<Caller>> callers;
};

struct CallerPool::Shared {
  explicit Shared(StoreOrClient on) : target(std::move(on)) {}

  std::unique_ptr<Caller> make() const {
    auto caller = std::make_unique<Caller>(target);
    if (prefix.empty()) return caller;
    caller->keys = {prefix + ":wake", caller->receipt.emplace(caller->link, prefix).key()};
    for (const std::string& suffix : suffixes) caller->keys.push_back(prefix + suffix);
    return caller;
  }

  StoreOrClient target;
  std::string prefix;
  std::vector<std::string> suffixes;
  PerProcess<Idle> idle;
};

CallerPool::CallerPool(const StoreOrClient& target) : shared_(std::make_shared<Shared>(target)) {}

CallerPool::CallerPool(const StoreOrClient& target, std::string prefix,
                       std::vector<std::string> suffixes)
    : CallerPool(target) {
  shared_->prefix = std::move(prefix);
  shared_->suffixes = std::move(suffixes);
}

CallerPool::Borrowed CallerPool::borrow() const {
  Idle& idle = shared_->idle.get([] { return std::make_unique<Idle>(); });
  std::unique_ptr<Caller> caller;
  if (const std::lock_guard lock(idle.mutex); !idle.callers.empty()) {
    caller = std::move(idle.callers.back());
    idle.callers.pop_back();
  }
  if (!caller) caller = shared_->make();
  return {caller.release(), GiveBack{shared_, &idle}};
}

void CallerPool::GiveBack::operator()(Caller* caller) const noexcept {
  // A fork during the call has left the parent's caller here.
  if (idle->home.is_forked()) return;
  std::unique_ptr<Caller> owned(caller);
  try {
    const std::lock_guard lock(idle->mutex);
    idle->callers.push_back(std::move(owned));
  } catch (const std::bad_alloc&) {
    // The next call makes another.
  }
}

}  // namespace inlay::detail
