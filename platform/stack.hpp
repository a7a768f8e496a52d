#pragma once

// The host chooses the stacks of the calling threads, and the default size of new ones. That may be
// as little as 128 KiB, musl's default. Any thread may use these.

#include <pthread.h>

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <system_error>

#include "platform/quiet_thread.hpp"

namespace inlay::detail {

// How many times larger frames are in this build than in a plain one, at most.
#if defined(__SANITIZE_ADDRESS__)
inline constexpr std::size_t kFrameScale = 3;
#elif defined(__has_feature)
inline constexpr std::size_t kFrameScale = __has_feature(address_sanitizer) ? 3 : 1;
#else
inline constexpr std::size_t kFrameScale = 1;
#endif

// It falls as calls nest.
inline std::uintptr_t stack_position() {
  return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
}

struct StackBounds {
  std::uintptr_t low = 0;
  std::size_t size = 0;
};

// Empty if the system cannot tell. Slow on the main thread, where glibc reads a file.
StackBounds query_stack_bounds();

// The bytes left below the caller. A stack that is not the thread's own, such as a fiber's, is
// taken to be a small one that is partly used.
inline std::size_t free_stack() {
  constexpr std::size_t kAssumed = kFrameScale * 96 * 1024;
  thread_local StackBounds bounds;
  if (bounds.size == 0) bounds = query_stack_bounds();
  const std::size_t left = stack_position() - bounds.low;
  return left < bounds.size ? left : kAssumed;
}

// Runs `work` with at least `size` bytes of stack: here if there is room, or else on a thread that
// this waits for. Passes on what it throws, and throws std::system_error if no thread can start.
inline void run_with_stack(std::size_t size, const std::function<void()>& work) {
  if (free_stack() >= size) return work();

  struct Job {
    const std::function<void()>& work;
    std::exception_ptr failure;
  } job{.work = work};
  const auto run = [](void* data) -> void* {
    Job& own = *static_cast<Job*>(data);
    try {
      own.work();
    } catch (...) {
      own.failure = std::current_exception();
    }
    return nullptr;
  };
  // glibc takes a thread's thread-local variables, the host's among them, out of its stack.
  constexpr std::size_t kThreadLocals = std::size_t{1} << 20;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, size + kThreadLocals);
  pthread_t thread{};
  const SignalsBlocked blocked;
  const int error = pthread_create(&thread, &attributes, run, &job);
  pthread_attr_destroy(&attributes);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start a thread");
  pthread_join(thread, nullptr);
  if (job.failure) std::rethrow_exception(job.failure);
}

}  // namespace inlay::detail
