// Replication's lines of INFO.

#include <fmt/format.h>

#include "server/core/info_report.hpp"
#include "server/features/replication/replication.hpp"

namespace inlay::detail {
namespace {

std::int64_t seconds_ago(RealTime time) {
  return std::chrono::floor<std::chrono::seconds>(std::chrono::steady_clock::now() - time).count();
}

}  // namespace

void Replication::info(InfoSection section, InfoReport& report) {
  if (section == InfoSection::memory) {
    report.add("mem_replication_backlog", state_ ? state_->history.memory() : 0);
  } else if (section == InfoSection::stats) {
    const SyncCounts counts = state_ ? state_->replicas.counts() : SyncCounts();
    report.add("sync_full", counts.full);
    report.add("sync_partial_ok", counts.continued);
    report.add("sync_partial_err", counts.not_continued);
  } else if (section == InfoSection::replication) {
    report.add("role", is_replica() ? "slave" : "master");
    if (is_replica()) report_link(report);
    report_stream(report);
  }
}

void Replication::report_link(InfoReport& report) const {
  const PrimaryLink* link = state_->link.get();
  const bool is_up = link_state() == LinkState::connected;
  const std::int64_t silence = link != nullptr ? seconds_ago(link->last_heard()) : 0;
  report.add("master_host", primary().host);
  report.add("master_port", primary().port);
  report.add("master_link_status", is_up ? "up" : "down");
  report.add("master_last_io_seconds_ago", is_up ? silence : -1);
  report.add("master_sync_in_progress", int{link_state() == LinkState::sync});
  report.add("slave_read_repl_offset", offset());
  report.add("slave_repl_offset", offset());
  if (!is_up) {
    const std::optional<RealTime> since = link != nullptr ? link->down_since() : std::nullopt;
    report.add("master_link_down_since_seconds", since ? seconds_ago(*since) : -1);
  }
  report.add("slave_priority", settings().replica_priority);
  report.add("slave_read_only", int{settings().replica_read_only});
  report.add("replica_announced", 1);
}

void Replication::report_stream(InfoReport& report) const {
  const std::vector<ReplicaStatus> all = replicas();
  report.add("connected_slaves", all.size());
  if (settings().min_replicas_to_write > 0 && settings().min_replicas_max_lag.count() > 0) {
    report.add("min_slaves_good_slaves", count_good_replicas());
  }
  for (const ReplicaStatus& replica : all) {
    report.add(
        fmt::format("slave{}", &replica - all.data()),
        fmt::format("ip={},port={},state={},offset={},lag={}", replica.address.host,
                    replica.address.port, replica.state, replica.offset, replica.lag.count()));
  }
  const char* const stage = is_replica() ? "failover-in-progress" : "waiting-for-sync";
  report.add("master_failover_state", is_failing_over() ? stage : "no-failover");

  const History unused(*ReplicationId::parse(engine_.run_id()));
  const History& history = state_ ? state_->history : unused;
  const StreamPosition& previous = history.previous();
  const auto kept = static_cast<std::int64_t>(history.backlog_size());
  report.add("master_replid", history.position().id.view());
  report.add("master_replid2", previous.id.view());
  report.add("master_repl_offset", history.offset());
  report.add("second_repl_offset", previous.offset < 0 ? -1 : previous.offset + 1);
  report.add("repl_backlog_active", int{history.is_active()});
  report.add("repl_backlog_size", settings().repl_backlog_size);
  report.add("repl_backlog_first_byte_offset",
             history.is_active() ? history.offset() - kept + 1 : 0);
  report.add("repl_backlog_histlen", kept);
}

}  // namespace inlay::detail
