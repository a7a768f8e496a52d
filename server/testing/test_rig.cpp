#include "server/testing/test_rig.hpp"

#include <algorithm>
#include <condition_variable>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "server/access/access_control.hpp"
#include "server/engine/blocking.hpp"
#include "server/engine/dispatcher.hpp"
#include "server/engine/host.hpp"
#include "server/engine/pause.hpp"
#include "server/engine/slowlog.hpp"
#include "server/persistence/persistence.hpp"
#include "server/scripting/scripting.hpp"
#include "server/testing/checkpoint.hpp"
#include "server/testing/command_log.hpp"
#include "server/testing/faults.hpp"

namespace inlay::detail {
namespace {

// The clock stays where sums of times cannot overflow.
constexpr UnixTime kLatestTime = std::chrono::sys_days(std::chrono::year(10000) / 1 / 1);
constexpr std::string_view kErrClockRange =
    "ERR the clock must stay between the years 1970 and 9999";

RealTime real_time_after(Millis span) {
  return std::chrono::steady_clock::now() + std::min<Millis>(span, std::chrono::years(100));
}

bool is_control(const RegisteredCommand* command) {
  return command != nullptr && command->name.starts_with("inlay");
}

}  // namespace

struct TestRig::State {
  struct Outage {
    RealTime end;
    DataFate data;
  };
  using Alarms = std::map<SessionId, RealTime>;

