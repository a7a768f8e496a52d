#pragma once

// What the library does when its host forks or exits. Any thread may use these types. A forked
// child must not destroy the objects that it has inherited.

#include <cstdint>
#include <functional>
#include <string>

namespace inlay::detail {

// Owns a file descriptor that a forked child does not get. A lock or a connection therefore ends
// with this process, even if the process is killed and its children live on.
class UninheritedDescriptor {
 public:
  // Calls `open`, which gives a descriptor or -1, while no thread can fork. It keeps `errno`.
  explicit UninheritedDescriptor(const std::function<int()>& open);
  UninheritedDescriptor(const UninheritedDescriptor&) = delete;
  UninheritedDescriptor& operator=(const UninheritedDescriptor&) = delete;
  ~UninheritedDescriptor();

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }

 private:
  int number_ = -1;
};

// While it exists, a forked child closes the sockets that listen on a server's addresses and those
// that were accepted there. The child finds them by address, and so also finds one that was
// accepted at the moment of the fork.
class UninheritedSockets {
 public:
  explicit UninheritedSockets(std::string unix_path);
  UninheritedSockets(const UninheritedSockets&) = delete;
  UninheritedSockets& operator=(const UninheritedSockets&) = delete;
  ~UninheritedSockets();

  // Zero stands for none.
  void set_tcp_port(std::uint16_t port);
  bool includes(int descriptor) const noexcept;

 private:
  std::string unix_path_;
  std::uint16_t tcp_port_ = 0;
};

// Calls a function if the process exits normally while this exists. A forked child does not call
// its parent's.
class ExitHook {
 public:
  // `on_exit` must not throw.
  explicit ExitHook(std::function<void()> on_exit);
  ExitHook(const ExitHook&) = delete;
  ExitHook& operator=(const ExitHook&) = delete;
  // Waits for the function, if it is running.
  ~ExitHook();

 private:
  std::function<void()> on_exit_;
};

}  // namespace inlay::detail
