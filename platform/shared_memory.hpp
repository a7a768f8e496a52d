#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace inlay::detail {

// A file of 64-bit words that several processes have in memory at once. A process keeps seeing the
// words after the file has been removed and their writer has died. Any thread may use it.
class SharedMemory {
 public:
  // These give null if the system refuses.

  // Makes a file of zeros for this user alone, in place of any that has the name.
  static std::unique_ptr<SharedMemory> create(const std::string& path, std::size_t words);
  // Null too if the file has another size.
  static std::unique_ptr<SharedMemory> open(const std::string& path, std::size_t words);

  explicit SharedMemory(std::span<std::uint64_t> mapping) : words_(mapping) {}
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory();

  std::uint64_t load(std::size_t index) const {
    return std::atomic_ref(words_[index]).load(std::memory_order_acquire);
  }
  void store(std::size_t index, std::uint64_t value) {
    std::atomic_ref(words_[index]).store(value, std::memory_order_release);
  }

 private:
  std::span<std::uint64_t> words_;
};

}  // namespace inlay::detail
