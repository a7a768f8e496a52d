#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "platform/shared_memory.hpp"

namespace inlay::detail {

// What the processes of a folder must agree on: INLAY.JOIN, and the layout of the record below.
// Releases that have the same number can share a folder.
inline constexpr std::int64_t kSharingProtocol = 1;

// Tells one run of an owner from every other.
enum class OwnerId : std::int64_t {};

// What an owner tells the joined processes through `inlay.shm`, a file beside its socket that they
// all have in memory. They can still read it when the owner is dead. Each joined connection has a
// slot there, with the number of its latest request that may have had an effect. The owner writes
// that number before it runs the request, so any later request can safely be sent again.
//
// Each owner makes a new file, and is its only writer.
class OwnerRecord {
 public:
  enum class Phase : std::uint8_t { loading, serving, closing };

  // A connection's place in the record.
  struct Slot {
    std::size_t index = 0;
    std::int64_t session = 0;
  };
  static constexpr std::size_t kSlots = 16384;

  // These give nothing if the file cannot be had, as on a full disk.
  static std::optional<OwnerRecord> create(const std::string& socket_path, OwnerId owner);
  static std::optional<OwnerRecord> open(const std::string& socket_path);
  static void remove(const std::string& socket_path);

  OwnerId owner() const { return static_cast<OwnerId>(memory_->load(kOwner)); }
  pid_t pid() const { return static_cast<pid_t>(memory_->load(kPid)); }
  Phase phase() const { return static_cast<Phase>(memory_->load(kPhase)); }
  void set_phase(Phase phase) { memory_->store(kPhase, static_cast<std::uint64_t>(phase)); }

  void assign(Slot slot);
  // A connection's requests are counted from 1, and the first is the one after INLAY.JOIN.
  void set_last_effect(Slot slot, std::uint64_t request) {
    memory_->store(session_word(slot) + 1, request);
  }
  // Nothing if the slot has since gone to another connection.
  std::optional<std::uint64_t> last_effect(Slot slot) const;

 private:
  enum Word : std::uint8_t { kOwner, kPid, kPhase, kFirstSlot = 8 };
  static constexpr std::size_t kWords = kFirstSlot + 2 * kSlots;

  explicit OwnerRecord(std::unique_ptr<SharedMemory> memory) : memory_(std::move(memory)) {}
  static std::size_t session_word(Slot slot) { return kFirstSlot + 2 * slot.index; }

  std::unique_ptr<SharedMemory> memory_;
};

}  // namespace inlay::detail
