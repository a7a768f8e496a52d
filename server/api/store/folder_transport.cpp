#include "server/api/store/folder_transport.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <utility>

#include "client/command_batch.hpp"
#include "client/remote/resumed_wait.hpp"
#include "client/store/pool.hpp"
#include "platform/home_process.hpp"
#include "server/api/store/owner_connection.hpp"
#include "server/api/store/sharing.hpp"
#include "server/core/registry.hpp"

namespace inlay::detail {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

// Whether a client's state may depend on the command. It is asked before every call.
inline bool concerns_session(std::string_view name) {
  const auto is = [&](std::string_view other) { return is_keyword(name, other); };
  switch (name.size()) {
    case 3: return false;
    case 4: return is("auth") || is("exec");
    case 5: return is("multi") || is("watch") || is("hello") || is("reset");
    case 6: return is("select") || is("client") || is("script");
    case 7: return is("discard") || is("unwatch") || is("monitor");
    default: return Subscriptions::is_subscribing(name);
  }
}

bool any_may_have_effect(std::span<const Args> commands) {
  return std::ranges::any_of(commands, [](Args args) {
    const RegisteredCommand* command = sharing_registry().commands.find(args);
    // An unknown name may be one that `rename-command` has given.
    return command == nullptr || may_have_effect(*command);
  });
}

// Counts how often one owner has ended the connection during one call.
class Losses {
 public:
  // An owner that has gone takes no more connections, so a second loss has another cause, such as a
  // limit that the command exceeds.
  void add(OwnerId owner) {
    if (std::exchange(last_, owner) == owner) {
      throw ConnectionError("the server closed the connection; its log has the cause");
    }
  }

 private:
  std::optional<OwnerId> last_;
};

// One call or pipeline, over as many connections as it takes.
struct Request {
  explicit Request(std::span<const Args> all) : commands(all.begin(), all.end()) {}

  std::span<const Args> unanswered() const { return std::span(commands).subspan(replies.size()); }
  void replace_next(OwnedArgs args) {
    const OwnedArgs& kept = replacements.emplace_back(std::move(args));
    commands[replies.size()] = views.emplace_back(kept.begin(), kept.end());
  }

  std::vector<Args> commands;
  std::vector<Reply> replies;
  // How many replies there were when the present connection was given the commands, if it has been.
  std::optional<std::size_t> sent_from;
  steady_clock::time_point waiting_since = steady_clock::now();
  std::size_t noted = 0;
  Losses losses;
  std::list<OwnedArgs> replacements;
  std::list<std::vector<std::string_view>> views;
};

class FolderTransport final : public Transport {
 public:
  FolderTransport(std::shared_ptr<SharedFolder> folder, Login login)
      : folder_(std::move(folder)), client_(std::move(login)) {
    folder_->add(*this);
  }
  FolderTransport(const FolderTransport&) = delete;
  FolderTransport& operator=(const FolderTransport&) = delete;
  ~FolderTransport() override { folder_->remove(*this); }

  Reply call(Args args) override {
    if (direct_ == nullptr || concerns_session(args[0])) return call_indirectly(args);
    try {
      return direct_->call(args);
    } catch (const ConnectionError&) {
      return call_after_failure(args);
    }
  }

  std::vector<Reply> pipeline(std::span<const Args> commands) override {
    if (commands.empty()) return {};
    Request request = begin(commands);
    advance(request, Waiting::until_done);
    return std::move(request.replies);
  }

  std::optional<Reply> try_call(Args args, bool cancel) override try {
    if (!stepped_) {
      stepped_ = begin({&args, 1});
      // The caller's views may be elsewhere at the next step.
      stepped_->replace_next({stepped_->commands[0].begin(), stepped_->commands[0].end()});
    }
    if (!advance(*stepped_, cancel ? Waiting::cancel : Waiting::not_at_all)) return std::nullopt;
    return std::move(std::exchange(stepped_, std::nullopt)->replies[0]);
  } catch (...) {
    stepped_.reset();
    throw;
  }

  PollTarget watch(const std::function<void()>& wake) override {
    if (!connection_ || (!stepped_ && !client_.pushes.empty())) {
      return {.deadline = steady_clock::now()};
    }
    return connection_->watch(wake);
  }

  std::optional<Reply> receive(std::optional<milliseconds> timeout) override {
    refuse_if_forked();
    const RealDeadline deadline = timeout ? RealDeadline(real_time_in(*timeout)) : std::nullopt;
    for (Losses losses; client_.pushes.empty();) {
      if (client_.subscriptions.has_lost_feed()) {
        throw ConnectionError(
            "MONITOR or CLIENT TRACKING ended with the connection; start it again");
      }
      try {
        if (!connection_) connect();
        if (client_.pushes.empty()) connection_->await_push(deadline);
        if (client_.pushes.empty()) return std::nullopt;
      } catch (const OwnerLost&) {
        drop_lost(losses);
      } catch (...) {
        drop();
        throw;
      }
    }
    Reply push = std::move(client_.pushes.front());
    client_.pushes.pop_front();
    return push;
  }

