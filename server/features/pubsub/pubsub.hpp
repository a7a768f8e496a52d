#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "server/core/engine.hpp"
#include "server/features/access/access_control.hpp"

namespace inlay::detail {

inline constexpr std::array kChannelKinds = {ChannelKind::channel, ChannelKind::pattern,
                                             ChannelKind::shard};

// Who is subscribed to what, and the delivery of messages and keyspace events.
class PubSub final : public Feature {
 public:
  using Channels = std::map<std::string, std::map<SessionId, Session*>, std::less<>>;

  using Names = std::set<std::string, std::less<>>;

  PubSub(Engine& engine, AccessControl& access);
  static void add_commands(CommandTable& table);
  static void add_directives(DirectiveTable& table);

  void subscribe(Session& session, ChannelKind kind, std::string_view name);
  void unsubscribe(Session& session, ChannelKind kind, std::string_view name) noexcept;
  const Names& subscriptions(const Session& session, ChannelKind kind) const;

  // These return the number of subscribers that received the message.
  std::size_t publish(std::string_view channel, std::string_view message) noexcept;
  std::size_t publish_to_shard(std::string_view channel, std::string_view message) noexcept;

  const Channels& channels(ChannelKind kind) const {
    return by_channel_[static_cast<std::size_t>(kind)];
  }

  std::optional<std::string> refusal(Call& call) override;
  void keyspace_event(DbIndex db, std::string_view event, std::string_view key,
                      const Subkeys& subkeys) noexcept override;
  bool release(Session& session) noexcept override;
  void describe(const Session& session, ClientInfo& info) const override;
  void info(InfoSection section, InfoReport& report) override;

 private:
  void publish_subkeys(DbIndex db, std::string_view event, std::string_view key,
                       const Subkeys& subkeys);
  std::size_t deliver(const Channels::value_type& subscribers, Args args) noexcept;
  std::size_t deliver(ChannelKind kind, Args args) noexcept;

  SessionSlot<std::array<Names, 3>> by_session_{*this};
  std::size_t subscriber_count_ = 0;
  Names no_names_;
  std::array<Channels, 3> by_channel_;
};

}  // namespace inlay::detail
