#include "tests/support/socket_client.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <memory>
#include <system_error>
#include <utility>

#include "protocol/resp_writer.hpp"
#include "protocol/split_args.hpp"

namespace inlay::test {
namespace {

constexpr std::chrono::seconds kPatience(30);

[[noreturn]] void fail(const char* action) {
  throw std::system_error(errno == EAGAIN ? ETIMEDOUT : errno, std::generic_category(), action);
}

class PlainWriter final : public detail::ReplyWriter {
 public:
  std::string text;

  void status(std::string_view value) override { element(value); }
  void error(std::string_view value) override { element(value); }
  void integer(std::int64_t value) override { element(std::to_string(value)); }
  void bulk(std::string_view value) override { element(value); }
  void null() override { element("nil"); }
  void null_array() override { null(); }
  void mark(Level) noexcept override {}
  void rewind(Level) noexcept override {}

 private:
  // The writer stays in RESP2, so RESP3's types arrive lowered.
  void resp3_boolean(bool) override {}
  void resp3_double(std::string_view) override {}
  void resp3_big_number(std::string_view) override {}
  void resp3_verbatim(std::string_view, std::string_view) override {}

  void aggregate(detail::Aggregate, std::size_t size) override {
    if (size == 0) return element("[]");
    text += '[';
    open_.push_back(size);
  }

  void element(std::string_view value) {
    text += value;
    for (; !open_.empty() && --open_.back() == 0; open_.pop_back()) text += ']';
    if (!open_.empty()) text += ", ";
  }

  std::vector<std::size_t> open_;
};

std::unique_ptr<addrinfo, void (*)(addrinfo*)> parse_address(const std::string& address,
                                                             std::uint16_t port) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(address.c_str(), std::to_string(port).c_str(), &hints, &found) != 0) {
    throw std::invalid_argument("not an address: " + address);
  }
  return {found, freeaddrinfo};
}

}  // namespace

SocketClient::SocketClient(std::uint16_t port, const std::string& address,
                           const std::string& source)
    : SocketClient() {
  const auto peer = parse_address(address, port);
  open(peer->ai_family);
  if (!source.empty()) {
    const auto own = parse_address(source, 0);
    if (bind(socket_, own->ai_addr, own->ai_addrlen) != 0) fail("bind");
  }
  if (connect(socket_, peer->ai_addr, peer->ai_addrlen) != 0) fail("connect");
  const int on = 1;
  setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

SocketClient SocketClient::over_unix_socket(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  SocketClient client;
  client.open(AF_UNIX);
  if (connect(client.socket_, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    fail("connect");
  }
  return client;
}

SocketClient::SocketClient(SocketClient&& other) noexcept
    : socket_(std::exchange(other.socket_, -1)),
      input_(std::move(other.input_)),
      reader_(std::move(other.reader_)) {}

SocketClient::~SocketClient() {
  if (socket_ >= 0) close(socket_);
}

void SocketClient::open(int family) {
  socket_ = socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (socket_ < 0) fail("socket");
  const timeval patience{.tv_sec = kPatience.count()};
  setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  setsockopt(socket_, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
}

std::string SocketClient::call(const std::vector<std::string>& args) {
  send(args);
  return read();
}

std::string SocketClient::ask(std::string_view command) {
  return plain(call(detail::split_args(command).value()));
}

void SocketClient::ask_until(std::string_view command, std::string_view text) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  for (std::string reply; (reply = ask(command)).find(text) == std::string::npos;) {
    if (std::chrono::steady_clock::now() < deadline) continue;
    throw std::runtime_error("never saw '" + std::string(text) + "' in: " + reply);
  }
}

void SocketClient::send(const std::vector<std::string>& args) { send_bytes(encode_command(args)); }

void SocketClient::send_bytes(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && (errno == EPIPE || errno == ECONNRESET)) throw ConnectionClosed();
    if (sent < 0) fail("send");
    bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
}

bool SocketClient::receive() {
  char* room = input_.prepare(4096);
  const ssize_t size = recv(socket_, room, input_.room(), 0);
  if (size < 0 && errno != ECONNRESET) fail("recv");
  if (size > 0) input_.commit(static_cast<std::size_t>(size));
  return size > 0;
}

std::string SocketClient::read() {
  detail::RespWriter ignored;
  for (;;) {
    if (const auto size = reader_.read(input_.view(), ignored)) {
      std::string reply(input_.view().substr(0, *size));
      input_.consume(*size);
      return reply;
    }
    if (!receive()) throw ConnectionClosed();
  }
}

std::string SocketClient::read_to_end() {
  while (receive()) {
  }
  return std::string(std::exchange(input_, {}).view());
}

void SocketClient::finish_sending() const { shutdown(socket_, SHUT_WR); }

std::string encode_command(const std::vector<std::string>& args) {
  detail::ByteBuffer bytes;
  detail::append_request(bytes, std::vector<std::string_view>(args.begin(), args.end()));
  return std::string(bytes.view());
}

std::string plain(std::string_view reply) {
  PlainWriter writer;
  if (detail::ReplyReader().read(reply, writer) != reply.size()) {
    throw std::invalid_argument("not one whole reply: " + detail::quote_arg(reply));
  }
  return std::move(writer.text);
}

}  // namespace inlay::test