  bool reopen() override {
    return !client_.session.has_lost_transaction() && !folder_->is_closed();
  }

  std::unique_ptr<Transport> duplicate() override {
    refuse_if_forked();
    return std::make_unique<FolderTransport>(folder_, client_.session.login());
  }

  void set_deadline(RealDeadline deadline) noexcept override {
    client_.deadline = deadline;
    if (connection_ && connection_->in_process()) connection_->in_process()->set_deadline(deadline);
  }

  void interrupt() noexcept override {
    const std::lock_guard lock(connection_mutex_);
    client_.is_interrupted = true;
    if (connection_) connection_->interrupt();
  }

  bool must_be_leaked() const noexcept override { return home_.is_forked(); }
  bool is_idle() const override {
    return connection_ && !folder_->is_closed() && !holds_transaction_or_feed() &&
           client_.subscriptions.empty();
  }
  std::optional<std::string> identity() const override {
    return client_.session.login().identity();
  }
  SharedRenewer* shared_renewer() override { return &folder_->renewer(); }

 private:
  void refuse_if_forked() const {
    if (home_.is_forked()) {
      throw UsageError("a forked child cannot use its parent's client; connect again");
    }
  }

  bool holds_transaction_or_feed() const {
    return client_.session.holds_state() || client_.session.has_lost_transaction();
  }

  [[gnu::noinline]] Reply call_indirectly(Args args) {
    return std::move(pipeline({&args, 1}).front());
  }

  // Called while the error of the in-process transport is being handled.
  [[gnu::noinline]] Reply call_after_failure(Args args) {
    Request request({&args, 1});
    request.sent_from = 0;
    recovering(request, Waiting::until_done, [&] { connection_->rethrow_for(request.commands); });
    advance(request, Waiting::until_done);
    return std::move(request.replies[0]);
  }

  Request begin(std::span<const Args> commands) {
    refuse_if_forked();
    Request request(commands);
    if (commands.size() == 1 && !holds_transaction_or_feed()) pin_stream_ids(request);
    admit(request);
    return request;
  }

  void admit(Request& request) {
    // The new connection has no transaction to discard, and would say so.
    if (client_.session.has_lost_transaction() &&
        is_keyword(request.unanswered()[0][0], "discard")) {
      request.replace_next({"UNWATCH"});
    }
    client_.session.admit(request.unanswered());
  }

  void pin_stream_ids(Request& request) {
    const Args args = request.commands[0];
    if (waits_for_new_entries(args)) request.replace_next(with_pinned_ids(args, *this));
  }

  // False if the request is still waiting.
  bool advance(Request& request, Waiting waiting) {
    for (std::optional<bool> is_done;;) {
      if (waiting == Waiting::cancel && !request.sent_from) throw Cancelled();
      recovering(request, waiting, [&] {
        if (!connection_) connect();
        if (!request.sent_from) request.sent_from = request.replies.size();
        is_done = connection_->exchange(request.unanswered(), request.replies, waiting);
      });
      if (!is_done) continue;
      note_replies(request);
      direct_ = *is_done && !holds_transaction_or_feed() ? connection_->in_process() : nullptr;
      return *is_done;
    }
  }

  // Returns once `step` has, or once the request is ready to be sent to the next owner.
  template <class Step>
  void recovering(Request& request, Waiting waiting, Step step) {
    try {
      try {
        step();
      } catch (const OwnerLost& lost) {
        prepare_to_repeat(request, lost, waiting);
      }
    } catch (const OutcomeUnknown&) {
      give_up(request);
      throw;
    } catch (const Cancelled&) {
      throw;
    } catch (const std::runtime_error& error) {
      // What the connection has been given may still run, and the replies so far are lost.
      const std::size_t reached =
          request.sent_from ? request.commands.size() : request.replies.size();
      give_up(request);
      if (any_may_have_effect(std::span(request.commands).first(reached))) {
        throw OutcomeUnknown(fmt::format("outcome unknown: {}", error.what()));
      }
      if (dynamic_cast<const Error*>(&error) == nullptr) throw ConnectionError(error.what());
      throw;
    } catch (...) {
      give_up(request);
      throw;
    }
  }

  void give_up(Request& request) {
    note_replies(request);
    drop(request.unanswered());
  }

