#include "server/features/access/user_file.hpp"

#include <fmt/format.h>

#include "server/config/config_loader.hpp"

namespace inlay::detail {
namespace {

// `args` are the name and the rules.
std::shared_ptr<User> make_user(Args args, RuleContext context) {
  auto user = std::make_shared<User>(args.front(), context);
  const Rules parsed(args.subspan(1));
  if (parsed.unclosed) throw RuleError("Unmatched parenthesis in selector definition");
  for (const std::string& rule : parsed.rules) {
    try {
      user->apply(rule, context);
    } catch (const RuleError& error) {
      // Any other bad rule might be a password, or a part of one.
      if (std::string_view(error.what()) != kRuleUnknownName) throw;
      throw RuleError(fmt::format("Error in applying operation '{}': {}", rule, error.what()));
    }
  }
  return user;
}

}  // namespace

Users parse_user_file(std::string_view text, std::string_view path, RuleContext context) {
  Users users;
  std::string errors;
  std::size_t number = 0;
  for (const std::string_view line : config_lines(text)) {
    ++number;
    const std::vector<std::string_view> args = split_rules(line);
    if (args.empty() || args[0].starts_with('#')) continue;
    if (args.size() < 2 || !is_keyword(args[0], "user")) {
      errors += fmt::format("{}:{} should start with user keyword followed by the username. ", path,
                            number);
    } else if (users.contains(args[1])) {
      errors += fmt::format("WARNING: Duplicate user '{}' found on line {}. ", args[1], number);
    } else {
      try {
        users.emplace(args[1], make_user(Args(args).subspan(1), context));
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

Users parse_user_directives(const UserDirectives& directives, RuleContext context) {
  Users users;
  for (const std::vector<std::string>& directive : directives) {
    const std::vector<std::string_view> args(directive.begin(), directive.end());
    if (args.empty()) throw RuleError("A 'user' directive has no name");
    try {
      if (!users.emplace(args[0], make_user(args, context)).second) {
        throw RuleError("Duplicate user found. A user can only be defined once in config files");
      }
    } catch (const RuleError& error) {
      const std::string_view name = args[0].substr(0, args[0].find(' '));
      throw RuleError(fmt::format("Error in user declaration '{}': {}", name, error.what()));
    }
  }
  return users;
}

UserDirectives print_user_directives(const Users& users) {
  UserDirectives directives;
  for (const auto& [name, user] : users) {
    const std::string rules = user->describe().substr(name.size());
    std::vector<std::string>& args = directives.emplace_back(1, name);
    for (const std::string_view arg : split_rules(rules)) args.emplace_back(arg);
  }
  return directives;
}

}  // namespace inlay::detail
