#include "client/recipes/held_locks.hpp"

#include <utility>

namespace inlay::detail {

HeldLocks::~HeldLocks() {
  // The renewer's thread is the parent's, and cannot be joined here.
  if (home_.is_forked()) [[maybe_unused]]
    const Renewing* const leaked = renewing_.release();
}

std::unique_ptr<Renewal> HeldLocks::start_renewal(Transport& client, Lease lease) {
  const std::lock_guard lock(renewing_mutex_);
  if (!renewing_) {
    SharedRenewer* const shared = client.shared_renewer();
    renewing_ = std::make_unique<Renewing>(
        Renewing{.renewer = shared != nullptr ? shared->get() : std::make_shared<Renewer>()});
  }
  std::shared_ptr<RenewalConnection> connection = renewing_->connection;
  std::optional<std::string> identity = client.identity();
  if (!connection || identity != renewing_->identity) {
    connection = std::make_shared<RenewalConnection>(client.duplicate());
    if (identity) {
      renewing_->connection = connection;
      renewing_->identity = std::move(*identity);
    }
  }
  return std::make_unique<Renewal>(renewing_->renewer, std::move(connection), std::move(lease));
}

void HeldLocks::add(const std::string& token, const Hold& hold) {
  const std::lock_guard lock(holds_mutex_);
  holds_.emplace(token, hold);
}

std::optional<Hold> HeldLocks::find(const std::string& token) {
  const std::lock_guard lock(holds_mutex_);
  const auto found = holds_.find(token);
  return found == holds_.end() ? std::nullopt : std::optional(found->second);
}

bool HeldLocks::join(const std::string& token) {
  const std::lock_guard lock(holds_mutex_);
  const auto found = holds_.find(token);
  if (found != holds_.end()) ++found->second.takers;
  return found != holds_.end();
}

bool HeldLocks::leave(const std::string& token) noexcept {
  const std::lock_guard lock(holds_mutex_);
  const auto found = holds_.find(token);
  if (--found->second.takers > 0) return false;
  holds_.erase(found);
  return true;
}

}  // namespace inlay::detail
