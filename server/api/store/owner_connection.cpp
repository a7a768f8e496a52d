#include "server/api/store/owner_connection.hpp"

#include <algorithm>
#include <utility>

namespace inlay::detail {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

// A wait on the socket looks this often whether it should go on.
constexpr milliseconds kLongestSlice = std::chrono::seconds(1);

class InProcessConnection final : public OwnerConnection {
 public:
  InProcessConnection(std::shared_ptr<FolderServer> server, ClientState& client)
      : server_(std::move(server)), client_(client) {
    try {
      transport_ = server_->connect();
    } catch (const ConnectionError&) {
      throw OwnerLost();
    }
  }

  OwnerId owner() const override { return server_->id(); }
  Transport* in_process() override { return transport_.get(); }

  void rethrow_for(std::span<const Args> commands) override {
    try {
      throw;
    } catch (const OutcomeUnknown&) {
      if (!client_.is_interrupted && !server_->is_stopped()) throw;
      // A single command that has run gets its reply, so this one was still waiting.
      throw OwnerLost(commands.size() > 1 || is_keyword(commands[0][0], "shutdown"));
    } catch (const ConnectionError&) {
      throw OwnerLost();
    }
  }

  bool exchange(std::span<const Args> commands, std::vector<Reply>& replies,
                Waiting waiting) override try {
    std::vector<Reply> fresh;
    if (waiting != Waiting::until_done) {
      std::optional<Reply> reply = transport_->try_call(commands[0], waiting == Waiting::cancel);
      if (!reply) return false;
      fresh.push_back(std::move(*reply));
    } else if (commands.size() == 1) {
      fresh.push_back(transport_->call(commands[0]));
    } else {
      fresh = transport_->pipeline(commands);
    }
    for (std::size_t i = 0; i < fresh.size(); ++i) {
      // The tracker counts confirmations, of which an in-process call gives only the last.
      if (!Subscriptions::is_subscribing(commands[i][0])) {
        client_.session.note_reply(commands[i], fresh[i]);
      }
      replies.push_back(std::move(fresh[i]));
    }
    return true;
  } catch (const ConnectionError&) {
    rethrow_for(commands);
    return false;
  }

  void await_push(RealDeadline deadline) override try {
    std::optional<milliseconds> timeout;
    if (deadline) timeout = std::chrono::ceil<milliseconds>(*deadline - steady_clock::now());
    if (auto push = transport_->receive(timeout)) client_.pushes.push_back(std::move(*push));
  } catch (const ConnectionError&) {
    throw OwnerLost();
  }

  PollTarget watch(const std::function<void()>& wake) override { return transport_->watch(wake); }
  void interrupt() noexcept override { transport_->interrupt(); }

 private:
  std::shared_ptr<FolderServer> server_;
  ClientState& client_;
  std::unique_ptr<Transport> transport_;
};

class JoinedConnection final : public OwnerConnection {
 public:
  JoinedConnection(SharedFolder& folder, std::unique_ptr<OwnerSocket> socket, ClientState& client)
      : folder_(folder), socket_(std::move(socket)), client_(client) {}

  OwnerId owner() const override { return socket_->owner(); }

  bool exchange(std::span<const Args> commands, std::vector<Reply>& replies,
                Waiting waiting) override {
    if (is_half_closed_ && !is_sent_) throw OwnerLost();
    if (!std::exchange(is_sent_, true)) {
      for (const Args args : commands) socket_->queue(args);
      expect_reply_to(commands[0]);
    }
    if (waiting == Waiting::cancel) cancel_wait();
    for (std::size_t done = 0; done < commands.size();) {
      std::optional<Reply> reply = read(waiting == Waiting::not_at_all ? kAtOnce : RealDeadline());
      if (!reply) return false;
      if (client_.session.is_push(*reply, commands[done])) {
        client_.pushes.push_back(std::move(*reply));
      } else if (client_.session.note_reply(commands[done], *reply)) {
        socket_->count_answer();
        replies.push_back(std::move(*reply));
        if (++done < commands.size()) expect_reply_to(commands[done]);
      }
    }
    is_sent_ = false;
    reply_due_.reset();
    // An owner that answers before it has read the whole command is about to hang up.
    is_half_closed_ = is_half_closed_ || socket_->has_unsent();
    return true;
  }

