// A host with an Asio of its own, configured so that its classes differ from the library's.

#define ASIO_DISABLE_EPOLL
#define ASIO_DISABLE_THREADS

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/read.hpp>
#include <asio/write.hpp>
#include <inlay/server.hpp>
#include <iostream>
#include <string>

int main() {
  const inlay::Server server;
  asio::io_context context;
  asio::ip::tcp::socket socket(context);
  socket.connect({asio::ip::address_v4::loopback(), server.port()});
  asio::write(socket, asio::buffer(std::string("BLPOP none 0.001\r\nPING\r\n")));

  const std::string expected = "*-1\r\n+PONG\r\n";
  std::string replies(expected.size(), '?');
  asio::async_read(socket, asio::buffer(replies), [](asio::error_code, std::size_t) {});
  context.run();
  std::cout << replies;
  return replies == expected ? 0 : 1;
}
