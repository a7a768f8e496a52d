#include "server/features/topology/topology.hpp"

#include "server/config/codecs.hpp"
#include "server/core/call.hpp"
#include "server/features/persistence/settings.hpp"

namespace inlay::detail {
namespace {

std::string read_master_name(const std::string& arg) {
  const auto is_plain = [](char c) { return c > ' ' && c <= '~' && c != ','; };
  if (arg.empty() || !std::ranges::all_of(arg, is_plain)) {
    throw ConfigError("the name needs letters, and can have no space or comma");
  }
  return arg;
}

// Several nodes keep no files, so for them the defaults that write some do not apply.
void keep_no_files(Config& config, const GivenDirectives& given) {
  if (config.get<TopologySettings>().node_count() == 1) return;
  auto& persistence = config.edit<PersistenceSettings>();
  if (!given.contains("save")) persistence.save.clear();
  if (!given.contains("appendonly")) persistence.appendonly = false;
}

}  // namespace

bool Topology::intercept(Call& call) {
  if (!is_failed() || call.command().flags.any(kNeverHeld)) return false;
  engine_.close_session(call.session());
  return true;
}

void Topology::attach(Session& client) noexcept {
  if (is_failed() && !client.connection->is_in_process()) client.closing = true;
}

void Topology::open() {
  const bool is_alone = engine_.nodes().size() == 1;
  if (!engine_.is_first_node() || (is_alone && engine_.config().mode != ServerMode::cluster))
    return;
  const bool has_sentinel = engine_.config().mode == ServerMode::sentinel;
  layout_ = std::make_shared<Layout>(engine_.nodes().subspan(has_sentinel ? 1 : 0),
                                     engine_.settings<TopologySettings>().shard_count());
  for (const Node& node : layout_->nodes()) {
    auto& other = node.engine.features().get<Topology>();
    other.layout_ = layout_;
    other.node_ = &node;
    other.subscribe(Hook::before_command, true);
  }
}

void Topology::start() {
  if (!has_layout()) return;
  layout_->restore();
  for (const Node& node : layout_->nodes()) node.replication.keep_up();
}

void Topology::reset() {
  if (has_layout() && engine_.is_first_node()) layout_->restore();
}

void Topology::add_directives(DirectiveTable& table) {
  using namespace codec;
  using enum Change;
  static constexpr Directive kRows[] = {
      unlisted(
          {"topology", choice<&TopologySettings::topology>("standalone|cluster|sentinel"),
           "Start a cluster, or a sentinel and what it watches, in this one process. The first "
           "node, or the sentinel, has `port`, and the others have free ports.",
           never}),
      unlisted({"shards", integer<&TopologySettings::shards, 1, 64>(),
                "How many primaries `topology cluster` has.", never}),
      unlisted({"replicas", integer<&TopologySettings::replicas, 0, 8>(),
                "How many replicas each primary has in this process.", never}),
      unlisted({"sentinel-master-name",
                text<&TopologySettings::sentinel_master_name, read_master_name>("name"),
                "The name by which the sentinel knows its primary.", never}),
  };
  table.effective.push_back({"Topology", kRows, keep_no_files});
}

}  // namespace inlay::detail
