#include "server/features/access/user.hpp"

#include <algorithm>
#include <utility>

namespace inlay::detail {

Rules::Rules(Args args) {
  for (const std::string_view arg : args) {
    if (unclosed) {
      rules.back().append(" ").append(arg);
    } else {
      rules.emplace_back(arg);
      if (arg.starts_with('(')) unclosed = arg;
    }
    if (arg.ends_with(')')) unclosed.reset();
  }
}

std::vector<std::string_view> split_rules(std::string_view text) {
  std::vector<std::string_view> args;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of(" \t\r"), text.size());
    if (end > 0) args.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return args;
}

User::User(std::string_view name, RuleContext context)
    : name_(name), selectors_{Selector(context)} {
  if (has_separator(name)) throw RuleError("Usernames can't contain spaces or null characters");
}

void User::apply(std::string_view rule, RuleContext context) {
  if (rule.empty()) return;
  if (is_keyword(rule, "on") || is_keyword(rule, "off")) {
    enabled_ = is_keyword(rule, "on");
  } else if (is_keyword(rule, "sanitize-payload") || is_keyword(rule, "skip-sanitize-payload")) {
    sanitize_payload_ = is_keyword(rule, "sanitize-payload");
  } else if (is_keyword(rule, "nopass") || is_keyword(rule, "resetpass")) {
    any_password_ = is_keyword(rule, "nopass");
    passwords_.clear();
  } else if (rule.find_first_of("><#!") == 0) {
    apply_password_rule(rule);
  } else if (rule.starts_with('(') && rule.ends_with(')')) {
    Selector selector(context);
    for (const auto arg : split_rules(rule.substr(1, rule.size() - 2))) selector.apply(arg);
    selectors_.push_back(std::move(selector));
  } else if (is_keyword(rule, "clearselectors")) {
    selectors_.erase(selectors_.begin() + 1, selectors_.end());
  } else if (is_keyword(rule, "reset")) {
    *this = User(name_, context);
  } else {
    selectors_.front().apply(rule);
  }
}

void User::apply_password_rule(std::string_view rule) {
  const char sign = rule.front();
  const std::optional<PasswordHash> hash = sign == '>' || sign == '<'
                                               ? PasswordHash::of(rule.substr(1))
                                               : PasswordHash::parse(rule.substr(1));
  if (!hash) {
    throw RuleError(
        "The password hash must be exactly 64 characters and contain only lowercase hexadecimal "
        "characters");
  }
  if (sign == '>' || sign == '#') {
    if (std::ranges::count(passwords_, *hash) == 0) passwords_.push_back(*hash);
    any_password_ = false;
  } else if (std::erase(passwords_, *hash) == 0) {
    throw RuleError("The password you are trying to remove from the user does not exist");
  }
}

bool User::accepts(const PasswordHash& password) const {
  return std::ranges::count(passwords_, password) > 0 ? enabled_ : enabled_ && any_password_;
}

std::optional<Denial> User::check(const RegisteredCommand& command, Args args) const {
  std::optional<Denial> closest;
  for (const Selector& selector : selectors_) {
    const std::optional<Denial> denial = selector.check(command, args);
    if (!denial) return std::nullopt;
    closest = std::max(closest, denial);
  }
  return closest;
}

bool User::permits_channel(ChannelKind kind, std::string_view name) const {
  return std::ranges::any_of(
      selectors_, [&](const Selector& selector) { return selector.permits_channel(kind, name); });
}

std::vector<std::string_view> User::flags() const {
  std::vector<std::string_view> names{enabled_ ? "on" : "off"};
  if (any_password_) names.emplace_back("nopass");
  names.emplace_back(sanitize_payload_ ? "sanitize-payload" : "skip-sanitize-payload");
  return names;
}

std::string User::describe() const {
  std::string text = name_;
  for (const std::string_view flag : flags()) text.append(" ").append(flag);
  for (const PasswordHash& hash : passwords_) text.append(" #").append(hash.digits());
  text.append(" ").append(selectors_.front().describe());
  for (std::size_t i = 1; i < selectors_.size(); ++i) {
    text.append(" (").append(selectors_[i].describe()).append(")");
  }
  return text;
}

}  // namespace inlay::detail
