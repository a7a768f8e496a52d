#include <utility>

#include "inlay/testing.hpp"
#include "server/api/embedded_engine.hpp"
#include "server/api/local_client.hpp"
#include "server/core/engine.hpp"
#include "server/core/errors.hpp"
#include "server/features/test_controls/command_log.hpp"
#include "server/features/test_controls/faults.hpp"
#include "server/features/test_controls/keyspace_dump.hpp"
#include "server/features/test_controls/test_controller.hpp"

namespace inlay {

namespace {

using detail::Awaited;
using detail::CommandScope;
using detail::Engine;
using detail::TestController;

template <class Work>
auto refusing_misuse(Engine& engine, Work& work) {
  try {
    return work(engine.features().get<TestController>());
  } catch (const detail::CommandError& error) {
    throw UsageError(error.text().substr(error.text().find(' ') + 1));
  }
}

// For what only looks, and so is safe beside a busy script and after the server has stopped.
template <class Work>
auto look(Engine& engine, Work&& work) {
  if (engine.is_inherited()) detail::throw_forked();
  const CommandScope scope(engine);
  return refusing_misuse(engine, work);
}

template <class Work>
void change(Engine& engine, Work&& work) {
  if (engine.is_inherited()) detail::throw_forked();
  const CommandScope scope(engine);
  if (engine.is_stopped()) throw ConnectionError("the server has stopped");
  const auto when_idle = [&](TestController& controller) {
    detail::require_idle_nodes(engine);
    work(controller);
  };
  refusing_misuse(engine, when_idle);
  if (!engine.journals().commit()) throw Error("the change could not be written to the AOF");
}

}  // namespace

TestControls::TestControls(const Server& server)
    : engine_(detail::ServerAccess::engine_of(server)) {
  look(*engine_, [](TestController& controller) { controller.activate(); });
}

TestControls::Time TestControls::now() const {
  return look(*engine_, [&](TestController&) { return engine_->clock().now(); });
}

void TestControls::freeze() const {
  change(*engine_, [](TestController& controller) { controller.freeze_clock(); });
}

void TestControls::resume() const {
  change(*engine_, [](TestController& controller) { controller.resume_clock(); });
}

void TestControls::advance(std::chrono::milliseconds span) const {
  change(*engine_, [&](TestController& controller) { controller.advance_clock(span); });
}

void TestControls::set_time(Time time) const {
  change(*engine_, [&](TestController& controller) { controller.set_clock(time); });
}

FaultId TestControls::add_fault(Fault fault) const {
  FaultId id{};
  change(*engine_,
         [&](TestController& controller) { id = controller.faults().add(std::move(fault)); });
  return id;
}

std::uint64_t TestControls::hits(FaultId id) const {
  return look(*engine_, [&](TestController& controller) { return controller.faults().hits(id); });
}

bool TestControls::remove_fault(FaultId id) const {
  return look(*engine_, [&](TestController& controller) { return controller.remove_fault(id); });
}

std::vector<Fault> TestControls::faults() const {
  return look(*engine_, [](TestController& controller) { return controller.faults().all(); });
}

void TestControls::clear_faults() const {
  look(*engine_, [](TestController& controller) { controller.clear_faults(); });
}

void TestControls::begin_outage() const {
  change(*engine_,
         [](TestController& controller) { controller.begin_outage(std::nullopt, DataFate::kept); });
}

void TestControls::begin_outage(std::chrono::milliseconds length, DataFate data) const {
  change(*engine_, [&](TestController& controller) { controller.begin_outage(length, data); });
}

void TestControls::end_outage(DataFate data) const {
  change(*engine_, [&](TestController& controller) { controller.end_outage(data); });
}

void TestControls::save_checkpoint(std::string_view name) const {
  change(*engine_, [&](TestController& controller) { controller.save_checkpoint(name); });
}

void TestControls::restore_checkpoint(std::string_view name) const {
  change(*engine_, [&](TestController& controller) { controller.restore_checkpoint(name); });
}

void TestControls::reset(Clients clients) const {
  change(*engine_, [&](TestController& controller) { controller.reset_server(clients); });
}

void TestControls::seed(std::uint64_t seed) const {
  change(*engine_, [&](TestController& controller) { controller.seed(seed); });
}

std::vector<LoggedCommand> TestControls::command_log(Handshake handshake) const {
  return look(*engine_,
              [&](TestController& controller) { return controller.log().commands(handshake); });
}

void TestControls::clear_command_log() const {
  look(*engine_, [](TestController& controller) { controller.log().clear(); });
}

bool TestControls::wait_for_blocked(std::size_t count, std::chrono::milliseconds timeout) const {
  return look(*engine_, [&](TestController& controller) {
    return controller.wait_for({Awaited::Kind::blocked, count}, timeout);
  });
}

bool TestControls::wait_for_subscribers(std::size_t count,
                                        std::chrono::milliseconds timeout) const {
  return look(*engine_, [&](TestController& controller) {
    return controller.wait_for({Awaited::Kind::subscribed, count}, timeout);
  });
}

bool TestControls::wait_for_subscribers(std::string_view channel, std::size_t count,
                                        std::chrono::milliseconds timeout) const {
  return look(*engine_, [&](TestController& controller) {
    return controller.wait_for({Awaited::Kind::subscribed, count, channel}, timeout);
  });
}

bool TestControls::wait_for_hits(FaultId id, std::size_t count,
                                 std::chrono::milliseconds timeout) const {
  return look(*engine_, [&](TestController& controller) {
    controller.faults().require_known(id);
    return controller.wait_for({.kind = Awaited::Kind::hits, .count = count, .fault = id}, timeout);
  });
}

std::string TestControls::dump() const {
  return look(*engine_, [&](TestController&) { return detail::dump_keyspace(*engine_); });
}

}  // namespace inlay
