#include "server/features/pubsub/pubsub.hpp"

#include "server/config/codecs.hpp"
#include "server/core/client_info.hpp"
#include "server/core/dispatcher.hpp"
#include "server/core/glob.hpp"
#include "server/core/info_report.hpp"

namespace inlay::detail {

namespace {

constexpr std::size_t index_of(ChannelKind kind) { return static_cast<std::size_t>(kind); }

// In the order in which they are printed. "A" stands for the first eleven.
constexpr std::pair<char, EventClass> kEventLetters[] = {{'g', EventClass::generic},
                                                         {'$', EventClass::string},
                                                         {'l', EventClass::list},
                                                         {'s', EventClass::set},
                                                         {'h', EventClass::hash},
                                                         {'z', EventClass::zset},
                                                         {'x', EventClass::expired},
                                                         {'e', EventClass::evicted},
                                                         {'t', EventClass::stream},
                                                         {'d', EventClass::module},
                                                         {'a', EventClass::array},
                                                         {'n', EventClass::new_key},
                                                         {'o', EventClass::overwritten},
                                                         {'c', EventClass::type_changed},
                                                         {'K', EventClass::keyspace},
                                                         {'E', EventClass::keyevent},
                                                         {'m', EventClass::key_miss},
                                                         {'S', EventClass::subkeyspace},
                                                         {'T', EventClass::subkeyevent},
                                                         {'I', EventClass::subkeyspace_item},
                                                         {'V', EventClass::subkeyspace_event}};

constexpr std::uint32_t kAllEvents = [] {
  std::uint32_t bits = 0;
  for (const auto& [letter, kind] : std::span(kEventLetters).first(11)) {
    bits |= static_cast<std::uint32_t>(kind);
  }
  return bits;
}();

void parse_events(const Directive&, Codec::ArgList args, Config& config) {
  EventMask mask;
  for (const char wanted : args[0]) {
    std::uint32_t bits = wanted == 'A' ? kAllEvents : 0;
    for (const auto& [letter, kind] : kEventLetters) {
      if (letter == wanted) bits = static_cast<std::uint32_t>(kind);
    }
    if (bits == 0)
      throw ConfigError("Invalid event class character. Use 'Ag$lshzxeKEtmdnocaSTIV'.");
    mask.bits |= bits;
  }
  config.notify_keyspace_events = mask;
}

std::string print_events(const Directive&, const Config& config) {
  EventMask mask = config.notify_keyspace_events;
  std::string letters;
  if ((mask.bits & kAllEvents) == kAllEvents) {
    letters = "A";
    mask.bits &= ~kAllEvents;
  }
  for (const auto& [letter, kind] : kEventLetters) {
    if (mask.has(kind)) letters += letter;
  }
  return letters;
}

}  // namespace

PubSub::PubSub(Engine& engine, AccessControl& access) : Feature(engine) {
  access.set_subscription_check([this, &access](const Session& client) {
    return std::ranges::all_of(kChannelKinds, [&](ChannelKind kind) {
      return std::ranges::all_of(subscriptions(client, kind), [&](std::string_view name) {
        return access.user_of(client).permits_channel(kind, name);
      });
    });
  });
}

const PubSub::Names& PubSub::subscriptions(const Session& session, ChannelKind kind) const {
  return session.subscribed ? (*by_session_.find(session))[index_of(kind)] : no_names_;
}

void PubSub::subscribe(Session& session, ChannelKind kind, std::string_view name) {
  if (!by_session_.get(session)[index_of(kind)].emplace(name).second) return;
  subscriber_count_ += !session.subscribed;
  Feature::subscribe(session, session.subscribed = true);
  try {
    by_channel_[index_of(kind)][std::string(name)].emplace(session.id, &session);
  } catch (...) {
    unsubscribe(session, kind, name);
    throw;
  }
}

void PubSub::unsubscribe(Session& session, ChannelKind kind, std::string_view name) noexcept {
  if (!session.subscribed) return;
  std::array<Names, 3>& names = *by_session_.find(session);
  const auto own = names[index_of(kind)].find(name);
  if (own == names[index_of(kind)].end()) return;
  Channels& all = by_channel_[index_of(kind)];
  if (const auto found = all.find(name); found != all.end()) {
    found->second.erase(session.id);
    if (found->second.empty()) all.erase(found);
  }
  names[index_of(kind)].erase(own);
  session.subscribed = !std::ranges::all_of(names, std::ranges::empty);
  subscriber_count_ -= !session.subscribed;
  Feature::subscribe(session, session.subscribed);
}

bool PubSub::release(Session& session) noexcept {
  const bool was_subscribed = session.subscribed;
  for (const ChannelKind kind : kChannelKinds) {
    const Names& names = subscriptions(session, kind);
    while (!names.empty()) unsubscribe(session, kind, *names.begin());
  }
  return was_subscribed;
}

std::optional<std::string> PubSub::refusal(Call& call) {
  // As in Redis, the error for a refused write takes precedence over this one.
  if (call.reply().resp3() || call.command().flags.any(kWhileSubscribed) ||
      engine_.admission().refuses_write(call)) {
    return std::nullopt;
  }
  return fmt::format(
      "ERR Can't execute '{}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are "
      "allowed in this context",
      call.command().name);
}

void PubSub::keyspace_event(DbIndex db, std::string_view event, std::string_view key,
                            const Subkeys& subkeys) noexcept {
  if (channels(ChannelKind::channel).empty() && channels(ChannelKind::pattern).empty()) return;
  const EventMask mask = engine_.config().notify_keyspace_events;
  try {
    if (mask.has(EventClass::keyspace)) {
      publish(fmt::format("__keyspace@{}__:{}", to_number(db), key), event);
    }
    if (mask.has(EventClass::keyevent)) {
      publish(fmt::format("__keyevent@{}__:{}", to_number(db), event), key);
    }
    if (subkeys.size() > 0 && mask.has(EventClass::any_subkey_channel)) {
      publish_subkeys(db, event, key, subkeys);
    }
  } catch (const std::bad_alloc&) {
    // Events are delivered at most once.
  }
}

void PubSub::publish_subkeys(DbIndex db, std::string_view event, std::string_view key,
                             const Subkeys& subkeys) {
  const EventMask mask = engine_.config().notify_keyspace_events;
  const auto number = to_number(db);
  std::string list;
  for (std::size_t i = 0; i < subkeys.size(); ++i) {
    list += fmt::format("{}{}:{}", i > 0 ? "," : "", subkeys[i].size(), subkeys[i]);
  }
  if (mask.has(EventClass::subkeyspace)) {
    publish(fmt::format("__subkeyspace@{}__:{}", number, key), fmt::format("{}|{}", event, list));
  }
  if (mask.has(EventClass::subkeyevent)) {
    publish(fmt::format("__subkeyevent@{}__:{}", number, event),
            fmt::format("{}:{}|{}", key.size(), key, list));
  }
  // A line break ends the key in this channel's name, so a key that holds one has no such channel.
  if (mask.has(EventClass::subkeyspace_item) && key.find('\n') == std::string_view::npos) {
    for (std::size_t i = 0; i < subkeys.size(); ++i) {
      publish(fmt::format("__subkeyspaceitem@{}__:{}\n{}", number, key, subkeys[i]), event);
    }
  }
  if (mask.has(EventClass::subkeyspace_event)) {
    publish(fmt::format("__subkeyspaceevent@{}__:{}|{}", number, event, key), list);
  }
}

void PubSub::describe(const Session& session, ClientInfo& info) const {
  if (session.subscribed) info.flags += 'P';
  info.sub = subscriptions(session, ChannelKind::channel).size();
  info.psub = subscriptions(session, ChannelKind::pattern).size();
  info.ssub = subscriptions(session, ChannelKind::shard).size();
}

void PubSub::info(InfoSection section, InfoReport& report) {
  if (section == InfoSection::clients) {
    report.add("pubsub_clients", subscriber_count_);
  } else if (section == InfoSection::stats) {
    report.add("pubsub_channels", channels(ChannelKind::channel).size());
    report.add("pubsub_patterns", channels(ChannelKind::pattern).size());
    report.add("pubsubshard_channels", channels(ChannelKind::shard).size());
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

void PubSub::add_directives(DirectiveTable& table) {
  static constexpr Directive kRows[] = {
      {"notify-keyspace-events",
       {"letters", parse_events, print_events},
       "Which keyspace events are published, in Redis's letters."},
  };
  table.effective.push_back({"Pub/sub", kRows});
}

}  // namespace inlay::detail
