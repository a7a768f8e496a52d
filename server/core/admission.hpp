#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/core/journal.hpp"

namespace inlay::detail {

class Call;

// The states of a whole server that limit which commands run, and whether the server may change
// data by itself. Features set them. Used under the command lock.
struct Admission {
  bool is_busy() const { return !busy_error.empty(); }
  bool admits_everything() const { return !is_busy() && !journals.refuses_writes(); }
  bool expires_unprompted() const { return active_expiry && !keeps_due_keys(); }
  // Whether keys that are past their deadline are only hidden from readers.
  bool keeps_due_keys() const { return paused || is_replica; }
  // The error for a command that the server cannot take now.
  std::optional<std::string> refusal(const Call& call) const;
  // Whether that is because the server is read-only.
  bool refuses_write(const Call& call) const;

  // A journal that is failing makes the server read-only.
  const Journals& journals;
  // Set while a long command lets others in, to be told this. Its changes are half made, so nothing
  // expires, no waiter is served and no unit of the journals ends.
  std::string_view busy_error;
  // Commands are held back, and nothing expires or is evicted.
  bool paused = false;
  // Stored commands are being replayed, and nothing expires or is evicted.
  bool loading = false;
  // Off: a key that is due stays until a command looks it up.
  bool active_expiry = true;
  // Another server decides what expires and what is evicted.
  bool is_replica = false;
};

}  // namespace inlay::detail
