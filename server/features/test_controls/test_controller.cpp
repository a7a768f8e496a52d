#include "server/features/test_controls/test_controller.hpp"

#include <algorithm>
#include <condition_variable>
#include <map>
#include <utility>

#include "platform/process.hpp"
#include "server/core/dispatcher.hpp"
#include "server/core/event_loop.hpp"
#include "server/features/scripting/script_runner.hpp"
#include "server/features/test_controls/checkpoint.hpp"
#include "server/features/test_controls/command_log.hpp"
#include "server/features/test_controls/fault_injector.hpp"
#include "server/features/test_controls/faults.hpp"

namespace inlay::detail {
namespace {

// The clock stays where sums of times cannot overflow.
constexpr UnixTime kLatestTime = std::chrono::sys_days(std::chrono::year(10000) / 1 / 1);
constexpr std::string_view kErrClockRange =
    "ERR the clock must stay between the years 1970 and 9999";

// Classifies a client's next command. `finished_handshake` is that client's state.
Phase phase_of(const RegisteredCommand& command, bool& finished_handshake) {
  constexpr std::string_view kAlways[] = {"hello", "auth", "client|setinfo", "client|setname"};
  // Applications send these too, so they count only before a connection's other commands.
  constexpr std::string_view kAtFirst[] = {"select",         "readonly",        "command|docs",
                                           "client|id",      "client|tracking", "client|no-evict",
                                           "client|no-touch"};
  if (std::ranges::count(kAlways, command.name) > 0) return Phase::handshake;
  if (finished_handshake) return Phase::work;
  if (std::ranges::count(kAtFirst, command.name) > 0) return Phase::handshake;
  finished_handshake = true;
  // ioredis ends its handshake with one INFO, and sends nothing else until that is answered.
  return command.name == "info" ? Phase::handshake : Phase::work;
}

bool is_control(const RegisteredCommand* command) {
  return command != nullptr && command->flags.any(kNeverHeld);
}

}  // namespace

struct TestController::ClientState {
  bool finished_handshake = false;
  std::optional<bool> last_sent_inlay;  // Empty until its first command.
  std::optional<CommandLog::EntryId> unanswered;
};

struct TestController::State {
  struct Outage {
    RealTime end;
    DataFate data;
    bool began_with_inlay;
  };

  State(Engine& engine, Blocking& blocking) : faults(engine), injector(engine, blocking) {}

