#include "server/features/sentinel/sentinel.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "server/core/client_info.hpp"
#include "server/core/command_table.hpp"
#include "server/core/dispatcher.hpp"
#include "server/core/info_report.hpp"

namespace inlay::detail {

void Sentinel::start() {
  host_ = local_host_for(engine_.config().bind.front());
  layout().set_observer(*this);
  subscribe(Hook::before_command, true);
}

const std::string& Sentinel::host_for(const Session& client) {
  return host_ = detail::host_for(engine_, client);
}

bool Sentinel::intercept(Call& call) {
  constexpr std::string_view kKnown[] = {"acl",      "auth",       "client",    "command",
                                         "hello",    "info",       "inlay",     "ping",
                                         "role",     "psubscribe", "publish",   "punsubscribe",
                                         "sentinel", "shutdown",   "subscribe", "unsubscribe"};
  const RegisteredCommand& command = call.command();
  if (std::ranges::count(kKnown, (command.parent != nullptr ? *command.parent : command).name) >
      0) {
    return false;
  }
  engine_.dispatcher().refuse(call.session(), nullptr, CommandTable().unknown_error(call.args()),
                              call.reply());
  return true;
}

// These two mean something else to a sentinel.
bool Sentinel::divert(Call& call) {
  if (call.command().name == "publish") {
    engine_.dispatcher().refuse(call.session(), &call.command(),
                                "ERR Only HELLO messages are accepted by Sentinel instances.",
                                call.reply());
    return true;
  }
  if (call.command().name != "role") return false;
  call.reply().array(2);
  call.reply().bulk("sentinel");
  call.reply().bulks(std::array{master_name()});
  return true;
}

void Sentinel::info(InfoSection section, InfoReport& report) {
  if (section != InfoSection::sentinel) return;
  report.add("sentinel_masters", 1);
  report.add("sentinel_tilt", 0);
  report.add("sentinel_tilt_since_seconds", -1);
  report.add("sentinel_total_tilt", 0);
  report.add("sentinel_running_scripts", 0);
  report.add("sentinel_scripts_queue_length", 0);
  report.add("sentinel_simulate_failure_flags", 0);
  report.add("master0", fmt::format("name={},status={},address={}:{},slaves={},sentinels=1",
                                    master_name(), primary().is_failed ? "odown" : "ok", host_,
                                    primary().port(), layout().replicas(0).size()));
}

std::string Sentinel::title_of(const Node& node) const {
  const std::string master = fmt::format("{} {} {}", master_name(), host_, primary().port());
  if (&node == &primary()) return "master " + master;
  return fmt::format("slave {0}:{1} {0} {1} @ {2}", host_, node.port(), master);
}

void Sentinel::health_changed(const Node& node) {
  pubsub_.publish(node.is_failed ? "+sdown" : "-sdown", title_of(node));
  if (&node != &primary()) return;
  node.is_failed ? pubsub_.publish("+odown", title_of(node) + " #quorum 1/1")
                 : pubsub_.publish("-odown", title_of(node));
}

void Sentinel::failover_begins(const Node& former, const Node& successor) {
  pubsub_.publish("+new-epoch", std::to_string(layout().current_epoch()));
  pubsub_.publish("+try-failover", title_of(former));
  pubsub_.publish("+selected-slave", title_of(successor));
  // A sentinel drops the clients of each node that it reconfigures, so that they ask it again.
  for (const Node& node : layout().nodes()) {
    for (const auto& [id, client] : node.engine.sessions()) {
      if (client->peer == PeerRole::client) node.engine.close_session(*client);
    }
  }
  pubsub_.publish("+promoted-slave", title_of(successor));
}

void Sentinel::failover_ended(const Node& former, const Node& successor) {
  const std::string from = fmt::format("{} {} {}", master_name(), host_, former.port());
  pubsub_.publish("+failover-end", "master " + from);
  pubsub_.publish("+switch-master", fmt::format("{} {} {}", from, host_, successor.port()));
  for (const Node* node : layout().replicas(0)) pubsub_.publish("+slave", title_of(*node));
}

}  // namespace inlay::detail
