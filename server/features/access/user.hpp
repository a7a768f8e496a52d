#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/features/access/password_hash.hpp"
#include "server/features/access/selector.hpp"

namespace inlay::detail {

constexpr std::string_view kDefaultUser = "default";

// Joins the arguments of each parenthesised selector into one rule, as `User::apply` expects.
struct Rules {
  explicit Rules(Args args);

  std::vector<std::string> rules;
  std::optional<std::string_view> unclosed;  // The argument that opens a selector with no end.
};

// Splits a line of rules at white space. Rules have no quoting.
std::vector<std::string_view> split_rules(std::string_view text);

// An ACL user. It keeps only hashes of its passwords.
class User {
 public:
  // A new user is disabled and has no permissions. Throws RuleError if the name has a space or NUL.
  User(std::string_view name, RuleContext context);

  // Throws RuleError.
  void apply(std::string_view rule, RuleContext context);

  const std::string& name() const { return name_; }
  bool is_enabled() const { return enabled_; }
  bool needs_password() const { return !any_password_; }
  bool accepts(const PasswordHash& password) const;

  // Of the selectors' denials, the one that came closest to passing.
  std::optional<Denial> check(const RegisteredCommand& command, Args args) const;
  bool permits_channel(ChannelKind kind, std::string_view name) const;
  bool permits_everything() const { return selectors_.front().permits_everything(); }

  std::vector<std::string_view> flags() const;
  const std::vector<PasswordHash>& passwords() const { return passwords_; }
  // The first holds the rules outside parentheses.
  const std::vector<Selector>& selectors() const { return selectors_; }
  // Its name and rules, as they follow the argument "user" in a file.
  std::string describe() const;

 private:
  void apply_password_rule(std::string_view rule);

  std::string name_;
  bool enabled_ = false;
  bool any_password_ = false;
  bool sanitize_payload_ = true;  // Only reported: payloads are always validated.
  std::vector<PasswordHash> passwords_;
  std::vector<Selector> selectors_;
};

}  // namespace inlay::detail
