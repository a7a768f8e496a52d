#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/byte_buffer.hpp"
#include "protocol/reply_reader.hpp"

namespace inlay::test {

// The server has closed or reset the connection.
class ConnectionClosed : public std::runtime_error {
 public:
  ConnectionClosed() : std::runtime_error("the server closed the connection") {}
};

// A blocking client that shows replies as the bytes that arrived. It works against any Redis.
// Every wait is bounded, and throws std::system_error when it runs out. Used by one thread at a
// time.
class SocketClient {
 public:
  // `source` is the address of this machine that the server should see it come from.
  explicit SocketClient(std::uint16_t port, const std::string& address = "127.0.0.1",
                        const std::string& source = {});
  static SocketClient over_unix_socket(const std::string& path);
  SocketClient(SocketClient&& other) noexcept;
  SocketClient& operator=(SocketClient&&) = delete;
  ~SocketClient();

  // call({"GET", "key"}) == "$5\r\nvalue\r\n"
  std::string call(const std::vector<std::string>& args);
  // The command is split as redis-cli splits it, and the reply is given as `plain` gives it:
  // ask("LRANGE list 0 -1") == "[a, b]"
  std::string ask(std::string_view command);
  // Asks again and again, until the reply holds `text`.
  void ask_until(std::string_view command, std::string_view text);

  void send(const std::vector<std::string>& args);
  void send_bytes(std::string_view bytes) const;
  // One whole reply or push.
  std::string read();
  // All that arrives until the server closes the connection.
  std::string read_to_end();

  // Tells the server that nothing more will be sent.
  void finish_sending() const;
  int descriptor() const { return socket_; }

 private:
  SocketClient() = default;
  void open(int family);
  bool receive();

  int socket_ = -1;
  detail::ByteBuffer input_;
  detail::ReplyReader reader_;
};

// A command's bytes on the wire.
std::string encode_command(const std::vector<std::string>& args);

// A reply without its framing: a string, number, status or error as its text, a null as "nil", and
// any aggregate as "[a, b]".
std::string plain(std::string_view reply);

}  // namespace inlay::test
