#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "protocol/args.hpp"

namespace inlay::detail {

// The key, or shard channel, by which a cluster routes a command. A command that is not known is
// taken to start with its key; if that is wrong, the cluster redirects it.
std::optional<std::string_view> routing_key(Args args);

// What a command means to a client of a cluster.
enum class ClusterUse : std::uint8_t {
  one_node,
  // It goes to every primary.
  every_node,
  scan,
  // It asks about the writes of the connection that was used last.
  wait,
  // It changes what each connection has to be told.
  login,
  multi,
  watch,
  end_of_transaction,
  // It starts or ends a feed of messages.
  listen,
  // It cannot work across nodes.
  refused,
};

ClusterUse cluster_use(Args args);

}  // namespace inlay::detail
