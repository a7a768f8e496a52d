#include "client/remote/session_tracker.hpp"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <utility>

#include "client/transport.hpp"
#include "protocol/number.hpp"

namespace inlay::detail {
namespace {

using Names = std::initializer_list<std::string_view>;

bool is_one_of(std::string_view arg, Names names) {
  return std::ranges::any_of(names, [&](std::string_view name) { return is_keyword(arg, name); });
}

bool starts_with(Args args, Names prefix) {
  return args.size() >= prefix.size() &&
         std::ranges::equal(args.first(prefix.size()), prefix, is_keyword);
}

struct Subscribing {
  std::string_view name;
  std::size_t kind;
  bool joins;
};

const Subscribing* find_subscribing(std::string_view name) {
  static constexpr Subscribing kCommands[] = {
      {"subscribe", 0, true},     {"unsubscribe", 0, false}, {"psubscribe", 1, true},
      {"punsubscribe", 1, false}, {"ssubscribe", 2, true},   {"sunsubscribe", 2, false},
  };
  for (const Subscribing& command : kCommands) {
    if (is_keyword(name, command.name)) return &command;
  }
  return nullptr;
}

std::string_view first_string(const Reply& aggregate) {
  const std::vector<Reply>& elements = aggregate.array();
  if (elements.empty() || elements[0].type() != Reply::Type::string) return {};
  return elements[0].string();
}

bool is_status(const Reply& reply, std::string_view text) {
  return reply.type() == Reply::Type::status && reply.string() == text;
}

bool ends_transaction(Args args) { return is_one_of(args[0], {"exec", "discard", "reset"}); }

// The argument that holds the timeout, and the milliseconds in its unit.
std::optional<std::pair<std::string_view, double>> find_timeout(Args args) {
  constexpr double kSecond = 1000;
  if (args.size() < 3) return std::nullopt;
  if (is_one_of(args[0], {"blpop", "brpop", "brpoplpush", "blmove", "bzpopmin", "bzpopmax"})) {
    return {{args.back(), kSecond}};
  }
  if (is_one_of(args[0], {"blmpop", "bzmpop"})) return {{args[1], kSecond}};
  if (is_one_of(args[0], {"wait", "waitaof"})) return {{args.back(), 1}};
  if (!is_one_of(args[0], {"xread", "xreadgroup"})) return std::nullopt;
  for (std::size_t i = 1; i + 1 < args.size() && !is_keyword(args[i], "streams"); ++i) {
    if (is_keyword(args[i], "block")) return {{args[i + 1], 1}};
    if (is_keyword(args[i], "group")) i += 2;
  }
  return std::nullopt;
}

}  // namespace

Login Login::from(const Address& address) {
  Login login{.db = std::to_string(address.db)};
  if (!address.login.user.empty()) login.credentials.push_back(address.login.user);
  if (address.login.password) login.credentials.push_back(*address.login.password);
  return login;
}

std::string Login::identity() const {
  std::string text = db;
  for (const std::string& part : credentials) {
    text.append(" ").append(std::to_string(part.size())).append(":").append(part);
  }
  return text;
}

std::vector<OwnedArgs> Login::commands() const {
  std::vector<OwnedArgs> all;
  if (!credentials.empty()) {
    OwnedArgs& auth = all.emplace_back(credentials);
    auth.insert(auth.begin(), "AUTH");
  }
  if (resp3) all.push_back({"HELLO", "3"});
  if (db != "0") all.push_back({"SELECT", db});
  if (!name.empty()) all.push_back({"CLIENT", "SETNAME", name});
  return all;
}

std::optional<std::chrono::milliseconds> blocking_time(Args args) {
  using std::chrono::milliseconds;
  const auto timeout = find_timeout(args);
  const auto amount = timeout ? parse_double(timeout->first) : std::nullopt;
  if (!amount || *amount < 0) return milliseconds(0);
  const double span = *amount * timeout->second;
  if (span == 0 || span > static_cast<double>(kLongestSpan.count())) return std::nullopt;
  return milliseconds(static_cast<std::int64_t>(std::ceil(span)));
}

const std::string* SessionTracker::script(std::string_view digest) const {
  const auto found = scripts_.find(to_lower(digest));
  return in_transaction_ || found == scripts_.end() ? nullptr : &found->second;
}

void SessionTracker::admit(std::span<const Args> commands) {
  bool queuing = in_transaction_;
  Lost lost = lost_;
  for (const Args args : commands) {
    if (starts_with(args, {"client", "reply", "off"}) ||
        starts_with(args, {"client", "reply", "skip"})) {
      throw UsageError("a client over a socket waits for every reply, so it cannot turn them off");
    }
    if (queuing && (find_subscribing(args[0]) != nullptr || is_keyword(args[0], "monitor"))) {
      throw UsageError("a client over a socket cannot subscribe within a transaction");
    }
    const bool is_multi = is_keyword(args[0], "multi");
    queuing = is_multi || (queuing && !ends_transaction(args));

    if (lost == Lost::nothing) continue;
    if (is_one_of(args[0], {"watch", "unwatch", "discard", "reset"}) ||
        (is_multi && lost == Lost::transaction)) {
      lost = Lost::nothing;
    } else if (is_multi) {
      lost_ = Lost::nothing;
      throw ConnectionError("the watched keys were lost with the connection; WATCH them again");
    } else if (lost != Lost::watch) {
      if (std::ranges::any_of(commands, ends_transaction)) lost_ = Lost::nothing;
      throw ConnectionError("the transaction was lost with the connection; DISCARD it to go on");
    }
  }
  lost_ = lost;
}

bool SessionTracker::is_subscribed() const {
  return !std::ranges::all_of(subscriptions_, [](const auto& names) { return names.empty(); });
}

bool SessionTracker::is_push(const Reply& reply, Args awaited) const {
  switch (reply.type()) {
    case Reply::Type::push:
      return awaited.empty() || find_subscribing(awaited[0]) == nullptr ||
             !is_keyword(first_string(reply), awaited[0]);
    case Reply::Type::array:
      return !login_.resp3 && is_subscribed() &&
             is_one_of(first_string(reply), {"message", "pmessage", "smessage"});
    // A MONITOR line starts with the time.
    case Reply::Type::status: return monitoring_ && reply.string().find_first_of("0123456789") == 0;
    default: return false;
  }
}

bool SessionTracker::note_reply(Args args, const Reply& reply) {
  if (in_transaction_ && is_status(reply, "QUEUED")) {
    OwnedArgs& kept = queued_.emplace_back();
    if (is_one_of(args[0], {"auth", "hello", "select", "client", "script"})) {
      kept.assign(args.begin(), args.end());
    }
  } else if (is_keyword(args[0], "exec")) {
    if (in_transaction_) end_transaction(reply);
  } else if (!reply.is_error()) {
    if (const Subscribing* command = find_subscribing(args[0])) {
      return note_confirmation(args, command->kind, command->joins, reply);
    }
    note_success(args, reply);
  }
  return true;
}

// There is one for each name, or when leaving without names, one for each subscription.
bool SessionTracker::note_confirmation(Args args, std::size_t kind, bool joins,
                                       const Reply& reply) {
  auto& names = subscriptions_[kind];
  if (const Reply& name = reply.array().at(1); joins) {
    names.insert(name.string());
  } else if (!name.is_nil()) {
    names.erase(name.string());
  }
  lost_messages_ = false;
  if (args.size() == 1 ? !names.empty() : ++confirmations_ < args.size() - 1) return false;
  confirmations_ = 0;
  return true;
}

void SessionTracker::note_success(Args args, const Reply& reply) {
  const auto is = [&](std::string_view name) { return is_keyword(args[0], name); };
  if (is("multi")) {
    in_transaction_ = true;
  } else if (is("discard")) {
    end_transaction({});
  } else if (is("watch") || is("unwatch")) {
    watching_ = is("watch");
  } else if (is("select")) {
    login_.db = args.back();
  } else if (is("auth")) {
    login_.credentials.assign(args.begin() + 1, args.end());
  } else if (is("hello")) {
    note_hello(args);
  } else if (is("reset")) {
    login_ = {};
    lost_messages_ = false;
    forget_server_state();
  } else if (is("monitor")) {
    monitoring_ = true;
    lost_messages_ = false;
  } else if (starts_with(args, {"client", "setname"})) {
    login_.name = args.back();
  } else if (starts_with(args, {"client", "tracking"})) {
    tracking_ = starts_with(args, {"client", "tracking", "on"});
    lost_messages_ = false;
  } else if (starts_with(args, {"script", "load"})) {
    scripts_.try_emplace(reply.string(), args.back());
  } else if (starts_with(args, {"script", "flush"})) {
    scripts_.clear();
  }
}

void SessionTracker::note_hello(Args args) {
  if (args.size() > 1) login_.resp3 = args[1] == "3";
  for (std::size_t i = 2; i + 1 < args.size(); i += 2) {
    if (is_keyword(args[i], "setname")) {
      login_.name = args[i + 1];
    } else if (i + 2 < args.size()) {
      login_.credentials = {std::string(args[i + 1]), std::string(args[i + 2])};
      ++i;
    }
  }
}

void SessionTracker::end_transaction(const Reply& reply) {
  const std::vector<OwnedArgs> queued = std::exchange(queued_, {});
  in_transaction_ = watching_ = false;
  if (reply.type() != Reply::Type::array) return;
  for (std::size_t i = 0; i < std::min(queued.size(), reply.array().size()); ++i) {
    if (queued[i].empty() || reply.array()[i].is_error()) continue;
    const std::vector<std::string_view> args(queued[i].begin(), queued[i].end());
    note_success(args, reply.array()[i]);
  }
}

bool SessionTracker::holds_state() const { return is_listening() || in_transaction_ || watching_; }

bool SessionTracker::note_loss(std::span<const Args> unanswered) {
  const bool held_state = holds_state();
  lost_messages_ = lost_messages_ || is_listening();
  // A caller that has asked for the transaction's end will not carry it on.
  if (std::ranges::none_of(unanswered, ends_transaction)) {
    if (watching_) lost_ = Lost::watch;
    if (in_transaction_) lost_ = watching_ ? Lost::watched_transaction : Lost::transaction;
  }
  forget_server_state();
  return held_state;
}

void SessionTracker::forget_server_state() {
  in_transaction_ = watching_ = monitoring_ = tracking_ = false;
  queued_.clear();
  subscriptions_ = {};
  confirmations_ = 0;
}

}  // namespace inlay::detail
