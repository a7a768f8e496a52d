#include "client/remote/remote_transport.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <mutex>
#include <utility>

#include "client/error_reply.hpp"
#include "client/remote/sentinels.hpp"
#include "client/remote/socket.hpp"
#include "client/reply_builder.hpp"
#include "protocol/reply_reader.hpp"
#include "protocol/resp_writer.hpp"

namespace inlay::detail {
namespace {

using std::chrono::milliseconds;

// Buffers that have grown past this are given back between calls.
constexpr std::size_t kKeptBufferSize = 1024 * 1024;

constexpr milliseconds kFailoverPause(50);

class RemoteTransport final : public ServerTransport {
 public:
  RemoteTransport(Address address, Login login, const ConnectOptions& options,
                  std::shared_ptr<Sentinels> sentinels = {})
      : address_(std::move(address)),
        options_(options),
        sentinels_(std::move(sentinels)),
        session_(std::move(login)) {
    builder_.set_protocol(Protocol::resp3);
  }

  void connect() override {
    if (!sentinels_) return connect_once(deadline_);
    // During a failover, the sentinels name a server that is down or is not yet the primary.
    const RealDeadline end = capped(real_time_in(options_.call_timeout));
    for (;;) {
      address_.server = sentinels_->find_primary(capped(real_time_in(options_.connect_timeout)));
      try {
        return connect_once(end);
      } catch (const LoginRefused&) {
        throw;
      } catch (const ConnectionError&) {
        if (!socket_.sleep_until(earliest(end, real_time_in(kFailoverPause))) || has_passed(end))
          throw;
      }
    }
  }

  const SessionTracker& session() const override { return session_; }
  std::deque<Reply> take_messages() override { return std::exchange(pushes_, {}); }

  Reply call(Args args) override {
    // The new connection has no transaction to discard, and would say so.
    constexpr std::array<std::string_view, 1> kUnwatch = {"UNWATCH"};
    if (session_.has_lost_transaction() && is_keyword(args[0], "discard")) {
      return exchange_one(kUnwatch);
    }
    const bool may_follow = sentinels_ && !session_.holds_state();
    Reply reply = exchange_one(args);
    if (may_follow && is_replica_error(reply)) reply = exchange_one(args);
    const std::string* source = lacks_script(args, reply) ? session_.script(args[1]) : nullptr;
    if (source == nullptr) return reply;
    exchange_one(std::array<std::string_view, 3>{"SCRIPT", "LOAD", *source});
    return exchange_one(args);
  }

  std::vector<Reply> pipeline(std::span<const Args> commands) override {
    std::vector<Reply> replies;
    if (commands.empty()) return replies;
    replies.reserve(commands.size());
    prepare_for(commands);
    try {
      for (const Args args : commands) append_request(output_, args);
      for (const Args args : commands) replies.push_back(await_reply_to(args));
    } catch (...) {
      give_up(commands.subspan(replies.size()));
    }
    finish(commands.back(), replies);
    return replies;
  }

  std::optional<Reply> try_call(Args args, bool cancel) override {
    if (!is_stepping_) {
      // A command that is queued does not wait.
      if (session_.is_in_transaction()) return call(args);
      prepare_for({&args, 1});
      if (!client_id_ && !can_abandon(args)) client_id_ = ask_client_id();
    }
    check_process();
    std::optional<Reply> reply;
    try {
      if (!std::exchange(is_stepping_, true)) {
        append_request(output_, args);
        reply_due_ = deadline_for(args);
      }
      reply = reply_to(args, kAtOnce);
      if (!reply && !cancel) {
        if (has_passed(reply_due_)) throw SocketError("timed out");
        return reply;
      }
      if (!reply && !can_abandon(args)) reply = unblock(args);
    } catch (...) {
      give_up({&args, 1});
    }
    reply ? finish(args, {&*reply, 1}) : drop();
    if (cancel && (!reply || (reply->is_error() && reply->string().starts_with("UNBLOCKED ")))) {
      throw Cancelled();
    }
    return reply;
  }

  PollTarget watch(const Wake& wake) override {
    const auto now = std::chrono::steady_clock::now();
    const std::lock_guard lock(wake_mutex_);
    if (is_interrupted_ || !socket_.is_open()) return {.deadline = now};
    wake_ = wake;
    if (!is_stepping_) return {.descriptor = socket_.descriptor()};
    return {socket_.descriptor(), output_.empty() ? reply_due_ : now + milliseconds(1)};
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
    return std::make_unique<RemoteTransport>(address_, session_.login(), options_, sentinels_);
  }

  void set_deadline(RealDeadline deadline) noexcept override { deadline_ = deadline; }
  void interrupt() noexcept override {
    if (socket_.is_inherited()) return;
    socket_.interrupt();
    const std::lock_guard lock(wake_mutex_);
    is_interrupted_ = true;
    if (wake_) std::exchange(wake_, {})();
  }

  bool disconnect() override {
    drop();
    return reopen();
  }

  bool is_idle() const override {
    return socket_.is_open() && !session_.holds_state() && !session_.has_lost_transaction();
  }

  std::optional<std::string> identity() const override { return session_.login().identity(); }

