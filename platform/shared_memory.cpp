#include "platform/shared_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "platform/descriptor.hpp"
#include "platform/system_calls.hpp"

namespace inlay::detail {
namespace {

off_t bytes_in(std::size_t words) { return static_cast<off_t>(words * sizeof(std::uint64_t)); }

std::unique_ptr<SharedMemory> map(const Descriptor& file, std::size_t words) {
  void* start = ::mmap(nullptr, words * sizeof(std::uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED,
                       file.get(), 0);
  if (start == MAP_FAILED) return nullptr;
  return std::make_unique<SharedMemory>(std::span(static_cast<std::uint64_t*>(start), words));
}

}  // namespace

std::unique_ptr<SharedMemory> SharedMemory::create(const std::string& path, std::size_t words) {
  ::unlink(path.c_str());
  const Descriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) return nullptr;
  // A store into a page that has no room on the disk would raise SIGBUS.
  if (reserve_file_space(file.get(), bytes_in(words)) == 0) return map(file, words);
  ::unlink(path.c_str());
  return nullptr;
}

std::unique_ptr<SharedMemory> SharedMemory::open(const std::string& path, std::size_t words) {
  const Descriptor file(::open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW));
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0 || status.st_size != bytes_in(words))
    return nullptr;
  return map(file, words);
}

SharedMemory::~SharedMemory() { ::munmap(words_.data(), words_.size_bytes()); }

}  // namespace inlay::detail
