#include "client/remote/remote_transport.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <utility>

#include "client/error_reply.hpp"
#include "client/remote/session_tracker.hpp"
#include "client/remote/socket.hpp"
#include "client/reply_builder.hpp"
#include "protocol/reply_reader.hpp"
#include "protocol/resp_writer.hpp"

namespace inlay::detail {
namespace {

using std::chrono::milliseconds;

// Buffers that have grown past this are given back between calls.
constexpr std::size_t kKeptBufferSize = 1024 * 1024;

bool lacks_script(Args args, const Reply& reply) {
  return reply.is_error() && reply.string().starts_with("NOSCRIPT") && args.size() > 1 &&
         (is_keyword(args[0], "evalsha") || is_keyword(args[0], "evalsha_ro"));
}

class RemoteTransport final : public Transport {
 public:
  RemoteTransport(Address address, Login login, const ConnectOptions& options)
      : address_(std::move(address)), options_(options), session_(std::move(login)) {
    builder_.set_protocol(Protocol::resp3);
  }

  void connect() {
    const RealDeadline deadline = capped(real_time_in(options_.connect_timeout));
    try {
      socket_.connect(address_, deadline);
      const std::vector<OwnedArgs> handshake = session_.login().commands();
      for (const OwnedArgs& args : handshake) {
        append_request(output_, std::vector<std::string_view>(args.begin(), args.end()));
      }
      for (const OwnedArgs& args : handshake) {
        const Reply reply = await_reply(deadline);
        if (!reply.is_error()) continue;
        const std::string cause = args[0] + " got " + reply.string();
        if (is_temporary_error(reply.string())) throw SocketError(cause);
        throw LoginRefused(cannot_connect(cause));
      }
    } catch (const LoginRefused&) {
      drop();
      throw;
    } catch (const std::runtime_error& error) {
      drop();
      throw ConnectionError(cannot_connect(error.what()));
    } catch (...) {
      drop();
      throw;
    }
  }

  Reply call(Args args) override {
    // The new connection has no transaction to discard, and would say so.
    constexpr std::array<std::string_view, 1> kUnwatch = {"UNWATCH"};
    if (session_.has_lost_transaction() && is_keyword(args[0], "discard")) {
      return exchange_one(kUnwatch);
    }
    Reply reply = exchange_one(args);
    const std::string* source = lacks_script(args, reply) ? session_.script(args[1]) : nullptr;
    if (source == nullptr) return reply;
    exchange_one(std::array<std::string_view, 3>{"SCRIPT", "LOAD", *source});
    return exchange_one(args);
  }

  std::vector<Reply> pipeline(std::span<const Args> commands) override {
    std::vector<Reply> replies;
    if (commands.empty()) return replies;
    check_process();
    replies.reserve(commands.size());
    lost_state_ = false;
    drop_if_closed();
    session_.admit(commands);
    if (!socket_.is_open()) connect();
    try {
      for (const Args args : commands) append_request(output_, args);
      for (const Args args : commands) replies.push_back(await_reply_to(args));
    } catch (const std::runtime_error& error) {
      drop(commands.subspan(replies.size()));
      throw OutcomeUnknown("outcome unknown: no reply from " + address_.label() + " to " +
                           to_upper(commands[replies.size()][0]) + ": " + error.what());
    } catch (...) {
      drop(commands.subspan(replies.size()));
      throw;
    }
    // A server that answers before it has read the whole command is about to hang up.
    if (!output_.empty() || is_keyword(commands.back()[0], "quit")) drop();
    if (output_.capacity() > kKeptBufferSize) output_ = {};
    if (input_.capacity() > kKeptBufferSize && input_.empty()) input_ = {};
    return replies;
  }

  std::optional<Reply> receive(std::optional<milliseconds> timeout) override {
    check_process();
    if (pushes_.empty()) {
      if (session_.has_lost_messages()) {
        throw ConnectionError("the subscriptions were lost with the connection; subscribe again");
      }
      if (!socket_.is_open()) connect();
      await_push(timeout ? RealDeadline(real_time_in(*timeout)) : std::nullopt);
      if (pushes_.empty()) return std::nullopt;
    }
    Reply push = std::move(pushes_.front());
    pushes_.pop_front();
    return push;
  }

  bool reopen() override { return !lost_state_ && !session_.has_lost_transaction(); }

  std::unique_ptr<Transport> duplicate() override {
    return std::make_unique<RemoteTransport>(address_, session_.login(), options_);
  }

