#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "server/api/store/owner_record.hpp"
#include "server/core/command.hpp"
#include "server/core/feature.hpp"

namespace inlay::detail {

struct Registry;

// The owner's side of a shared folder: it admits the joined processes and keeps the OwnerRecord.
// It is the first of its server's features, so that it sees every request before another can
// answer it. An in-process call passes through none of its hooks. Used under the command lock.
class Sharing final : public Feature {
 public:
  explicit Sharing(Engine& engine);
  static void add_commands(CommandTable& table);

  OwnerId owner() const { return owner_; }
  // Gives the slot, unless there is no record or it is full. Fails once the owner is leaving.
  std::optional<OwnerRecord::Slot> admit(Session& client);
  // The data is loaded.
  void begin_serving();
  // Runs no further command of a joined process. Each is disconnected once its replies are sent.
  void dismiss() noexcept;
  // Whether a joined process has yet to be sent the reply to a command that had an effect.
  bool owes_replies() const;

  bool intercept(Call& call) override;
  bool divert(Call& call) override;
  bool block(const Call& call, const WaitFor& wait) override;
  void command_refused(Session& client, const RegisteredCommand* command) noexcept override;
  void cancel_wait(Session& client) noexcept override;
  void detach(Session& client) noexcept override;
  void start() override;
  void stop() noexcept override;

 private:
  struct Joined {
    std::optional<OwnerRecord::Slot> slot;
    std::uint64_t requests = 0;
    // Of its requests that may have had an effect: the latest, and the one before that.
    std::uint64_t last_effect = 0;
    std::uint64_t earlier_effect = 0;
  };

  std::optional<OwnerRecord::Slot> take_slot(const Session& client);
  void set_last_effect(Joined& joined, std::uint64_t request) noexcept;
  void retract_effect(const Session& client) noexcept;

  OwnerId owner_;
  std::optional<OwnerRecord> record_;
  SessionSlot<Joined> joined_{*this};
  std::vector<bool> taken_slots_;
  std::size_t next_slot_ = 0;
  bool is_leaving_ = false;
};

// The standard server, with Sharing. It is built at the first call, and lasts as long as the
// process.
const Registry& sharing_registry();

// False if it does no harm to run the command again on the next owner.
bool may_have_effect(const Command& command);

}  // namespace inlay::detail
