#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>

#include "server/core/engine.hpp"

namespace inlay::detail {

// Who is subscribed to what. Used under the command lock.
class PubSub {
 public:
  using Channels = std::map<std::string, std::map<SessionId, Session*>, std::less<>>;

  explicit PubSub(Engine& engine) : engine_(engine) {}

  void subscribe(Session& session, ChannelKind kind, std::string_view name);
  void unsubscribe(Session& session, ChannelKind kind, std::string_view name) noexcept;
  void forget(Session& session) noexcept;

  // These return how many received it.
  std::size_t publish(std::string_view channel, std::string_view message) noexcept;
  std::size_t publish_to_shard(std::string_view channel, std::string_view message) noexcept;

  const Channels& channels(ChannelKind kind) const { return all_[static_cast<std::size_t>(kind)]; }
  bool has_listeners() const {
    return !channels(ChannelKind::channel).empty() || !channels(ChannelKind::pattern).empty();
  }

 private:
  std::size_t deliver(const Channels::value_type& subscribers, Args args) noexcept;
  std::size_t deliver(ChannelKind kind, Args args) noexcept;

  Engine& engine_;
  std::array<Channels, 3> all_;
};

}  // namespace inlay::detail