 private:
  void connect_once(RealDeadline limit) {
    const RealDeadline deadline = earliest(limit, real_time_in(options_.connect_timeout));
    try {
      socket_.connect(address_, deadline);
      log_in(deadline);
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

  void log_in(RealDeadline deadline) {
    std::vector<OwnedArgs> handshake = session_.login().commands();
    const std::size_t required = handshake.size();
    // With TLS 1.3, a server refuses a client's certificate only in its first answer.
    if (sentinels_ || (address_.tls && required == 0)) handshake.push_back({"HELLO"});
    for (const OwnedArgs& args : handshake) {
      append_request(output_, std::vector<std::string_view>(args.begin(), args.end()));
    }
    for (std::size_t i = 0; i < handshake.size(); ++i) {
      const Reply reply = await_reply(deadline);
      if (i == required) {
        if (sentinels_ && !reply.is_error() && is_replica(reply))
          throw SocketError("it is a replica");
      } else if (reply.is_error()) {
        const std::string cause = handshake[i][0] + " got " + reply.string();
        if (is_temporary_error(reply.string())) throw SocketError(cause);
        throw LoginRefused(cannot_connect(cause));
      }
    }
  }

  std::string cannot_connect(const std::string& cause) const {
    return "cannot connect to " + address_.label() + ": " + cause;
  }

  void check_process() const {
    if (socket_.is_inherited()) throw UsageError("a forked child cannot use its parent's client");
  }

  RealDeadline capped(RealDeadline own) const { return earliest(own, deadline_); }

  void prepare_for(std::span<const Args> commands) {
    check_process();
    lost_state_ = false;
    drop_if_closed();
    if (sentinels_ && socket_.is_open() && sentinels_->has_moved_from(address_.server, deadline_)) {
      drop();
      if (lost_state_) throw_lost(Error("it is no longer the primary"));
    }
    session_.admit(commands);
    if (!socket_.is_open()) connect();
  }

  // Called while the error that ends an exchange is being handled.
  [[noreturn]] void give_up(std::span<const Args> unanswered) {
    drop(unanswered);
    try {
      throw;
    } catch (const std::runtime_error& error) {
      throw OutcomeUnknown("outcome unknown: no reply from " + address_.label() + " to " +
                           to_upper(unanswered[0][0]) + ": " + error.what());
    }
  }

  void finish(Args last, std::span<const Reply> replies) {
    is_stepping_ = false;
    if (sentinels_ && !session_.holds_state() && std::ranges::any_of(replies, is_replica_error))
      drop();
    // A server that answers before it has read the whole command is about to hang up.
    if (!output_.empty() || is_keyword(last[0], "quit")) drop();
    if (output_.capacity() > kKeptBufferSize) output_ = {};
    if (input_.capacity() > kKeptBufferSize && input_.empty()) input_ = {};
  }

  // Whether closing the connection cancels the command, with nothing lost.
  bool can_abandon(Args args) const {
    return is_keyword(args[0], "xread") && !session_.holds_state();
  }

  // Zero if the server does not tell.
  std::int64_t ask_client_id() try {
    const Reply id = exchange_one(std::array<std::string_view, 2>{"CLIENT", "ID"});
    return id.type() == Reply::Type::integer ? id.integer() : 0;
  } catch (const OutcomeUnknown& error) {
    throw_lost(error);
  }

  // Ends the blocked command from a second connection, and gives its reply. Closing the first would
  // lose an element that the server has just popped.
  Reply unblock(Args args) {
    RemoteTransport helper(address_, session_.login(), options_);
    const std::string id = std::to_string(client_id_.value_or(0));
    const RealDeadline deadline = capped(real_time_in(options_.call_timeout));
    helper.set_deadline(deadline);
    for (;;) {
      const Reply count =
          helper.call(std::array<std::string_view, 4>{"CLIENT", "UNBLOCK", id, "ERROR"});
      // With zero, the command has not arrived yet, or its reply is on its way.
      if (auto reply = reply_to(args, real_time_in(milliseconds(20)))) return std::move(*reply);
      if (count.is_error()) throw SocketError("CLIENT UNBLOCK got " + count.string());
      if (has_passed(deadline)) throw SocketError("timed out");
    }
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

  RealDeadline deadline_for(Args args) const {
    const auto blocking = blocking_time(args);
    return capped(blocking ? RealDeadline(real_time_in(options_.call_timeout) + *blocking)
                           : std::nullopt);
  }

  // None if the deadline comes first.
  std::optional<Reply> reply_to(Args args, RealDeadline deadline) {
    for (;;) {
      std::optional<Reply> reply = parse();
      if (!reply) {
        if (!socket_.transfer(output_, input_, deadline)) return reply;
      } else if (session_.is_push(*reply, args)) {
        pushes_.push_back(std::move(*reply));
      } else if (session_.note_reply(args, *reply)) {
        return reply;
      }
    }
  }

  Reply await_reply_to(Args args) {
    std::optional<Reply> reply = reply_to(args, deadline_for(args));
    if (!reply) throw SocketError("timed out");
    return std::move(*reply);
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
    is_stepping_ = false;
    client_id_.reset();
    lost_state_ = session_.note_loss(unanswered);
  }

  static constexpr std::size_t kPushesBeforeCall = 1024;
  static constexpr RealDeadline kAtOnce = std::chrono::steady_clock::time_point();

  Address address_;
  ConnectOptions options_;
  std::shared_ptr<Sentinels> sentinels_;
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

  // For a call in steps.
  bool is_stepping_ = false;
  RealDeadline reply_due_;
  std::optional<std::int64_t> client_id_;
  std::mutex wake_mutex_;
  Wake wake_;
  bool is_interrupted_ = false;
};

}  // namespace

std::unique_ptr<ServerTransport> make_server_transport(Address address, Login login,
                                                       const ConnectOptions& options,
                                                       std::shared_ptr<Sentinels> sentinels) {
  return std::make_unique<RemoteTransport>(std::move(address), std::move(login), options,
                                           std::move(sentinels));
}

}  // namespace inlay::detail