  void prepare_to_repeat(Request& request, const OwnerLost& lost, Waiting waiting) {
    const std::optional<std::size_t> sent_from = std::exchange(request.sent_from, std::nullopt);
    if (sent_from && lost.may_have_had_effect && any_may_have_effect(request.unanswered())) {
      throw OutcomeUnknown(
          fmt::format("outcome unknown: the owner of {} went before it answered {}",
                      folder_->folder().path(), to_upper(request.unanswered()[0][0])));
    }
    note_replies(request);
    if (waiting == Waiting::cancel) return drop();
    // In a pipeline it is not known when the next command began to wait, so it gets its whole time.
    const bool has_waited = sent_from == request.replies.size();
    rewind_open_transaction(request);
    drop_lost(request.losses);

    const auto now = steady_clock::now();
    if (const Args next = request.unanswered()[0];
        has_waited && blocking_time(next) > milliseconds(0)) {
      request.replace_next(
          with_time_left(next, std::chrono::floor<milliseconds>(now - request.waiting_since)));
    }
    if (sent_from) request.waiting_since = now;
    admit(request);
  }

  // A transaction that began within the request and has not run is sent again from its MULTI.
  static void rewind_open_transaction(Request& request) {
    std::optional<std::size_t> start;
    for (std::size_t i = 0; i < request.replies.size(); ++i) {
      const auto is = [&](std::string_view name) {
        return is_keyword(request.commands[i][0], name);
      };
      if (is("multi") && !request.replies[i].is_error()) start = i;
      if (is("exec") || is("discard") || is("reset")) start.reset();
    }
    if (start) request.replies.resize(request.noted = *start);
  }

  void note_replies(Request& request) {
    for (; request.noted < request.replies.size(); ++request.noted) {
      const Args args = request.commands[request.noted];
      if (!concerns_session(args[0]) || request.replies[request.noted].is_error()) continue;
      client_.subscriptions.note(args);
      folder_->scripts().note(args);
    }
  }

  void connect() {
    const auto should_stop = [this] {
      return client_.is_interrupted ||
             (client_.deadline && steady_clock::now() >= *client_.deadline);
    };
    if (folder_->is_closed()) throw_store_closed();
    if (client_.is_interrupted) throw ConnectionError("the connection was interrupted");
    try {
      replace_connection(
          OwnerConnection::make(*folder_, folder_->find_owner(should_stop), client_));
    } catch (const StartError& error) {
      throw ConnectionError(error.what());
    }
    set_deadline(client_.deadline);

    std::vector<OwnedArgs> scripts;
    for (std::string& source : folder_->scripts().missing_from(connection_->owner())) {
      scripts.push_back({"SCRIPT", "LOAD", std::move(source)});
    }
    send(scripts);
    folder_->scripts().note_given_to(connection_->owner());

    const auto pushes_before = static_cast<std::ptrdiff_t>(client_.pushes.size());
    for (const auto& commands :
         {client_.session.login().commands(), client_.subscriptions.commands()}) {
      for (const Reply& reply : send(commands)) {
        if (reply.is_error())
          throw LoginRefused("the new owner refused this client: " + reply.string());
      }
    }
    const std::vector<Reply> notices = client_.subscriptions.notices(client_.session.login().resp3);
    client_.pushes.insert(client_.pushes.begin() + pushes_before, notices.begin(), notices.end());
  }

  std::vector<Reply> send(const std::vector<OwnedArgs>& commands) {
    std::vector<Reply> replies;
    const CommandBatch batch(commands);
    if (!commands.empty()) connection_->exchange(batch.commands(), replies, Waiting::until_done);
    return replies;
  }

  void drop_lost(Losses& losses) {
    const auto owner = connection_ ? std::optional(connection_->owner()) : std::nullopt;
    drop();
    if (owner && !folder_->is_closed()) losses.add(*owner);
  }

  void drop(std::span<const Args> unanswered = {}) {
    direct_ = nullptr;
    replace_connection(nullptr);
    client_.session.note_loss(unanswered);
    client_.subscriptions.note_loss();
  }

  // The old one is destroyed outside the mutex, since that may run the host's callbacks.
  void replace_connection(std::unique_ptr<OwnerConnection> connection) {
    const std::lock_guard lock(connection_mutex_);
    connection_.swap(connection);
    if (connection_ && client_.is_interrupted) connection_->interrupt();
  }

  // The in-process transport, while a call that does not concern the session can go straight there.
  Transport* direct_ = nullptr;
  HomeProcess home_;
  std::shared_ptr<SharedFolder> folder_;
  ClientState client_;
  // Held to change `connection_`, and to use it from another thread.
  std::mutex connection_mutex_;
  std::unique_ptr<OwnerConnection> connection_;
  std::optional<Request> stepped_;
};

}  // namespace

std::unique_ptr<Transport> make_folder_transport(std::shared_ptr<SharedFolder> folder) {
  return std::make_unique<FolderTransport>(std::move(folder), Login());
}

}  // namespace inlay::detail
