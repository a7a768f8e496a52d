#include "server/access/user_file.hpp"

#include <fmt/format.h>

#include <utility>

#include "server/config/config_loader.hpp"

namespace inlay::detail {
namespace {

// `words` are the name and the rules.
std::shared_ptr<User> make_user(Args words, bool all_channels) {
  auto user = std::make_shared<User>(words.front(), all_channels);
  const Rules parsed(words.subspan(1));
  if (parsed.unclosed) throw RuleError("Unmatched parenthesis in selector definition");
  for (const std::string& rule : parsed.rules) {
    try {
      user->apply(rule, all_channels);
    } catch (const RuleError& error) {
      // Any other bad rule might be a password, or a part of one.
      if (std::string_view(error.what()) != kRuleUnknownName) throw;
      throw RuleError(fmt::format("Error in applying operation '{}': {}", rule, error.what()));
    }
  }
  return user;
}

}  // namespace

Users parse_user_file(std::string_view text, std::string_view path, bool all_channels) {
  Users users;
  std::string errors;
  std::size_t number = 0;
  for (const std::string_view line : config_lines(text)) {
    ++number;
    const std::vector<std::string_view> words = split_rules(line);
    if (words.empty() || words[0].starts_with('#')) continue;
    if (words.size() < 2 || !is_keyword(words[0], "user")) {
      errors += fmt::format("{}:{} should start with user keyword followed by the username. ", path,
                            number);
    } else if (users.contains(words[1])) {
      errors += fmt::format("WARNING: Duplicate user '{}' found on line {}. ", words[1], number);
    } else {
      try {
        users.emplace(words[1], make_user(Args(words).subspan(1), all_channels));
      } catch (const RuleError& error) {
        errors += fmt::format("{}:{}: {}. ", path, number, error.what());
      }
    }
  }
  if (errors.empty()) return users;
  throw RuleError(errors +
                  "WARNING: ACL errors detected, no change to the previously active ACL rules was "
                  "performed");
}

std::string print_user_file(const Users& users) {
  std::string text;
  for (const auto& [name, user] : users) text += fmt::format("user {}\n", user->describe());
  return text;
}

Users parse_user_directives(const UserDirectives& directives, bool all_channels) {
  Users users;
  for (const std::vector<std::string>& directive : directives) {
    const std::vector<std::string_view> words(directive.begin(), directive.end());
    if (words.empty()) throw RuleError("A 'user' directive has no name");
    try {
      if (!users.emplace(words[0], make_user(words, all_channels)).second) {
        throw RuleError("Duplicate user found. A user can only be defined once in config files");
      }
    } catch (const RuleError& error) {
      const std::string_view name = words[0].substr(0, words[0].find(' '));
      throw RuleError(fmt::format("Error in user declaration '{}': {}", name, error.what()));
    }
  }
  return users;
}

UserDirectives print_user_directives(const Users& users) {
  UserDirectives directives;
  for (const auto& [name, user] : users) {
    const std::string rules = user->describe().substr(name.size());
    std::vector<std::string>& words = directives.emplace_back(1, name);
    for (const std::string_view word : split_rules(rules)) words.emplace_back(word);
  }
  return directives;
}

}  // namespace inlay::detail
