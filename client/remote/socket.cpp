#include "client/remote/socket.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <asio/generic/stream_protocol.hpp>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/local/stream_protocol.hpp>
#include <atomic>
#include <cerrno>
#include <string>
#include <system_error>
#include <vector>

#include "platform/home_process.hpp"

namespace inlay::detail {
namespace {

using Generic = asio::generic::stream_protocol;
using Executor = asio::io_context::executor_type;
using Stream = asio::basic_stream_socket<Generic, Executor>;

constexpr std::size_t kReadSize = 16 * 1024;
// A peer that vanishes during an endless wait is noticed after about a minute.
constexpr int kKeepAliveSeconds = 15;
constexpr int kKeepAliveProbes = 3;

void check(const std::error_code& error) {
  if (error == asio::error::eof) throw SocketError("the server closed the connection");
  if (error) throw SocketError(error.message());
}

void tune_tcp(int descriptor) {
  const auto set = [&](int level, int option, int value) {
    setsockopt(descriptor, level, option, &value, sizeof value);
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, kKeepAliveSeconds);
  set(IPPROTO_TCP, TCP_KEEPINTVL, kKeepAliveSeconds);
  set(IPPROTO_TCP, TCP_KEEPCNT, kKeepAliveProbes);
}

}  // namespace

struct Socket::State {
  // Asio looks a name up on a thread of its own unless it is asked to block, as here.
  std::vector<Generic::endpoint> resolve(const Address& address) {
    if (address.is_unix_socket()) return {asio::local::stream_protocol::endpoint(address.path)};
    std::error_code error;
    asio::ip::basic_resolver<asio::ip::tcp, Executor> resolver(context.get_executor());
    const auto found = resolver.resolve(address.host, std::to_string(address.port),
                                        asio::ip::resolver_base::numeric_service, error);
    check(error);
    std::vector<Generic::endpoint> endpoints;
    for (const auto& entry : found) endpoints.emplace_back(entry.endpoint());
    return endpoints;
  }

  // Asio's own `open` would leave the descriptor to the host's children.
  void open(const Generic& protocol) {
    const int descriptor = ::socket(protocol.family(), SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0) check({errno, std::generic_category()});
    std::error_code error;
    if (stream.assign(protocol, descriptor, error)) ::close(descriptor);
    check(error);
    check(stream.non_blocking(true, error));
    if (protocol.family() != AF_UNIX) tune_tcp(descriptor);
  }

  void connect(const Generic::endpoint& endpoint, RealDeadline deadline) {
    open(endpoint.protocol());
    stream.async_connect(endpoint, [this](const std::error_code& error) { connected = error; });
    if (!run_one(deadline)) throw SocketError("timed out");
    check(connected);
  }

  // Starts a wait unless the same one is still under way.
  void watch(Stream::wait_type event, bool& watching) {
    if (watching) return;
    stream.async_wait(event, [&watching](const std::error_code&) { watching = false; });
    watching = true;
  }

  // `interrupt` sets its flag before it stops the context, so a stop that is undone here is seen.
  bool run_one(RealDeadline deadline) {
    context.restart();
    const bool ran =
        !interrupted && (deadline ? context.run_one_until(*deadline) : context.run_one()) != 0;
    if (interrupted) throw SocketError("interrupted");
    return ran;
  }

  HomeProcess home;
  asio::io_context context{1};
  Stream stream{context.get_executor()};
  std::error_code connected;
  bool awaiting_input = false;
  bool awaiting_room = false;
  std::atomic<bool> interrupted = false;
};

Socket::Socket() try : state_(std::make_unique<State>()) {
} catch (const std::system_error& error) {
  throw ConnectionError(std::string("cannot make a socket: ") + error.what());
}

Socket::~Socket() {
  if (is_inherited()) {
    // A shutdown, or any of Asio's clean-up, would act on the socket and the epoll set of the
    // parent.
    State* const leaked = state_.release();
    if (leaked->stream.is_open()) ::close(leaked->stream.native_handle());
  } else {
    close();
  }
}

bool Socket::is_inherited() const { return state_->home.is_forked(); }

void Socket::connect(const Address& address, RealDeadline deadline) {
  const std::vector<Generic::endpoint> endpoints = state_->resolve(address);
  for (std::size_t left = endpoints.size(); left > 0; --left) {
    // An address that swallows packets gets only its share of the time.
    const auto now = std::chrono::steady_clock::now();
    const RealDeadline share =
        deadline ? RealDeadline(now + (*deadline - now) / static_cast<std::int64_t>(left))
                 : deadline;
    try {
      return state_->connect(endpoints[endpoints.size() - left], share);
    } catch (const SocketError&) {
      close();
      if (left == 1) throw;
    }
  }
  throw SocketError("the host has no address");
}

bool Socket::is_open() const { return state_->stream.is_open(); }

void Socket::close() noexcept {
  std::error_code ignored;
  ignored = state_->stream.shutdown(Stream::shutdown_both, ignored);
  ignored = state_->stream.close(ignored);
  // Runs the handlers of the cancelled waits, so that none is taken for the next connection's.
  state_->context.restart();
  state_->context.poll();
}

bool Socket::read(ByteBuffer& input) {
  std::error_code error;
  char* const room = input.prepare(kReadSize);
  const std::size_t size = state_->stream.read_some(asio::buffer(room, input.room()), error);
  if (error == asio::error::would_block) return false;
  check(error);
  input.commit(size);
  return true;
}

bool Socket::transfer(ByteBuffer& output, ByteBuffer& input, RealDeadline deadline) {
  for (;;) {
    std::error_code error;
    while (!output.empty() && !error) {
      output.consume(state_->stream.write_some(asio::buffer(output.view()), error));
    }
    // A server that hangs up may first have said why.
    if (read(input)) return true;
    if (error != asio::error::would_block) check(error);
    state_->watch(Stream::wait_read, state_->awaiting_input);
    if (!output.empty()) state_->watch(Stream::wait_write, state_->awaiting_room);
    if (!state_->run_one(deadline)) return read(input);
  }
}

void Socket::interrupt() noexcept {
  state_->interrupted = true;
  state_->context.stop();
}

}  // namespace inlay::detail
