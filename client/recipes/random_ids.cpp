#include "client/recipes/random_ids.hpp"

#include <fmt/format.h>

#include <system_error>

#include "inlay/error.hpp"
#include "platform/process.hpp"

namespace inlay::detail {
namespace {

struct ThreadIdentity {
  int process = 0;
  std::uint64_t id = 0;
  std::uint64_t tag = 0;
};

// The system's thread ids are used again, and repeat between machines and containers. This has no
// destructor, so it serves until the thread's very end.
constinit thread_local ThreadIdentity identity;

const ThreadIdentity& this_thread() {
  if (const int process = process_id(); identity.process != process) {
    const std::uint64_t id = random_bits();
    identity = {.process = process, .id = id, .tag = id};
  }
  return identity;
}

std::string tag() { return fmt::format("{:016x}", this_thread().tag); }

}  // namespace

std::uint64_t random_bits() try {
  return system_entropy();
} catch (const std::system_error& error) {
  throw Error(error.what());
}

ThreadId this_thread_id() { return ThreadId{this_thread().id}; }

std::string tag_with_this_thread(std::string token) {
  const std::string start = tag();
  token.replace(0, start.size(), start);
  return token;
}

bool is_tagged_with_this_thread(std::string_view token) { return token.starts_with(tag()); }

void change_this_threads_tag() noexcept { ++identity.tag; }

}  // namespace inlay::detail
