#include "server/api/local_client.hpp"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <iterator>
#include <memory>
#include <mutex>
#include <utility>

#include "client/reply_builder.hpp"
#include "client/transport.hpp"
#include "platform/home_process.hpp"
#include "server/core/engine.hpp"
#include "server/core/reply_control.hpp"
#include "server/features/access/access_control.hpp"
#include "server/features/blocking/blocking.hpp"

namespace inlay::detail {
namespace {

// What a session passes on to its duplicate or its successor.
struct Identity {
  Identity(Engine& engine, const Session& session)
      : user(engine.features().get<AccessControl>().user_of(session).name()),
        db(session.db),
        protocol(session.protocol),
        name(session.name) {}

  std::string user;
  DbIndex db;
  Protocol protocol;
  std::string name;
};

// A base class, so that the engine outlives the Connection.
struct EngineOwner {
  std::shared_ptr<Engine> shared_engine;
};

class LocalTransport final : public Transport,
                             private EngineOwner,
                             public Connection,
                             public ReplyControl {
 public:
  explicit LocalTransport(std::shared_ptr<Engine> engine)
      : EngineOwner{std::move(engine)}, Connection(*shared_engine) {
    const CommandScope scope(engine_);
    attach();
    if (session_.closing) throw_closed();
  }
  LocalTransport(std::shared_ptr<Engine> engine, const Session& model)
      : EngineOwner{std::move(engine)}, Connection(*shared_engine) {
    const CommandScope scope(engine_);
    attach_as(Identity(engine_, model));
  }
  ~LocalTransport() override {
    const CommandScope scope(engine_);
    detach();
  }

  bool must_be_leaked() const noexcept override { return home_.is_forked(); }

  [[gnu::flatten]] Reply call(Args args) override {
    refuse_if_forked();
    Reply reply;
    if (!call_at_once(args, reply)) once_answered([&] { commit_reply(); });
    return reply;
  }

  // No reply is seen before the last, so one commit serves them all.
  std::vector<Reply> pipeline(std::span<const Args> commands) override {
    refuse_if_forked();
    std::vector<Reply> replies;
    replies.reserve(commands.size());
    acknowledgements_.clear();
    for (const Args args : commands) {
      {
        const CommandScope scope(engine_);
        if (session_.closing && !replies.empty()) throw_closed<OutcomeUnknown>();
        run(args, replies.emplace_back());
        if (!session_.waiting) {
          end_reply();
          continue;
        }
      }
      once_answered([&] { end_reply(); });
    }
    const CommandScope scope(engine_);
    if (!confirm_replies(engine_.journals().commit())) throw_closed<OutcomeUnknown>();
    acknowledgements_ = std::vector<Reply*>();
    return replies;
  }

  std::optional<Reply> receive(std::optional<Millis> timeout) override {
    refuse_if_forked();
    const RealDeadline deadline = timeout ? RealDeadline(real_time_in(*timeout)) : std::nullopt;
    while (!collect_pushes()) {
      if (!await_wake(deadline)) return std::nullopt;
    }
    Reply push = std::move(received_.front());
    received_.pop_front();
    return push;
  }

  std::optional<Reply> try_call(Args args, bool cancel) override try {
    refuse_if_forked();
    if (!stepped_ && call_at_once(args, stepped_.emplace())) return std::exchange(stepped_, {});
    const CommandScope scope(engine_);
    if (!session_.waiting) {
      commit_reply();
      return std::exchange(stepped_, {});
    }
    Blocking& blocking = engine_.features().get<Blocking>();
    if (cancel && blocking.is_blocked(session_)) {
      blocking.time_out(session_);
      commit_reply();
      throw Cancelled();
    }
    if (cancel || interrupted_ || has_passed(deadline_)) give_up();
    return std::nullopt;
  } catch (...) {
    stepped_.reset();
    throw;
  }

  PollTarget watch(const Wake& wake) override {
    const std::lock_guard lock(wake_mutex_);
    if (std::exchange(woken_, false)) return {.deadline = std::chrono::steady_clock::now()};
    wake_ = wake;
    return {.deadline = stepped_ ? deadline_ : std::nullopt};
  }

  bool waits_without_limit() const override { return true; }

  bool reopen() override {
    refuse_if_forked();
    const CommandScope scope(engine_);
    if (session_.lost_state || engine_.is_stopped()) return false;
    Identity identity(engine_, session_);
    detach();
    std::destroy_at(&session_);
    std::construct_at(&session_);
    replies_.clear();
    pushes_.clear();
    attach_as(std::move(identity));
    return true;
  }

  std::unique_ptr<Transport> duplicate() override {
    refuse_if_forked();
    return std::make_unique<LocalTransport>(shared_engine, session_);
  }

  void set_deadline(RealDeadline deadline) noexcept override { deadline_ = deadline; }

  void interrupt() noexcept override {
    interrupted_ = true;
    notify();
  }

 private:
  void refuse_if_forked() const {
    if (home_.is_forked()) [[unlikely]] {
      throw_forked();
    }
  }

  void attach_as(Identity identity) {
    attach();
    session_.db = identity.db;
    session_.protocol = identity.protocol;
    session_.name = std::move(identity.name);
    if (engine_.features().get<AccessControl>().become(session_, identity.user)) return;
    // The user is gone, and the default one must not stand in for it, now or at a later attempt.
    session_.closing = session_.lost_state = true;
  }

  ReplyWriter& begin_reply() override { return replies_; }
  ReplyWriter& pushes() override { return pushes_; }
  bool is_in_process() const override { return true; }
  UnreadOutput unread_output() noexcept override { return {pushes_.bytes(), pushes_.bytes()}; }

  [[gnu::noinline]] void mark_acknowledgement() override { acknowledgements_.push_back(reply_); }

  [[gnu::noinline]] void retract_acknowledgements(std::string_view error) override {
    for (Reply* reply : acknowledgements_) {
      ReplyBuilder refusal;
      refusal.build_in(*reply = Reply());
      refusal.error(error);
    }
  }

  std::string describe_reply(std::size_t /*wanted*/) const override {
    return replies_.has_placed() ? reply_->to_string() : "";
  }
  void cut_reply(std::size_t /*bytes*/) override { replies_.discard_reply(); }
  // The caller takes nothing while its session waits.
  void hold_reply() override {}
  void release_reply() override {}

  void discard_output() noexcept override {
    replies_.clear();
    pushes_.clear();
    pushes_.replies().shrink_to_fit();
  }

  void notify() noexcept override {
    const std::lock_guard lock(wake_mutex_);
    if (wake_) std::exchange(wake_, {})();
    woken_ = true;
    wake_signal_.notify_one();
  }

  ConnectionInfo describe() const override {
    // No port tells in-process clients apart, so the id stands in for one.
    return {.address = "in-process:" + std::to_string(static_cast<std::int64_t>(session_.id)),
            .local_address = "in-process:0",
            .output_bytes = pushes_.bytes(),
            .output_capacity = pushes_.bytes()};
  }

  // False if the deadline came first.
  bool await_wake(RealDeadline deadline) {
    std::unique_lock lock(wake_mutex_);
    const auto is_woken = [&] { return woken_; };
    if (deadline) {
      wake_signal_.wait_until(lock, *deadline, is_woken);
    } else {
      wake_signal_.wait(lock, is_woken);
    }
    return std::exchange(woken_, false);
  }

  bool collect_pushes() {
    if (!received_.empty()) return true;
    const CommandScope scope(engine_);
    // A message may tell of a write. If the disk refuses that, its writer is the one to be told.
    static_cast<void>(engine_.journals().commit());
    if (!session_.drop_output) {
      std::move(pushes_.replies().begin(), pushes_.replies().end(), std::back_inserter(received_));
    }
    pushes_.clear();
    if (received_.empty() && session_.closing) throw_closed();
    return !received_.empty();
  }

  // False if the reply is yet to come.
  bool call_at_once(Args args, Reply& reply) {
    const CommandScope scope(engine_);
    acknowledgements_.clear();
    run(args, reply);
    // Ahead of a sync the command lock is passed on once, so that other threads' writes share it.
    if (session_.waiting || engine_.journals().commit_will_sync()) return false;
    commit_reply();
    return true;
  }

  // `reply` is written to until `end_reply` or `close`, by other threads too if the command waits.
  void run(Args args, Reply& reply) {
    if (session_.closing) [[unlikely]] {
      throw_closed();
    }
    reply_ = &reply;
    replies_.set_reply_limit(static_cast<std::size_t>(engine_.config().max_reply_size));
    replies_.build_in(reply);
    execute(args);
  }

  // Runs `then` under the command lock, once the command is no longer waiting.
  template <class Then>
  [[gnu::noinline]] void once_answered(Then then) {
    bool has_worked = false;
    for (bool in_time = true;; in_time = has_worked || await_wake(deadline_)) {
      const CommandScope scope(engine_);
      if (!session_.waiting) return then();
      if (!in_time || interrupted_) give_up();
      // The loop would do the same, but this may be its own thread, in a callback.
      has_worked = engine_.features().get<Blocking>().deferrals().advance_for(session_);
    }
  }

  [[noreturn]] void give_up() {
    close();
    throw OutcomeUnknown("no reply came in time");
  }

  void commit_reply() {
    confirm_replies(engine_.journals().commit());
    end_reply();
  }

  void end_reply() {
    if (session_.closing && (!replies_.has_placed() || session_.drop_output)) [[unlikely]] {
      throw_closed<OutcomeUnknown>();
    }
    replies_.clear();
  }

  // A closed client holds nothing on the server, though the program may keep the object.
  void close() noexcept {
    detach();
    replies_.clear();
  }

  template <class Failure = ConnectionError>
  [[noreturn, gnu::noinline]] void throw_closed() {
    close();
    throw Failure(engine_.is_stopped() ? "the server has stopped"
                                       : "the server closed the connection");
  }

  HomeProcess home_;
  // Under the command lock.
  ReplyBuilder replies_;
  ReplyBuilder pushes_;
  // These point into the present call or pipeline.
  Reply* reply_ = nullptr;
  std::vector<Reply*> acknowledgements_;
  // The reply of a call in steps, until it is over.
  std::optional<Reply> stepped_;

  RealDeadline deadline_;
  std::atomic<bool> interrupted_ = false;
  std::deque<Reply> received_;
  std::mutex wake_mutex_;
  std::condition_variable wake_signal_;
  bool woken_ = false;
  Wake wake_;
};

}  // namespace

void throw_forked() { throw UsageError("a forked child cannot use its parent's server"); }

std::unique_ptr<Transport> make_local_transport(std::shared_ptr<Engine> engine) {
  return std::make_unique<LocalTransport>(std::move(engine));
}

Client connect_locally(std::shared_ptr<Engine> engine) {
  return Client(make_local_transport(std::move(engine)));
}

}  // namespace inlay::detail
