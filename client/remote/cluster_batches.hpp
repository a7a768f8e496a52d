#pragma once

// What goes to several nodes of a cluster at once.

#include <optional>
#include <span>
#include <vector>

#include "client/remote/cluster_router.hpp"

namespace inlay::detail {

// One round trip for each node. None, with nothing sent, unless each command is for one node or is
// within a whole transaction.
std::optional<std::vector<Reply>> run_by_node(ClusterRouter& router,
                                              std::span<const Args> commands);

// Counts are added up and lists are joined. Otherwise it gives one reply, an error if there is one.
Reply run_on_every_primary(ClusterRouter& router, Args args);

// Scans one primary after another. The cursor is "<primary>:<its cursor>".
Reply scan_cluster(ClusterRouter& router, Args args);

}  // namespace inlay::detail
