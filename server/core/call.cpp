#include "server/core/call.hpp"

#include <algorithm>
#include <vector>

#include "server/core/dispatcher.hpp"
#include "server/core/keys.hpp"

namespace inlay::detail {

std::string Call::subcommand_syntax_error() const {
  return "ERR unknown subcommand or wrong number of arguments for '" + std::string(arg(1)) +
         "'. Try " + to_upper(arg(0)) + " HELP.";
}

void Call::reply_error(std::string_view error) const {
  if (has_failed()) return;
  engine_.dispatcher().handler_error() = error;
  progress_.has_failed = true;
}

void Call::reject(std::string_view error) const {
  const bool may_run_on = !progress_.has_changed_key && command_.flags.any(kReadOnly | kWrite);
  may_run_on ? reply_error(error) : fail(error);
}

const Entry* Call::read_any(std::string_view key) const {
  Entry* entry = has_failed() ? nullptr : engine_.keys().read(db(), key);
  if (entry != nullptr) engine_.keys().touch(*entry);
  return entry;
}

[[gnu::flatten]] const Entry* Call::read_either(std::string_view key, const ValueType& type,
                                                const ValueType& other) const {
  const Entry* entry = read_any(key);
  if (entry == nullptr || entry->holds(type) || entry->holds(other)) return entry;
  reject(kErrWrongType);
  return nullptr;
}

const Entry* Call::touch(std::string_view key) const {
  Entry* entry = has_failed() ? nullptr : engine_.keys().read(db(), key);
  if (entry != nullptr) engine_.key_usage().touch(*entry);
  return entry;
}

const Entry* Call::inspect(std::string_view key) const {
  return has_failed() ? nullptr : engine_.keys().read(db(), key);
}

const Entry* Call::peek(std::string_view key) const {
  return has_failed() ? nullptr : engine_.keys().find(db(), key).entry;
}

void Call::log_as(Args effect) {
  logged_ = true;
  if (!is_logging()) return;
  if (command_.is_renamed) [[unlikely]] {
    return log_under_usual_name(effect);
  }
  engine_.journals().record(db(), effect);
}

// Whoever replays the effect may not have the same `rename-command` rules.
void Call::log_under_usual_name(Args effect) {
  if (effect[0].data() != args_[0].data()) return engine_.journals().record(db(), effect);
  std::vector<std::string_view> usual(effect.begin(), effect.end());
  usual[0] = command_.name.substr(0, command_.name.find('|'));
  engine_.journals().record(db(), usual);
}

void Call::block(const WaitFor& wait) {
  if (has_failed()) return;
  for (const auto& feature : engine_.features()) blocked_ = blocked_ || feature->block(*this, wait);
  if (!blocked_) fail("ERR this server cannot block");
}

bool Call::can_defer() const {
  return attempt_ != Attempt::retry && session_.peer == PeerRole::client &&
         session_.connection->can_wait();
}

bool Call::defer(const std::function<bool()>& do_slice) const {
  return std::ranges::any_of(engine_.features(),
                             [&](const auto& feature) { return feature->defer(*this, do_slice); });
}

}  // namespace inlay::detail