  void set_deadline(RealDeadline deadline) noexcept override { deadline_ = deadline; }
  void interrupt() noexcept override { socket_.interrupt(); }

  bool disconnect() override {
    drop();
    return reopen();
  }

  bool is_idle() const override {
    return socket_.is_open() && !session_.holds_state() && !session_.has_lost_transaction();
  }

  std::optional<std::string> identity() const override {
    std::string text = session_.login().db;
    for (const std::string& part : session_.login().credentials) {
      text.append(" ").append(std::to_string(part.size())).append(":").append(part);
    }
    return text;
  }

 private:
  std::string cannot_connect(const std::string& cause) const {
    return "cannot connect to " + address_.label() + ": " + cause;
  }

  void check_process() const {
    if (socket_.is_inherited()) throw UsageError("a forked child cannot use its parent's client");
  }

  RealDeadline capped(RealDeadline own) const {
    return !own || (deadline_ && *deadline_ < *own) ? deadline_ : own;
  }

  Reply exchange_one(Args args) { return std::move(pipeline({&args, 1}).front()); }

  // One whole reply or push, if it has arrived.
  std::optional<Reply> parse() {
    builder_.clear();
    const auto size = reader_.read(input_.view(), builder_);
    if (!size) return std::nullopt;
    input_.consume(*size);
    return std::move(builder_.replies().front());
  }

  Reply await_reply(RealDeadline deadline) {
    for (;;) {
      if (auto reply = parse()) return std::move(*reply);
      if (!socket_.transfer(output_, input_, deadline)) throw SocketError("timed out");
    }
  }

  Reply await_reply_to(Args args) {
    const auto blocking = blocking_time(args);
    const RealDeadline deadline = capped(
        blocking ? RealDeadline(real_time_in(options_.call_timeout) + *blocking) : std::nullopt);
    for (;;) {
      Reply reply = await_reply(deadline);
      if (session_.is_push(reply, args)) {
        pushes_.push_back(std::move(reply));
      } else if (session_.note_reply(args, reply)) {
        return reply;
      }
    }
  }

  void collect_pushes() {
    while (auto reply = parse()) {
      if (!session_.is_push(*reply, {})) {
        throw SocketError("the server sent " + reply->to_string() + " unasked");
      }
      pushes_.push_back(std::move(*reply));
    }
  }

  void await_push(RealDeadline deadline) {
    try {
      do {
        collect_pushes();
      } while (pushes_.empty() && socket_.transfer(output_, input_, deadline));
    } catch (const std::runtime_error& error) {
      drop();
      if (pushes_.empty()) throw_lost(error);
    }
  }

  // A connection that ended while idle is replaced before anything is risked on it.
  void drop_if_closed() {
    if (!socket_.is_open()) return;
    try {
      do {
        collect_pushes();
        // Under a flood of messages the end would never be reached.
      } while (pushes_.size() < kPushesBeforeCall && socket_.read(input_));
    } catch (const std::runtime_error& error) {
      drop();
      if (lost_state_) throw_lost(error);
    }
  }

  [[noreturn]] void throw_lost(const std::exception& cause) const {
    throw ConnectionError("lost the connection to " + address_.label() + ": " + cause.what());
  }

  void drop(std::span<const Args> unanswered = {}) {
    socket_.close();
    input_ = {};
    output_ = {};
    reader_ = {};
    lost_state_ = session_.note_loss(unanswered);
  }

  static constexpr std::size_t kPushesBeforeCall = 1024;

  Address address_;
  ConnectOptions options_;
  SessionTracker session_;
  Socket socket_;
  ByteBuffer input_;
  ByteBuffer output_;
  ReplyReader reader_;
  ReplyBuilder builder_;
  std::deque<Reply> pushes_;
  RealDeadline deadline_;
  // The latest call lost a connection that held more than the login.
  bool lost_state_ = false;
};

}  // namespace

std::unique_ptr<Transport> make_remote_transport(std::string_view url,
                                                 const ConnectOptions& options) {
  if (options.connect_timeout <= milliseconds(0))
    throw UsageError("connect_timeout must be positive");
  if (options.call_timeout <= milliseconds(0)) throw UsageError("call_timeout must be positive");
  const Address address = Address::parse(url);
  auto transport = std::make_unique<RemoteTransport>(address, Login::from(address), options);
  if (!options.lazy) transport->connect();
  return transport;
}

}  // namespace inlay::detail
