#include "client/store/pool.hpp"

#include "client/error_reply.hpp"

namespace inlay::detail {

void throw_store_closed() { throw ConnectionError("the store is closed"); }

std::vector<Reply> ConnectionPool::Borrowed::pipeline(std::span<const Args> commands) {
  std::vector<Reply> replies = use([&] { return transport().pipeline(commands); });
  for (std::size_t i = 0; i < replies.size(); ++i) {
    if (!replies[i].is_error()) continue;
    note_error(replies[i]);
    // The transaction may still be open.
    if (is_keyword(commands[i][0], "exec") || is_keyword(commands[i][0], "discard")) {
      is_reusable_ = false;
    }
  }
  return replies;
}

std::optional<Reply> ConnectionPool::Borrowed::try_call(Args args, bool cancel) {
  std::optional<Reply> reply = use([&] { return transport().try_call(args, cancel); });
  if (reply && reply->is_error()) note_error(*reply);
  return reply;
}

void ConnectionPool::Borrowed::note_error(const Reply& reply) {
  if (!is_failover_error(reply.string())) return;
  is_reusable_ = false;
  pool_.disconnect_idle();
}

StoreBackend& ConnectionPool::backend() const {
  if (is_closed()) throw_store_closed();
  return *backend_;
}

void ConnectionPool::close() {
  {
    const std::lock_guard lock(mutex_);
    if (closed_.exchange(true)) return;
    for (const Slot* slot = &first_; slot != nullptr; slot = slot->next) {
      if (slot->transport) slot->transport->interrupt();
    }
  }
  disconnect_idle();
  backend_->close();
}

ConnectionPool::Slot& ConnectionPool::add_slot() {
  const std::lock_guard lock(mutex_);
  Slot& last = others_.empty() ? first_ : *others_.back();
  Slot& slot = *others_.emplace_back(std::make_unique<Slot>());
  slot.is_taken = true;
  slot.index = others_.size();
  last.next = &slot;
  return slot;
}

ConnectionPool::Slot& ConnectionPool::connect(Slot& slot) try {
  std::unique_ptr<Transport> transport = backend().connect();
  const std::lock_guard lock(mutex_);
  if (is_closed()) throw_store_closed();
  slot.transport.swap(transport);
  if (slot.index >= kMaxIdle) has_overflow_ = true;
  return slot;
} catch (...) {
  give_back(slot, false);
  throw;
}

// A transport's destructor may run the host's callbacks, so it runs outside the mutex.
void ConnectionPool::disconnect(Slot& slot) noexcept {
  std::unique_ptr<Transport> transport;
  const std::lock_guard lock(mutex_);
  slot.transport.swap(transport);
}

void ConnectionPool::disconnect_idle() noexcept {
  for (Slot* slot = &first_; slot != nullptr; slot = slot->next) {
    if (try_take(*slot)) give_back(*slot, false);
  }
}

void ConnectionPool::disconnect_surplus() noexcept {
  for (;;) {
    std::unique_ptr<Transport> surplus;
    const std::lock_guard lock(mutex_);
    std::size_t idle = 0;
    bool has_overflow = false;
    for (Slot* slot = &first_; slot != nullptr && !surplus; slot = slot->next) {
      if (!slot->transport) continue;
      has_overflow |= slot->index >= kMaxIdle;
      if (slot->is_taken || ++idle <= kMaxIdle || !try_take(*slot)) continue;
      surplus = std::move(slot->transport);
      slot->is_taken = false;
    }
    has_overflow_ = has_overflow;
    if (!surplus) return;
  }
}

void ConnectionPool::rethrow_failure() {
  try {
    throw;
  } catch (const OutcomeUnknown&) {
    if (is_closed()) throw OutcomeUnknown("outcome unknown: the store was closed during the call");
    throw;
  } catch (const ConnectionError&) {
    if (is_closed()) throw_store_closed();
    // Whatever closed this connection while it was idle has probably closed the others.
    disconnect_idle();
    throw;
  }
}

}  // namespace inlay::detail
