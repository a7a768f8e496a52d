#include <inlay/server.hpp>
#include <iostream>

int main() {
  const inlay::Server server;  // On 127.0.0.1 and a free port, with no files.
  std::cout << "Any Redis client can connect to port " << server.port() << '\n';

  inlay::Client client = server.connect();  // In-process: no socket.
  client.call("SET", "greeting", "hello, world", "EX", 60);
  std::cout << client.call("GET", "greeting").string() << '\n';
}
