#include "server/api/store/owner_record.hpp"

#include <unistd.h>

#include "storage/files/file_system.hpp"

namespace inlay::detail {
namespace {

std::string path_beside(const std::string& socket_path) {
  return join_path(parent_folder(socket_path), "inlay.shm");
}

}  // namespace

std::optional<OwnerRecord> OwnerRecord::create(const std::string& socket_path, OwnerId owner) {
  auto memory = SharedMemory::create(path_beside(socket_path), kWords);
  if (!memory) return std::nullopt;
  memory->store(kOwner, static_cast<std::uint64_t>(owner));
  memory->store(kPid, static_cast<std::uint64_t>(::getpid()));
  return OwnerRecord(std::move(memory));
}

std::optional<OwnerRecord> OwnerRecord::open(const std::string& socket_path) {
  auto memory = SharedMemory::open(path_beside(socket_path), kWords);
  if (!memory) return std::nullopt;
  return OwnerRecord(std::move(memory));
}

void OwnerRecord::remove(const std::string& socket_path) {
  ::unlink(path_beside(socket_path).c_str());
}

// The session is written first and read last, so a reader never takes the next one's number.
void OwnerRecord::assign(Slot slot) {
  memory_->store(session_word(slot), static_cast<std::uint64_t>(slot.session));
  set_last_effect(slot, 0);
}

std::optional<std::uint64_t> OwnerRecord::last_effect(Slot slot) const {
  const std::uint64_t request = memory_->load(session_word(slot) + 1);
  if (!std::cmp_equal(memory_->load(session_word(slot)), slot.session)) return std::nullopt;
  return request;
}

}  // namespace inlay::detail
