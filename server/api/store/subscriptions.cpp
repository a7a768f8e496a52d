#include "server/api/store/subscriptions.hpp"

#include <algorithm>
#include <utility>

#include "client/reply_builder.hpp"

namespace inlay::detail {
namespace {

constexpr std::array<std::string_view, 3> kJoin = {"subscribe", "psubscribe", "ssubscribe"};
constexpr std::array<std::string_view, 3> kLeave = {"unsubscribe", "punsubscribe", "sunsubscribe"};

}  // namespace

bool Subscriptions::is_subscribing(std::string_view name) {
  constexpr std::string_view kEnding = kJoin[0];
  return name.size() >= kEnding.size() &&
         is_keyword(name.substr(name.size() - kEnding.size()), kEnding);
}

void Subscriptions::note(Args args) {
  if (is_keyword(args[0], "reset")) *this = {};
  const bool is_tracking =
      args.size() > 2 && is_keyword(args[0], "client") && is_keyword(args[1], "tracking");
  if (is_tracking || is_keyword(args[0], "monitor")) {
    has_feed_ = !is_tracking || is_keyword(args[2], "on");
    has_lost_feed_ = false;
  }
  for (std::size_t kind = 0; kind < names_.size(); ++kind) {
    if (is_keyword(args[0], kJoin[kind])) {
      for (const std::string_view name : args.subspan(1)) names_[kind].emplace(name);
    } else if (is_keyword(args[0], kLeave[kind])) {
      if (args.size() == 1) names_[kind].clear();
      for (const std::string_view name : args.subspan(1)) names_[kind].erase(std::string(name));
    }
  }
}

void Subscriptions::note_loss() {
  if (std::exchange(has_feed_, false)) has_lost_feed_ = true;
}

bool Subscriptions::empty() const {
  return std::ranges::all_of(names_, [](const auto& names) { return names.empty(); });
}

std::vector<std::vector<std::string>> Subscriptions::commands() const {
  std::vector<std::vector<std::string>> all;
  for (std::size_t kind = 0; kind < names_.size(); ++kind) {
    if (names_[kind].empty()) continue;
    std::vector<std::string>& command = all.emplace_back(1, std::string(kJoin[kind]));
    command.insert(command.end(), names_[kind].begin(), names_[kind].end());
  }
  return all;
}

std::vector<Reply> Subscriptions::notices(bool resp3) const {
  ReplyBuilder builder;
  builder.set_protocol(resp3 ? Protocol::resp3 : Protocol::resp2);
  for (const auto& names : names_) {
    for (const std::string& name : names) {
      builder.begin_reply();
      builder.push(3);
      builder.bulk("missed");
      builder.bulk(name);
      builder.bulk("");
    }
  }
  return std::move(builder.replies());
}

}  // namespace inlay::detail
