#pragma once

// Numbers that tell objects and threads apart, on any machine.

#include <cstdint>
#include <string>
#include <string_view>

namespace inlay::detail {

// From the system. Throws Error if it has none to give.
std::uint64_t random_bits();

// The calling thread's. No later thread, and no forked child, has the same.
enum class ThreadId : std::uint64_t {};
ThreadId this_thread_id();

// `token`, which starts with a Link's id, made to show that the calling thread took it.
std::string tag_with_this_thread(std::string token);
bool is_tagged_with_this_thread(std::string_view token);
// For a thread that leaves a token behind on a server: it may then wait for that lease to end.
void change_this_threads_tag() noexcept;

}  // namespace inlay::detail
