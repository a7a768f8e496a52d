#include <utility>

#include "inlay/testing.hpp"
#include "server/engine/engine.hpp"
#include "server/engine/errors.hpp"
#include "server/local_client.hpp"
#include "server/scripting/scripting.hpp"
#include "server/testing/command_log.hpp"
#include "server/testing/faults.hpp"
#include "server/testing/keyspace_dump.hpp"
#include "server/testing/test_rig.hpp"

namespace inlay {

struct detail::ServerAccess {
  static const std::shared_ptr<Engine>& engine_of(const Server& server) {
    static_cast<void>(server.port());  // It refuses a server that has been moved from.
    return server.engine_;
  }
};

namespace {

using detail::Crowd;
using detail::Engine;
using detail::TestRig;

// For what only looks, and so is safe beside a busy script and after the server has stopped.
template <class Work>
auto look(Engine& engine, Work&& work) {
  if (engine.is_inherited()) detail::throw_forked();
  const Engine::Turn turn(engine);
  return work(engine.test_rig());
}

template <class Work>
void change(Engine& engine, Work&& work) {
  if (engine.is_inherited()) detail::throw_forked();
  const Engine::Turn turn(engine);
  if (engine.is_stopped()) throw ConnectionError("the server has stopped");
  if (engine.scripting().is_busy()) throw UsageError("the server is busy running a script");
  try {
    work(engine.test_rig());
  } catch (const detail::CommandError& error) {
    throw UsageError(error.text().substr(error.text().find(' ') + 1));
  }
  if (!engine.commit()) throw Error("the change could not be written to the AOF");
}

}  // namespace

TestControls::TestControls(const Server& server)
    : engine_(detail::ServerAccess::engine_of(server)) {
  look(*engine_, [](TestRig& rig) { rig.activate(); });
}

TestControls::Time TestControls::now() const {
  return look(*engine_, [&](TestRig&) { return engine_->clock().now(); });
}

void TestControls::freeze() const {
  change(*engine_, [](TestRig& rig) { rig.freeze_clock(); });
}

void TestControls::resume() const {
  change(*engine_, [](TestRig& rig) { rig.resume_clock(); });
}

void TestControls::advance(std::chrono::milliseconds span) const {
  change(*engine_, [&](TestRig& rig) { rig.advance_clock(span); });
}

void TestControls::set_time(Time time) const {
  change(*engine_, [&](TestRig& rig) { rig.set_clock(time); });
}

void TestControls::add_fault(Fault fault) const {
  change(*engine_, [&](TestRig& rig) { rig.faults().add(std::move(fault)); });
}

std::vector<Fault> TestControls::faults() const {
  return look(*engine_, [](TestRig& rig) { return rig.faults().all(); });
}

void TestControls::clear_faults() const {
  look(*engine_, [](TestRig& rig) { rig.faults().clear(); });
}

void TestControls::begin_outage() const {
  change(*engine_, [](TestRig& rig) { rig.begin_outage(std::nullopt, DataFate::kept); });
}

void TestControls::end_outage(DataFate data) const {
  change(*engine_, [&](TestRig& rig) { rig.end_outage(data); });
}

void TestControls::save_checkpoint(std::string_view name) const {
  change(*engine_, [&](TestRig& rig) { rig.save_checkpoint(name); });
}

void TestControls::restore_checkpoint(std::string_view name) const {
  change(*engine_, [&](TestRig& rig) { rig.restore_checkpoint(name); });
}

void TestControls::reset() const {
  change(*engine_, [](TestRig& rig) { rig.reset(); });
}

void TestControls::seed(std::uint64_t seed) const {
  change(*engine_, [&](TestRig& rig) { rig.seed(seed); });
}

std::vector<LoggedCommand> TestControls::command_log() const {
  return look(*engine_, [](TestRig& rig) { return rig.log().commands(); });
}

void TestControls::clear_command_log() const {
  look(*engine_, [](TestRig& rig) { rig.log().clear(); });
}

bool TestControls::wait_for_blocked(std::size_t count, std::chrono::milliseconds timeout) const {
  return look(*engine_,
              [&](TestRig& rig) { return rig.wait_for({Crowd::Kind::blocked, count}, timeout); });
}

bool TestControls::wait_for_subscribers(std::size_t count,
                                        std::chrono::milliseconds timeout) const {
  return look(*engine_, [&](TestRig& rig) {
    return rig.wait_for({Crowd::Kind::subscribed, count}, timeout);
  });
}

bool TestControls::wait_for_subscribers(std::string_view channel, std::size_t count,
                                        std::chrono::milliseconds timeout) const {
  return look(*engine_, [&](TestRig& rig) {
    return rig.wait_for({Crowd::Kind::subscribed, count, channel}, timeout);
  });
}

std::string TestControls::dump() const {
  return look(*engine_, [&](TestRig&) { return detail::dump_keyspace(*engine_); });
}

}  // namespace inlay
