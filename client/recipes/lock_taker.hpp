#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/recipes/held_locks.hpp"
#include "client/recipes/link.hpp"
#include "client/recipes/parameters.hpp"
#include "client/recipes/receipt.hpp"
#include "client/recipes/script_wait.hpp"

namespace inlay::detail {

// What a Lock was made with.
struct LockSettings {
  StoreOrClient target;
  std::string key;
  LeaseTerms lease;
  LockOwner owner = LockOwner::thread;
  std::function<void()> on_lost;
};

// One owner's dealings with a lock on the server. Used by one thread at a time.
class LockTaker {
 public:
  // `settings` must outlive it.
  explicit LockTaker(const LockSettings& settings);
  LockTaker(const LockTaker&) = delete;
  LockTaker& operator=(const LockTaker&) = delete;
  // Releases the lock if it may be held.
  ~LockTaker();

  // One step, while it is not locked. If `is_detached`, the hold has nothing to do with the thread
  // that takes the steps.
  Progress<bool> acquire(std::chrono::milliseconds timeout, bool is_detached, Waiting waiting,
                         const Wake& wake);
  // Only while it is locked. False if the lease is lost.
  bool lock_again();

  // These are as in Lock.
  bool unlock();
  bool held();
  bool extend(std::chrono::milliseconds span);
  std::int64_t fencing_token() const { return hold_.fencing_token; }

  bool is_locked() const { return depth_ > 0; }
  bool is_releasing() const { return phase_ == Phase::releasing; }
  // The one that locked it.
  ThreadId thread() const { return hold_.thread; }

 private:
  enum class Phase : std::uint8_t {
    unlocked,
    // An attempt threw, and may have taken the lock. The next one uses the same token.
    attempted,
    locked,
    // The server has not confirmed the release, so the token is kept to try that again.
    releasing,
  };
  struct Answer;

  bool has_lost() const { return renewal_ && renewal_->has_lost(); }
  bool is_believed_held() const { return phase_ == Phase::locked && !has_lost(); }

  std::vector<std::string> keys() const;
  Progress<Reply> ask(std::optional<std::chrono::milliseconds> timeout, Waiting waiting,
                      const Wake& wake);
  std::string new_token(bool is_detached);
  bool accept(const Answer& answer);
  void enter(const Hold& hold, std::chrono::milliseconds server_time);
  bool reenter(const Answer& answer, std::chrono::milliseconds timeout);
  bool release();
  bool leave() noexcept;

  const LockSettings& settings_;
  Link link_;
  // On a Store, where a hand-over may lose the reply to a release.
  std::optional<Receipt> receipt_;
  std::shared_ptr<HeldLocks> locks_;
  std::string wake_;

  Phase phase_ = Phase::unlocked;
  std::string token_;
  // How often it has been locked and not unlocked.
  std::int64_t depth_ = 0;
  // The attempt that is under way.
  ThreadId asking_thread_{};
  std::vector<std::string> asked_keys_;
  std::optional<ScriptWait> wait_;

  Hold hold_;
  std::unique_ptr<Renewal> renewal_;
};

}  // namespace inlay::detail
