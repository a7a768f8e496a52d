#include "platform/process_hooks.hpp"

#include <netinet/in.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <new>
#include <utility>
#include <vector>

#include "platform/home_process.hpp"
#include "platform/system_calls.hpp"

namespace inlay::detail {
namespace {

struct Hooks {
  // Guards the lists, and is held during a fork.
  std::mutex mutex;
  std::vector<int> descriptors;
  std::vector<const UninheritedSockets*> sockets;
  std::vector<const std::function<void()>*> on_exit;
  bool has_exit_handler = false;
  // Held while the functions of `on_exit` run. It is locked before `mutex`.
  std::mutex exit_mutex;
};

// Never destroyed, since a store with static storage may outlive it.
Hooks& hooks() {
  static auto* const instance = new Hooks;
  return *instance;
}

void drop_what_is_the_parents() {
  Hooks& all = hooks();
  for (const int number : all.descriptors) ::close(number);
  if (!all.sockets.empty()) {
    for_each_descriptor([](int number) {
      const auto includes = [&](const auto* sockets) { return sockets->includes(number); };
      if (std::ranges::any_of(hooks().sockets, includes)) ::close(number);
    });
  }
  all.descriptors.clear();
  all.sockets.clear();
  all.on_exit.clear();
  // A thread that the child lacks may have held it.
  std::construct_at(&all.exit_mutex);
  all.mutex.unlock();
}

void run_exit_hooks() {
  Hooks& all = hooks();
  const std::lock_guard running(all.exit_mutex);
  for (;;) {
    std::unique_lock lock(all.mutex);
    if (all.on_exit.empty()) return;
    const std::function<void()>* hook = all.on_exit.back();
    all.on_exit.pop_back();
    lock.unlock();
    (*hook)();
  }
}

std::unique_lock<std::mutex> lock_hooks() {
  HomeProcess::watch_forks();
  return std::unique_lock(hooks().mutex);
}

}  // namespace

void HomeProcess::watch_forks() {
  [[maybe_unused]] static const bool is_watching = [] {
    hooks();
    const auto in_child = [] {
      ++forks_;
      drop_what_is_the_parents();
    };
    if (pthread_atfork([] { hooks().mutex.lock(); }, [] { hooks().mutex.unlock(); }, in_child) !=
        0) {
      throw std::bad_alloc();
    }
    return true;
  }();
}

UninheritedDescriptor::UninheritedDescriptor(const std::function<int()>& open) {
  const auto lock = lock_hooks();
  int& entry = hooks().descriptors.emplace_back();
  entry = number_ = open();
  if (number_ < 0) hooks().descriptors.pop_back();
}

UninheritedDescriptor::~UninheritedDescriptor() {
  if (number_ < 0) return;
  const std::lock_guard lock(hooks().mutex);
  if (std::erase(hooks().descriptors, number_) > 0) ::close(number_);
}

UninheritedSockets::UninheritedSockets(std::string unix_path) : unix_path_(std::move(unix_path)) {
  const auto lock = lock_hooks();
  hooks().sockets.push_back(this);
}

UninheritedSockets::~UninheritedSockets() {
  const std::lock_guard lock(hooks().mutex);
  std::erase(hooks().sockets, this);
}

void UninheritedSockets::set_tcp_port(std::uint16_t port) {
  const std::lock_guard lock(hooks().mutex);
  tcp_port_ = port;
}

bool UninheritedSockets::includes(int descriptor) const noexcept {
  union {
    sockaddr_storage storage{};
    sockaddr any;
    sockaddr_in v4;
    sockaddr_in6 v6;
    sockaddr_un path;
  } address;
  socklen_t size = sizeof address;
  if (::getsockname(descriptor, &address.any, &size) != 0) return false;
  if (address.any.sa_family == AF_UNIX) return unix_path_ == address.path.sun_path;

  int type = 0;
  size = sizeof type;
  if (tcp_port_ == 0 || ::getsockopt(descriptor, SOL_SOCKET, SO_TYPE, &type, &size) != 0 ||
      type != SOCK_STREAM) {
    return false;
  }
  return (address.any.sa_family == AF_INET && ntohs(address.v4.sin_port) == tcp_port_) ||
         (address.any.sa_family == AF_INET6 && ntohs(address.v6.sin6_port) == tcp_port_);
}

ExitHook::ExitHook(std::function<void()> on_exit) : on_exit_(std::move(on_exit)) {
  const auto lock = lock_hooks();
  if (!hooks().has_exit_handler && std::atexit(run_exit_hooks) != 0) throw std::bad_alloc();
  hooks().has_exit_handler = true;
  hooks().on_exit.push_back(&on_exit_);
}

ExitHook::~ExitHook() {
  const std::lock_guard running(hooks().exit_mutex);
  const std::lock_guard lock(hooks().mutex);
  std::erase(hooks().on_exit, &on_exit_);
}

}  // namespace inlay::detail
