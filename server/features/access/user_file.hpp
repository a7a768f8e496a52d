#pragma once

// Parses and prints users, in an `aclfile` or as `user` directives. Errors throw RuleError,
// which names the place and never holds a password.

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "server/features/access/user.hpp"

namespace inlay::detail {

using Users = std::map<std::string, std::shared_ptr<User>, std::less<>>;
using UserDirectives = std::vector<std::vector<std::string>>;

Users parse_user_file(std::string_view text, std::string_view path, RuleContext context);
std::string print_user_file(const Users& users);

Users parse_user_directives(const UserDirectives& directives, RuleContext context);
UserDirectives print_user_directives(const Users& users);

}  // namespace inlay::detail