  void await_push(RealDeadline deadline) override {
    if (auto push = read(deadline)) client_.pushes.push_back(std::move(*push));
  }

  PollTarget watch(const std::function<void()>& /*wake*/) override {
    const auto now = steady_clock::now();
    return {socket_->descriptor(), socket_->has_unsent() ? now + milliseconds(1) : slice_end(now)};
  }

  void interrupt() noexcept override { socket_->stop_sending(); }

 private:
  using Time = steady_clock::time_point;
  static constexpr RealDeadline kAtOnce = Time();

  void expect_reply_to(Args args) {
    const auto blocking = blocking_time(args);
    reply_due_ = client_.deadline;
    if (!blocking) return;
    const Time own = real_time_in(folder_.timeouts().call_timeout) + *blocking;
    reply_due_ = std::min(own, reply_due_.value_or(own));
  }

  void cancel_wait() {
    socket_->stop_sending();
    is_half_closed_ = true;
    const Time own = real_time_in(folder_.timeouts().call_timeout);
    reply_due_ = std::min(own, reply_due_.value_or(own));
  }

  Time slice_end(Time now) const {
    const Time end =
        now + std::min(kLongestSlice, folder_.timeouts().call_timeout / 2 + milliseconds(1));
    return std::min(end, reply_due_.value_or(end));
  }

  // Gives none at `deadline`. Throws ConnectionError if the owner takes too long.
  std::optional<Reply> read(RealDeadline deadline) {
    for (;;) {
      const Time end = slice_end(steady_clock::now());
      if (auto reply = socket_->read(std::min(end, deadline.value_or(end)))) {
        stopped_since_.reset();
        return reply;
      }
      const Time now = steady_clock::now();
      if ((reply_due_ && now >= *reply_due_) || has_stayed_stopped(now)) {
        throw ConnectionError(folder_.describe_silence(socket_->owner_pid()));
      }
      if (deadline && now >= *deadline) return std::nullopt;
      if (client_.is_interrupted) throw ConnectionError("the wait was interrupted");
    }
  }

  // A wait without a timeout must not last as long as the owner stays stopped.
  bool has_stayed_stopped(Time now) {
    const std::optional<pid_t> pid = socket_->owner_pid();
    if (!pid || now < next_look_) return false;
    next_look_ = now + std::min(kLongestSlice, folder_.timeouts().call_timeout) / 4;
    const std::optional<ProcessStatus> before = std::exchange(status_, status_of_process(*pid));
    if (!status_ || !status_->is_stopped) {
      stopped_since_.reset();
      return false;
    }
    if (!stopped_since_ || status_ != before) stopped_since_ = now;
    return std::chrono::ceil<milliseconds>(now - *stopped_since_) >=
           folder_.timeouts().call_timeout;
  }

  SharedFolder& folder_;
  std::unique_ptr<OwnerSocket> socket_;
  ClientState& client_;
  bool is_sent_ = false;
  bool is_half_closed_ = false;
  RealDeadline reply_due_;
  Time next_look_;
  std::optional<ProcessStatus> status_;
  std::optional<Time> stopped_since_;
};

}  // namespace

std::unique_ptr<OwnerConnection> OwnerConnection::make(SharedFolder& folder,
                                                       SharedFolder::Owner owner,
                                                       ClientState& client) {
  if (owner.server) return std::make_unique<InProcessConnection>(std::move(owner.server), client);
  return std::make_unique<JoinedConnection>(folder, std::move(owner.socket), client);
}

}  // namespace inlay::detail
