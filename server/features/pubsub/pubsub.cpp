#include "server/features/pubsub/pubsub.hpp"

#include "server/core/dispatcher.hpp"
#include "server/core/glob.hpp"

namespace inlay::detail {

void PubSub::subscribe(Session& session, ChannelKind kind, std::string_view name) {
  if (!session.channels(kind).emplace(name).second) return;
  ++session.subscription_count;
  try {
    all_[static_cast<std::size_t>(kind)][std::string(name)].emplace(session.id, &session);
  } catch (...) {
    unsubscribe(session, kind, name);
    throw;
  }
}

void PubSub::unsubscribe(Session& session, ChannelKind kind, std::string_view name) noexcept {
  const auto own = session.channels(kind).find(name);
  if (own == session.channels(kind).end()) return;
  Channels& all = all_[static_cast<std::size_t>(kind)];
  if (const auto found = all.find(name); found != all.end()) {
    found->second.erase(session.id);
    if (found->second.empty()) all.erase(found);
  }
  session.channels(kind).erase(own);
  --session.subscription_count;
}

void PubSub::forget(Session& session) noexcept {
  for (const ChannelKind kind : {ChannelKind::channel, ChannelKind::pattern, ChannelKind::shard}) {
    const auto& names = session.channels(kind);
    while (!names.empty()) unsubscribe(session, kind, *names.begin());
  }
}

std::size_t PubSub::deliver(const Channels::value_type& subscribers, Args args) noexcept {
  for (const auto& subscriber : subscribers.second) {
    engine_.dispatcher().push(*subscriber.second, [&](ReplyWriter& out) {
      out.push(args.size());
      for (const std::string_view arg : args) out.bulk(arg);
    });
  }
  return subscribers.second.size();
}

// `args` are the message's kind, its channel and its text.
std::size_t PubSub::deliver(ChannelKind kind, Args args) noexcept {
  const auto found = channels(kind).find(args[1]);
  return found == channels(kind).end() ? 0 : deliver(*found, args);
}

std::size_t PubSub::publish(std::string_view channel, std::string_view message) noexcept {
  using namespace std::string_view_literals;
  std::size_t count = deliver(ChannelKind::channel, std::array{"message"sv, channel, message});
  for (const auto& subscribers : channels(ChannelKind::pattern)) {
    const std::string_view pattern = subscribers.first;
    if (!glob_matches(pattern, channel)) continue;
    count += deliver(subscribers, std::array{"pmessage"sv, pattern, channel, message});
  }
  return count;
}

std::size_t PubSub::publish_to_shard(std::string_view channel, std::string_view message) noexcept {
  return deliver(ChannelKind::shard, std::array{std::string_view("smessage"), channel, message});
}

}  // namespace inlay::detail
