#include "server/api/store/sharing.hpp"
#include "platform/process.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "server/api/assembly.hpp"
#include "server/core/call.hpp"
#include "server/core/event_loop.hpp"
#include "server/features/access/access_control.hpp"

namespace inlay::detail {
namespace {

void inlay_join(Call& call) {
  if (to_integer(call.arg(1)) != kSharingProtocol) {
    fail(fmt::format("INCOMPATIBLE it runs Inlay {}, which shares folders by protocol {}",
                     inlay_version(), kSharingProtocol));
  }
  auto& sharing = call.feature<Sharing>();
  const auto slot = sharing.admit(call.session());
  call.reply().array(3);
  call.reply().integer(static_cast<std::int64_t>(sharing.owner()));
  call.reply().integer(slot ? static_cast<std::int64_t>(slot->index) : -1);
  call.reply().integer(static_cast<std::int64_t>(call.session().id));
}

// clang-format off
constexpr Command kSharingCommands[] = {
    {.name = "inlay.join", .run = inlay_join, .arity = -2,
     .flags = kNoAuth | kNoScript | kNoMulti | kLoading | kStale | kFast | kAllowBusy | kNeverHeld | kSkipMonitor,
     .syntax = "protocol", .summary = "Joins a process to the owner of a shared folder."},
};
// clang-format on

}  // namespace

bool may_have_effect(const Command& command) {
  return command.flags.any(kWrite | kMayReplicate) || command.name == "exec" ||
         command.name == "shutdown";
}

const Registry& sharing_registry() {
  // Never destroyed, so that a store with static storage can outlive it safely.
  static const Registry* const registry = [] {
    auto made = std::make_unique<Registry>();
    made->add_feature<Sharing>();
    add_standard_parts(*made);
    return made.release();
  }();
  return *registry;
}

Sharing::Sharing(Engine& engine)
    : Feature(engine), owner_(static_cast<OwnerId>(system_entropy())) {}

void Sharing::add_commands(CommandTable& table) { table.add(Group::connection, kSharingCommands); }

void Sharing::start() { record_ = OwnerRecord::create(engine_.config().unixsocket, owner_); }

void Sharing::begin_serving() {
  if (record_) record_->set_phase(OwnerRecord::Phase::serving);
}

void Sharing::stop() noexcept try {
  is_leaving_ = true;
  OwnerRecord::remove(engine_.config().unixsocket);
} catch (const std::bad_alloc&) {
  // The next owner replaces the file.
}

std::optional<OwnerRecord::Slot> Sharing::admit(Session& client) {
  if (!client.connection->describe().unix_socket || joined_.find(client) != nullptr) {
    fail("ERR INLAY.JOIN is for a new connection to the folder's socket");
  }
  if (is_leaving_) fail("TRYAGAIN the owner is handing the folder over");
  // Only the folder's user can reach the socket. Like the owner's own calls, it needs no password.
  engine_.features().get<AccessControl>().become(client, "default");
  Joined& joined = joined_.get(client);
  subscribe(client, true);
  return joined.slot = take_slot(client);
}

// Slots are used in turn, so that a client that was disconnected can still read its own.
std::optional<OwnerRecord::Slot> Sharing::take_slot(const Session& client) {
  if (!record_) return std::nullopt;
  taken_slots_.resize(OwnerRecord::kSlots);
  for (std::size_t tried = 0; tried < OwnerRecord::kSlots; ++tried) {
    const std::size_t index = next_slot_++ % OwnerRecord::kSlots;
    if (taken_slots_[index]) continue;
    taken_slots_[index] = true;
    const OwnerRecord::Slot slot{index, static_cast<std::int64_t>(client.id)};
    record_->assign(slot);
    return slot;
  }
  return std::nullopt;
}

void Sharing::detach(Session& client) noexcept {
  const Joined* joined = joined_.find(client);
  if (joined == nullptr) return;
  cancel_wait(client);
  if (joined->slot) taken_slots_[joined->slot->index] = false;
  subscribe(client, false);
  joined_.erase(client);
}

bool Sharing::intercept(Call& call) {
  ++joined_.find(call.session())->requests;
  return false;
}

void Sharing::command_refused(Session& client, const RegisteredCommand* command) noexcept {
  // An unknown command does not get as far as `intercept`.
  Joined* joined = joined_.find(client);
  if (joined != nullptr && command == nullptr) ++joined->requests;
}

bool Sharing::divert(Call& call) {
  const bool is_queued = call.session().queueing && !call.command().flags.any(kNotQueued);
  if (is_queued || !may_have_effect(call.command())) return false;
  Joined& joined = *joined_.find(call.session());
  if (joined.last_effect != joined.requests) joined.earlier_effect = joined.last_effect;
  set_last_effect(joined, joined.requests);
  return false;
}

// A command that blocks has taken nothing. It passes `divert` again before each further attempt.
bool Sharing::block(const Call& call, const WaitFor& /*wait*/) {
  retract_effect(call.session());
  return false;
}

void Sharing::cancel_wait(Session& client) noexcept {
  if (client.waiting) retract_effect(client);
}

void Sharing::retract_effect(const Session& client) noexcept {
  Joined* joined = joined_.find(client);
  if (joined != nullptr && joined->last_effect == joined->requests) {
    set_last_effect(*joined, joined->earlier_effect);
  }
}

void Sharing::set_last_effect(Joined& joined, std::uint64_t request) noexcept {
  joined.last_effect = request;
  if (record_ && joined.slot) record_->set_last_effect(*joined.slot, request);
}

void Sharing::dismiss() noexcept {
  if (std::exchange(is_leaving_, true)) return;
  if (record_) record_->set_phase(OwnerRecord::Phase::closing);
  engine_.loop().stop_listening();
  for (const auto& entry : engine_.sessions()) {
    Session& client = *entry.second;
    if (joined_.find(client) == nullptr) continue;
    for (const auto& feature : engine_.features()) feature->cancel_wait(client);
    client.closing = true;
    client.connection->wake();
  }
}

bool Sharing::owes_replies() const {
  return std::ranges::any_of(engine_.sessions(), [&](const auto& entry) {
    const Session& client = *entry.second;
    const Joined* joined = joined_.find(client);
    if (joined == nullptr || joined->last_effect == 0) return false;
    // Messages that a subscriber is slow to read must not hold up the hand-over.
    return joined->last_effect == joined->requests || !(client.subscribed || client.monitoring);
  });
}

}  // namespace inlay::detail
