// A server that answers every request with +OK and does nothing else. It shows what the kernel
// alone costs for each request. Usage: inlay-bare-server --port PORT, and further flags are
// ignored.

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <span>
#include <string>
#include <system_error>

namespace {

int checked(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

void watch(int poller, int socket) {
  epoll_event event{.events = EPOLLIN, .data = {.fd = socket}};
  checked(epoll_ctl(poller, EPOLL_CTL_ADD, socket, &event));
}

int listen_on(std::uint16_t port) {
  const int listener = checked(socket(AF_INET, SOCK_STREAM, 0));
  const int on = 1;
  setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  const sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  checked(bind(listener, reinterpret_cast<const sockaddr*>(&address), sizeof address));
  checked(listen(listener, SOMAXCONN));
  return listener;
}

// Each '*' is taken for the start of a request, so no argument may hold one.
void answer(int client) {
  static std::array<char, 16384> input;
  static std::string output;
  const ssize_t size = recv(client, input.data(), input.size(), 0);
  if (size <= 0) {
    close(client);
    return;
  }
  output.clear();
  for (auto n = std::count(input.begin(), input.begin() + size, '*'); n > 0; --n)
    output += "+OK\r\n";
  send(client, output.data(), output.size(), MSG_NOSIGNAL);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) {
    std::fputs("usage: inlay-bare-server --port PORT\n", stderr);
    return 2;
  }
  const int listener = listen_on(static_cast<std::uint16_t>(std::stoi(argv[2])));
  const int poller = checked(epoll_create1(0));
  watch(poller, listener);
  for (std::array<epoll_event, 128> events{};;) {
    const int count = std::max(0, epoll_wait(poller, events.data(), events.size(), -1));
    for (const epoll_event& event : std::span(events).first(count)) {
      const int ready = event.data.fd;
      ready == listener ? watch(poller, checked(accept(listener, nullptr, nullptr)))
                        : answer(ready);
    }
  }
}
