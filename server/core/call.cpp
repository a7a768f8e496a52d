#include "server/core/call.hpp"

#include "server/core/keys.hpp"
#include "server/features/blocking/blocking.hpp"
#include "server/features/eviction/eviction.hpp"
#include "server/features/persistence/persistence.hpp"

namespace inlay::detail {

void Call::fail_arity() const { fail(wrong_arity_error(command_.name)); }

void Call::fail_subcommand_syntax() const {
  fail("ERR unknown subcommand or wrong number of arguments for '" + std::string(arg(1)) +
       "'. Try " + to_upper(arg(0)) + " HELP.");
}

const Config& Call::config() const { return engine_.config(); }
Heap& Call::heap() const { return engine_.heap(); }
Random& Call::random() const { return engine_.random(); }
DbIndex Call::db() const { return session_.db; }
UnixTime Call::now() const { return engine_.clock().now(); }

bool Call::is_past(UnixTime deadline) const { return deadline <= now() && !is_replayed(); }
bool Call::is_replayed() const { return engine_.keys().is_replaying(); }

const Entry* Call::read_any(std::string_view key) const {
  Entry* entry = engine_.keys().read(db(), key);
  if (entry != nullptr) engine_.keys().touch(*entry);
  return entry;
}

const Entry* Call::touch(std::string_view key) const {
  Entry* entry = engine_.keys().read(db(), key);
  if (entry != nullptr) engine_.eviction().touch(*entry);
  return entry;
}

const Entry* Call::inspect(std::string_view key) const { return engine_.keys().read(db(), key); }
const Entry* Call::peek(std::string_view key) const { return engine_.keys().find(db(), key).entry; }

void Call::log_as(Args effect) {
  logged_ = true;
  if (is_logging()) engine_.persistence().record(db(), effect);
}

bool Call::is_logging() const { return engine_.persistence().is_logging() && !session_.unlogged; }

bool Call::can_block() const {
  return session_.origin == Origin::client && !session_.transaction.running;
}

void Call::block(const WaitFor& wait) {
  engine_.blocking().block(session_, args_, wait);
  blocked_ = true;
}

}  // namespace inlay::detail