  Faults faults;
  FaultInjector injector;
  CommandLog log;
  std::map<std::string, Checkpoint, std::less<>> checkpoints;
  std::optional<Outage> outage;
  std::map<SessionId, RealTime> waiting_for_clients;  // The deadlines of INLAY WAIT.
  std::size_t threads_waiting_for_clients = 0;
  std::condition_variable_any clients_changed;
};

TestController::TestController(Engine& engine, Blocking& blocking, PubSub& pubsub,
                               Scripting& scripting, Transactions& transactions)
    : Feature(engine),
      blocking_(blocking),
      pubsub_(pubsub),
      scripting_(scripting),
      transactions_(transactions),
      initial_config_(engine.config()) {
  if (engine.settings<TestSettings>().enable_test_commands) activate_node();
}

TestController::~TestController() = default;

void require_idle_nodes(const Engine& engine) {
  for (Engine* node : engine.nodes()) {
    if (node->admission().is_busy()) fail("BUSY the server is busy running a script");
  }
}

template <class Work>
void TestController::on_every_node(Work work) const {
  const std::span<Engine* const> nodes = engine_.nodes();
  std::for_each(nodes.rbegin(), nodes.rend(),
                [&](Engine* node) { work(node->features().get<TestController>()); });
}

// A topology that has closed has no nodes left.
TestController::State& TestController::shared_state() const {
  const std::span<Engine* const> nodes = engine_.nodes();
  return nodes.size() > 1 ? *nodes.front()->features().get<TestController>().state_ : *state_;
}

void TestController::activate() {
  activate_node();
  on_every_node([](TestController& node) { node.activate_node(); });
}

void TestController::activate_node() {
  if (active()) return;
  ScriptRunner& runner = scripting_.runner();
  state_ = std::make_unique<State>(engine_, blocking_);
  runner.set_call_filter([this](const Call& call) { return intercept_script_call(call); });
  subscribe(Hook::before_command, true);
  subscribe(Hook::after_command, true);
}

Faults& TestController::faults() { return shared_state().faults; }
CommandLog& TestController::log() { return shared_state().log; }

bool TestController::remove_fault(FaultId id) {
  const bool was_armed = faults().remove(id);
  on_every_node([id](TestController& node) { node.state_->injector.close_black_holes(id); });
  return was_armed;
}

void TestController::clear_faults() {
  faults().clear();
  on_every_node(
      [](TestController& node) { node.state_->injector.close_black_holes(std::nullopt); });
}

bool TestController::intercept(Call& call) {
  Session& session = call.session();
  ClientState& client = clients_.get(session);
  const Phase phase = phase_of(call.command(), client.finished_handshake);
  client.last_sent_inlay = is_control(&call.command());
  // Faults never apply to INLAY, so that a test can always clear them.
  if (*client.last_sent_inlay) return false;
  if (is_in_outage()) {
    engine_.close_session(session);
    return true;
  }
  client.unanswered = log().record(call, phase);
  const std::optional<Fault> fault = fire_fault(call, phase);
  return fault && state_->injector.inject(call, *fault);
}

std::optional<std::string> TestController::intercept_script_call(const Call& call) {
  const std::optional<Fault> fault = fire_fault(call, Phase::work);
  if (!fault) return std::nullopt;
  if (fault->kind == Fault::Kind::error) return fault->text;
  state_->injector.await_reply(call.session().client(), *fault);
  return std::nullopt;
}

std::optional<Fault> TestController::fire_fault(const Call& call, Phase phase) {
  if (faults().empty()) return std::nullopt;
  const Session& session = call.session().client();
  const ClientState* client = clients_.find(session);
  if (client == nullptr || !client->unanswered) return std::nullopt;
  std::optional<Fault> fault = faults().fire(call, phase, state_->injector.awaits_reply(session));
  if (fault) log().add_fault(*client->unanswered, {fault->id, fault->kind});
  return fault;
}

void TestController::command_finished(Session& session) noexcept {
  ClientState* client = clients_.find(session);
  if (!session.waiting && client != nullptr && client->unanswered) {
    const CommandLog::EntryId entry = *std::exchange(client->unanswered, std::nullopt);
    try {
      if (const ReplyControl* reply = reply_control_of(session)) log().add_reply(entry, *reply);
    } catch (const std::bad_alloc&) {
      // The entry stays without its reply.
    }
    state_->injector.on_reply(session);
  }
  on_every_node([&](TestController& node) { node.wake_waiters(session); });
}

void TestController::wake_waiters(const Session& finished) {
  if (state_->threads_waiting_for_clients > 0) state_->clients_changed.notify_all();
  if (!state_->waiting_for_clients.empty() && !is_control(finished.last_command))
    engine_.wake_soon();
}

void TestController::attach(Session& session) noexcept {
  if (!is_in_outage()) return;
  // It may be a control connection, which has come to end the outage.
  session.closing |= !state_->outage->began_with_inlay || !session.connection->is_in_process();
}

void TestController::detach(Session& session) noexcept {
  if (!active()) return;
  state_->injector.detach(session);
  clients_.erase(session);
  state_->waiting_for_clients.erase(session.id);
}

bool TestController::run_held_command(Session& session) noexcept {
  return active() && state_->injector.end_delay(session);
}

void TestController::tick() {
  if (!active()) return;
  const RealTime now = std::chrono::steady_clock::now();
  if (const auto outage = state_->outage) {
    outage->end <= now ? end_own_outage(outage->data) : engine_.wake_at(outage->end);
  }
  state_->injector.tick();
  // What a resumed command does may change this map, so a copy is walked.
  for (const auto& [id, when] : std::map(state_->waiting_for_clients)) {
    Session& session = *engine_.sessions().at(id);
    const auto still_waits = [&] { return session.waiting && is_control(session.last_command); };
    if (still_waits()) blocking_.resume(session);
    if (still_waits() && when <= now) blocking_.time_out(session);
    still_waits() ? engine_.wake_at(when)
                  : static_cast<void>(state_->waiting_for_clients.erase(id));
  }
}

void TestController::run_due_work() {
  on_every_node([](TestController& node) { node.engine_.journals().end_unit(); });
  on_every_node([](TestController& node) { node.engine_.settle(); });
}

// When the clock moves back, keys keep their absolute expiry times, but timeouts and idle times are
// durations and must not grow.
void TestController::settle_after_move(PreciseTime before) {
  if (const Micros span = before - engine_.clock().precise(); span > Micros(0)) {
    on_every_node([span](TestController& node) {
      node.blocking_.clock_went_back(span);
      for (const auto& [id, session] : node.engine_.sessions()) {
        session->created -= std::chrono::floor<Millis>(span);
        session->last_active -= std::chrono::floor<Millis>(span);
      }
    });
  }
  run_due_work();
}

void TestController::freeze_clock() {
  engine_.clock().freeze();
  run_due_work();
}

void TestController::resume_clock() {
  engine_.clock().resume();
  run_due_work();
}

void TestController::advance_clock(Millis span) {
  if (span < Millis(0)) fail("ERR the clock advances only forwards; set it to go back");
  if (span >= kLatestTime - engine_.clock().now()) fail(kErrClockRange);
  engine_.clock().set(engine_.clock().precise() + span);
  run_due_work();
}

void TestController::set_clock(UnixTime time) {
  if (time < UnixTime() || time >= kLatestTime) fail(kErrClockRange);
  const PreciseTime before = engine_.clock().precise();
  engine_.clock().set(time);
  settle_after_move(before);
}

bool TestController::is_in_outage() const { return active() && state_->outage; }

// Where INLAY itself asks, an in-process connection that has sent nothing yet may be one too.
bool TestController::is_control_connection(const Session& session) const {
  const bool inlay_asks = engine_.dispatcher().current() != nullptr;
  const ClientState* client = clients_.find(session);
  return session.connection->is_in_process() &&
         (client != nullptr ? client->last_sent_inlay.value_or(inlay_asks) : inlay_asks);
}

void TestController::begin_outage(std::optional<Millis> length, DataFate data) {
  if (length && *length < Millis(0)) fail("ERR an outage cannot have a negative length");
  const State::Outage outage{length ? real_time_after(*length) : RealTime::max(), data,
                             engine_.dispatcher().current() != nullptr};
  on_every_node([&](TestController& node) {
    node.state_->outage = outage;
    node.engine_.wake_at(outage.end);
    node.engine_.loop().stop_listening();
    for (const auto& [id, session] : node.engine_.sessions()) {
      if (!node.is_control_connection(*session)) node.engine_.close_session(*session);
    }
  });
}

void TestController::end_outage(DataFate data) {
  if (!is_in_outage()) fail("ERR there is no outage to end");
  on_every_node([data](TestController& node) { node.end_own_outage(data); });
}

void TestController::end_own_outage(DataFate data) {
  if (!is_in_outage()) return;
  if (data == DataFate::lost || state_->outage->data == DataFate::lost) {
    erase_all_data(engine_, scripting_);
    scripting_.flush_scripts();
    engine_.journals().end_unit();
  }
  engine_.loop().listen();
  state_->outage.reset();
}

void TestController::save_checkpoint(std::string_view name) {
  on_every_node([name](TestController& node) {
    node.state_->checkpoints.insert_or_assign(std::string(name),
                                              Checkpoint(node.engine_, node.scripting_));
  });
}

void TestController::restore_checkpoint(std::string_view name) {
  const PreciseTime before = engine_.clock().precise();
  on_every_node([name](TestController& node) {
    const auto found = node.state_->checkpoints.find(name);
    if (found == node.state_->checkpoints.end())
      fail("ERR no checkpoint is named '" + std::string(name) + "'");
    // A replica has what its primary has.
    if (!node.engine_.admission().is_replica) found->second.restore(node.engine_, node.scripting_);
  });
  settle_after_move(before);
}

// Closes each connection that is blocked, subscribed, in a transaction or has unread input, since
// its commands would otherwise run against the next test's data.
void TestController::end_client_activity(Clients clients) {
  for (const auto& [id, session] : engine_.sessions()) state_->injector.release(*session);
  for (const auto& [id, session] : engine_.sessions()) {
    if (session == engine_.dispatcher().current()) {
      transactions_.unwatch(*session);
      pubsub_.release(*session);
    } else if (session->waiting) {
      // Many clients send a command again if the connection closes without an answer to it.
      session->closing = true;
      blocking_.interrupt(*session, [](Call&) { fail("UNBLOCKED the server was reset"); });
    } else if (session->queueing || transactions_.is_watching(*session) || session->subscribed ||
               session->connection->describe().input_bytes > 0 ||
               (clients == Clients::dropped && !is_control_connection(*session))) {
      engine_.close_session(*session);
    }
    if (session->closing) engine_.release_session(*session);
  }
}

void TestController::reset_node(Clients clients) {
  end_client_activity(clients);
  Config config = initial_config_;
  if (config.port == 0) config.port = engine_.config().port;
  engine_.reconfigure(std::move(config));
  for (const auto& feature : engine_.features()) feature->reset();
  end_own_outage(DataFate::kept);
  erase_all_data(engine_, scripting_);
  engine_.journals().end_unit();
  engine_.reset_stats();
  state_->checkpoints.clear();
}

void TestController::reset_server(Clients clients) {
  on_every_node([clients](TestController& node) { node.reset_node(clients); });
  const PreciseTime before = engine_.clock().precise();
  engine_.clock().reset();
  seed(system_entropy());
  faults().reset();
  log().clear();
  settle_after_move(before);
}

void TestController::seed(std::uint64_t seed) {
  on_every_node([seed](TestController& node) {
    Engine& engine = node.engine_;
    // Reseeding reorders the hash tables, which would break a running snapshot's cursors.
    for (const auto& feature : engine.features()) feature->settle();
    engine.random() = Random(seed);
    engine.heap().set_hash_seed(engine.random().next());
    engine.keyspace().for_each([](DbIndex, Database& database) { database.reseed(); });
  });
}

bool TestController::is_reached(const Awaited& wanted) const {
  if (wanted.kind == Awaited::Kind::hits) {
    const Faults& all = shared_state().faults;
    return all.knows(wanted.fault) && all.hits(wanted.fault) >= wanted.count;
  }
  const auto belongs = [&](const PubSub& pubsub, const Session& session) {
    if (session.closing) return false;
    if (wanted.kind == Awaited::Kind::blocked)
      return session.waiting && !is_control(session.last_command);
    if (!wanted.channel) return session.subscribed;
    return std::ranges::any_of(kChannelKinds, [&](ChannelKind kind) {
      return pubsub.subscriptions(session, kind).contains(*wanted.channel);
    });
  };
  std::size_t count = 0;
  on_every_node([&](const TestController& node) {
    for (const auto& [id, session] : node.engine_.sessions()) {
      count += belongs(node.pubsub_, *session) ? 1 : 0;
    }
  });
  return count >= wanted.count;
}

void TestController::add_client_waiter(Session& session, Millis timeout) {
  engine_.wake_at(
      state_->waiting_for_clients.try_emplace(session.id, real_time_after(timeout)).first->second);
}

bool TestController::wait_for(const Awaited& wanted, Millis timeout) {
  ++state_->threads_waiting_for_clients;
  const bool reached = state_->clients_changed.wait_until(engine_.lock(), real_time_after(timeout),
                                                          [&] { return is_reached(wanted); });
  --state_->threads_waiting_for_clients;
  return reached;
}

}  // namespace inlay::detail