  Faults faults;
  CommandLog log;
  std::map<std::string, Checkpoint, std::less<>> checkpoints;
  std::optional<Outage> outage;
  Alarms delayed;
  std::set<SessionId> losing_reply;
  Alarms watching_crowds;
  std::size_t threads_watching_crowds = 0;
  std::condition_variable_any crowd_changed;
};

TestRig::TestRig(Engine& engine)
    : engine_(engine), first_config_(std::make_unique<Config>(engine.config())) {
  if (engine.config().enable_test_commands) activate();
}

TestRig::~TestRig() = default;

void TestRig::activate() {
  if (!active()) state_ = std::make_unique<State>();
}

Faults& TestRig::faults() { return state_->faults; }
CommandLog& TestRig::log() { return state_->log; }

bool TestRig::takes(Session& session, const RegisteredCommand& command, Args args,
                    ReplyWriter& reply, bool resumed) {
  // No fault can lock a test out of its controls.
  if (resumed || is_control(&command)) return false;
  log().record(session, command, args);
  if (faults().all().empty()) return false;
  const std::optional<Fault> fault = faults().fire(session, command, args);
  if (!fault) return false;
  switch (fault->kind) {
    case Fault::Kind::error:
      engine_.dispatcher().refuse_as_is(session, &command, fault->text, reply);
      break;
    case Fault::Kind::disconnect: engine_.close_session(session); break;
    case Fault::Kind::drop_reply: state_->losing_reply.insert(session.id); return false;
    case Fault::Kind::delay:
      engine_.wake_at(state_->delayed[session.id] = real_time_after(fault->delay));
      engine_.blocking().postpone(session, args);
      break;
  }
  return true;
}

void TestRig::command_finished(Session& session) noexcept {
  if (!session.is_waiting() && state_->losing_reply.erase(session.id) > 0) {
    if (session.reply_mode == ReplyMode::on) session.connection->replies().discard_reply();
    session.closing = true;
  }
  if (state_->threads_watching_crowds > 0) state_->crowd_changed.notify_all();
  if (!state_->watching_crowds.empty() && !is_control(session.last_command)) engine_.wake_soon();
}

void TestRig::forget(Session& session) noexcept {
  if (!active()) return;
  state_->delayed.erase(session.id);
  state_->losing_reply.erase(session.id);
  state_->watching_crowds.erase(session.id);
}

void TestRig::tick() {
  if (!active()) return;
  const RealTime now = std::chrono::steady_clock::now();
  if (const auto outage = state_->outage) {
    outage->end <= now ? end_outage(outage->data) : engine_.wake_at(outage->end);
  }
  // What a resumed command does may change these maps, so copies are walked.
  for (const auto& [id, when] : State::Alarms(state_->delayed)) {
    if (when > now) {
      engine_.wake_at(when);
    } else if (state_->delayed.erase(id) > 0) {
      engine_.blocking().resume(*engine_.sessions().at(id));
    }
  }
  for (const auto& [id, when] : State::Alarms(state_->watching_crowds)) {
    Session& session = *engine_.sessions().at(id);
    const auto still_waits = [&] {
      return session.is_waiting() && is_control(session.last_command);
    };
    if (still_waits()) engine_.blocking().resume(session);
    if (still_waits() && when <= now) engine_.blocking().time_out(session);
    still_waits() ? engine_.wake_at(when) : static_cast<void>(state_->watching_crowds.erase(id));
  }
}

void TestRig::settle() {
  engine_.persistence().end_unit();
  engine_.settle();
}

void TestRig::freeze_clock() {
  engine_.clock().freeze();
  settle();
}

void TestRig::resume_clock() {
  engine_.clock().resume();
  settle();
}

void TestRig::advance_clock(Millis span) {
  if (span < Millis(0)) fail("ERR the clock advances only forwards; set it to go back");
  if (span >= kLatestTime - engine_.clock().now()) fail(kErrClockRange);
  engine_.clock().set(engine_.clock().precise() + span);
  settle();
}

void TestRig::set_clock(UnixTime time) {
  if (time < UnixTime() || time >= kLatestTime) fail(kErrClockRange);
  engine_.clock().set(time);
  settle();
}

bool TestRig::is_in_outage() const { return active() && state_->outage; }

void TestRig::begin_outage(std::optional<Millis> length, DataFate data) {
  state_->outage = {length ? real_time_after(*length) : RealTime::max(), data};
  engine_.wake_at(state_->outage->end);
  engine_.host().stop_listening();
  for (const auto& entry : engine_.sessions()) engine_.close_session(*entry.second);
}

void TestRig::end_outage(DataFate data) {
  if (!is_in_outage()) fail("ERR there is no outage to end");
  if (data == DataFate::lost) {
    erase_all_data(engine_);
    engine_.scripting().flush_scripts();
    engine_.persistence().end_unit();
  }
  engine_.host().listen();
  state_->outage.reset();
}

void TestRig::save_checkpoint(std::string_view name) {
  state_->checkpoints.insert_or_assign(std::string(name), Checkpoint(engine_));
}

void TestRig::restore_checkpoint(std::string_view name) {
  const auto found = state_->checkpoints.find(name);
  if (found == state_->checkpoints.end())
    fail("ERR no checkpoint is named '" + std::string(name) + "'");
  found->second.restore(engine_);
  settle();
}

void TestRig::reset() {
  Config& config = engine_.config();
  const Config previous = std::exchange(config, *first_config_);
  if (config.port == 0) config.port = previous.port;
  engine_.apply_config(previous);
  engine_.access().reset();
  engine_.host().wake();  // For the loop to follow the settings.
  if (is_in_outage()) end_outage(DataFate::kept);

  erase_all_data(engine_);
  engine_.scripting().flush_scripts();
  engine_.clock().reset();
  engine_.random() = Random(fresh_seed());
  engine_.pause().end();
  engine_.slowlog().clear();
  engine_.stats().reset();
  faults().clear();
  log().clear();
  state_->checkpoints.clear();
  for (auto& entry : state_->delayed) entry.second = RealTime();
  settle();
}

void TestRig::seed(std::uint64_t seed) {
  // A snapshot's cursors would not survive the new order.
  engine_.persistence().settle();
  engine_.random() = Random(seed);
  engine_.heap().set_hash_seed(engine_.random().next());
  engine_.keyspace().for_each([](DbIndex, Database& database) { database.reseed(); });
}

bool TestRig::has_gathered(const Crowd& crowd) const {
  const auto belongs = [&](const auto& entry) {
    Session& session = *entry.second;
    if (session.closing) return false;
    if (crowd.kind == Crowd::Kind::blocked)
      return session.is_waiting() && !is_control(session.last_command);
    if (!crowd.channel) return session.is_subscribed();
    return std::ranges::any_of(session.subscriptions,
                               [&](const auto& names) { return names.contains(*crowd.channel); });
  };
  return std::cmp_greater_equal(std::ranges::count_if(engine_.sessions(), belongs), crowd.count);
}

void TestRig::recheck(Session& session, Millis timeout) {
  engine_.wake_at(
      state_->watching_crowds.try_emplace(session.id, real_time_after(timeout)).first->second);
}

bool TestRig::wait_for(const Crowd& crowd, Millis timeout) {
  ++state_->threads_watching_crowds;
  const bool gathered = state_->crowd_changed.wait_until(engine_.gate(), real_time_after(timeout),
                                                         [&] { return has_gathered(crowd); });
  --state_->threads_watching_crowds;
  return gathered;
}

}  // namespace inlay::detail
