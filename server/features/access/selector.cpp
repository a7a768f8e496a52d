#include "server/features/access/selector.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "server/core/categories.hpp"
#include "server/core/glob.hpp"

namespace inlay::detail {
namespace {

// The channels that a command names, from its second argument on.
struct ChannelUse {
  ChannelKind kind;
  std::size_t count;
};

ChannelUse channels_of(const RegisteredCommand& command, Args args) {
  const std::string_view name = command.name;
  if (name == "publish" || name == "spublish") return {ChannelKind::channel, 1};
  if (name == "subscribe" || name == "ssubscribe") return {ChannelKind::channel, args.size() - 1};
  return {ChannelKind::pattern, name == "psubscribe" ? args.size() - 1 : 0};
}

[[noreturn]] void reject_pattern_after_all(std::string_view things, std::string_view patterns) {
  throw RuleError(fmt::format(
      "Adding a pattern after the * pattern (or the 'all{0}' flag) is not valid and does not have "
      "any effect. Try 'reset{0}' to start with an empty list of {1}",
      things, patterns));
}

void append_arg(std::string& text, std::string_view arg) {
  if (!text.empty() && !arg.empty()) text += ' ';
  text += arg;
}

}  // namespace

bool has_separator(std::string_view text) {
  using namespace std::string_view_literals;
  return text.find_first_of(" \t\n\v\f\r\0"sv) != std::string_view::npos;
}

Selector::Selector(RuleContext context)
    : table_(&context.commands),
      commands_(table_->all().size()),
      all_channels_(context.all_channels) {}

void Selector::apply(std::string_view rule) {
  if (is_keyword(rule, "allkeys") || rule == "~*" || is_keyword(rule, "resetkeys")) {
    all_keys_ = !is_keyword(rule, "resetkeys");
    keys_.clear();
  } else if (is_keyword(rule, "allchannels") || rule == "&*" || is_keyword(rule, "resetchannels")) {
    all_channels_ = !is_keyword(rule, "resetchannels");
    channels_.clear();
  } else if (is_keyword(rule, "allcommands") || is_keyword(rule, "+@all")) {
    set_all_commands(true);
  } else if (is_keyword(rule, "nocommands") || is_keyword(rule, "-@all")) {
    set_all_commands(false);
  } else if (rule.starts_with('~') || rule.starts_with('%')) {
    add_key_pattern(rule);
  } else if (rule.starts_with('&')) {
    add_channel_pattern(rule.substr(1));
  } else if (rule.starts_with('+') || rule.starts_with('-')) {
    apply_command_rule(rule);
  } else {
    throw RuleError(kRuleSyntax);
  }
}

void Selector::add_key_pattern(std::string_view rule) {
  if (all_keys_) reject_pattern_after_all("keys", "patterns");
  const std::size_t tilde = std::min(rule.find('~'), rule.size());
  const std::string letters = tilde == 0 ? "RW" : to_upper(rule.substr(1, tilde - 1));
  const std::string_view glob = rule.substr(std::min(tilde + 1, rule.size()));
  if (letters.empty() || letters.find_first_not_of("RW") != std::string::npos ||
      has_separator(glob)) {
    throw RuleError(kRuleSyntax);
  }
  auto pattern = std::ranges::find(keys_, glob, &KeyPattern::glob);
  if (pattern == keys_.end()) pattern = keys_.insert(pattern, {std::string(glob), false, false});
  pattern->read |= letters.find('R') != std::string::npos;
  pattern->write |= letters.find('W') != std::string::npos;
}

void Selector::add_channel_pattern(std::string_view glob) {
  if (all_channels_) reject_pattern_after_all("channels", "channels");
  if (has_separator(glob)) throw RuleError(kRuleSyntax);
  if (std::ranges::find(channels_, glob) == channels_.end()) channels_.emplace_back(glob);
}

void Selector::set_all_commands(bool allowed) {
  commands_.assign(commands_.size(), allowed);
  first_arguments_.clear();
  command_rules_.clear();
  starts_from_all_ = allowed;
}

void Selector::set_command(const RegisteredCommand& command, bool allowed) {
  commands_[command.id] = allowed;
  first_arguments_.erase(command.id);
  for (const RegisteredCommand* child : command.subcommands) commands_[child->id] = allowed;
}

void Selector::apply_command_rule(std::string_view rule) {
  const bool allowed = rule.front() == '+';
  const std::string name = to_lower(rule.substr(1));
  if (name.starts_with('@')) {
    const auto category = find_category(std::string_view(name).substr(1));
    if (!category) throw RuleError(kRuleUnknownName);
    for (const RegisteredCommand& command : table_->all()) {
      if (command.acl.any(*category)) set_command(command, allowed);
    }
  } else if (const RegisteredCommand* command = table_->named(name)) {
    set_command(*command, allowed);
  } else if (allowed) {
    allow_first_argument(name);
  } else {
    throw RuleError(kRuleUnknownName);
  }

  // Earlier rules for the same name, or for its subcommands, no longer have any effect.
  std::erase_if(command_rules_, [&](std::string_view earlier) {
    earlier.remove_prefix(1);
    return earlier.starts_with(name) && (earlier == name || earlier[name.size()] == '|');
  });
  command_rules_.push_back(rule.front() + name);
}

void Selector::allow_first_argument(std::string_view name) {
  const std::size_t bar = name.rfind('|');
  const RegisteredCommand* command = table_->named(name.substr(0, bar));
  if (command == nullptr) throw RuleError(kRuleUnknownName);
  if (command->parent != nullptr) {
    throw RuleError("Allowing first-arg of a subcommand is not supported");
  }
  const std::string_view argument = name.substr(bar + 1);
  if (argument.empty() || has_separator(argument)) throw RuleError(kRuleSyntax);
  if (!command->subcommands.empty()) throw RuleError(kRuleUnknownName);
  std::vector<std::string>& known = first_arguments_[command->id];
  if (std::ranges::find(known, argument) == known.end()) known.emplace_back(argument);
}

std::optional<Denial> Selector::check(const RegisteredCommand& command, Args args) const {
  if (!permits_command(command, args)) return Denial{Denial::Reason::command};
  if (!all_keys_) {
    for (const KeyUse& use : keys_of(command, args)) {
      if (!use.flags.any(kNotKey) && !permits_key(args[use.index], use.flags)) {
        return Denial{Denial::Reason::key, use.index};
      }
    }
  }
  const auto [kind, count] = channels_of(command, args);
  for (std::size_t index = 1; index <= count; ++index) {
    if (!permits_channel(kind, args[index])) return Denial{Denial::Reason::channel, index};
  }
  return std::nullopt;
}

bool Selector::permits_command(const RegisteredCommand& command, Args args) const {
  if (commands_[command.id] || command.flags.any(kNoAuth)) return true;
  const auto known = first_arguments_.find(command.id);
  return known != first_arguments_.end() && args.size() > 1 &&
         std::ranges::any_of(known->second,
                             [&](std::string_view arg) { return is_keyword(args[1], arg); });
}

bool Selector::permits_key(std::string_view key, KeyFlags use) const {
  return std::ranges::any_of(keys_, [&](const KeyPattern& pattern) {
    return (pattern.read || !use.any(kAccess)) &&
           (pattern.write || !use.any(kInsert | kUpdate | kDelete)) &&
           glob_matches(pattern.glob, key);
  });
}

// A PSUBSCRIBE pattern must equal an allowed pattern: a glob match could let it cover more
// channels.
bool Selector::permits_channel(ChannelKind kind, std::string_view name) const {
  return all_channels_ || std::ranges::any_of(channels_, [&](std::string_view glob) {
           return kind == ChannelKind::pattern ? glob == name : glob_matches(glob, name);
         });
}

bool Selector::reads_all_keys() const {
  return all_keys_ || std::ranges::any_of(keys_, [](const KeyPattern& pattern) {
           return pattern.read && pattern.glob == "*";
         });
}

bool Selector::permits_everything() const {
  return all_keys_ && all_channels_ && starts_from_all_ && command_rules_.empty();
}

std::string Selector::describe_commands() const {
  std::string text = starts_from_all_ ? "+@all" : "-@all";
  for (const std::string& rule : command_rules_) append_arg(text, rule);
  return text;
}

std::string Selector::describe_keys() const {
  std::string text = all_keys_ ? "~*" : "";
  for (const auto& [glob, read, write] : keys_) {
    // No pattern may follow "~*", so it is written as "%RW~*" when there are others.
    const char* both = glob == "*" && keys_.size() > 1 ? "%RW~" : "~";
    append_arg(text, (read && write ? both : read ? "%R~" : "%W~") + glob);
  }
  return text;
}

std::string Selector::describe_channels() const {
  std::string text = all_channels_ ? "&*" : "";
  for (const std::string& glob : channels_) append_arg(text, '&' + glob);
  return text;
}

std::string Selector::describe() const {
  std::string text = describe_keys();
  if (!all_channels_) append_arg(text, "resetchannels");
  append_arg(text, describe_channels());
  append_arg(text, describe_commands());
  return text;
}

}  // namespace inlay::detail
