#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "server/core/command_table.hpp"

namespace inlay::detail {

// An invalid ACL rule. `what()` gives the cause, and never quotes the rule, which may be a
// password.
class RuleError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

constexpr const char* kRuleSyntax = "Syntax error";
constexpr const char* kRuleUnknownName = "Unknown command or category name in ACL";

// Why a command is not permitted. A later denial compares greater, as it came closer to passing.
struct Denial {
  enum class Reason : std::uint8_t { command, key, channel, auth };

  Reason reason;
  std::size_t index = 0;  // Of the argument at fault.

  auto operator<=>(const Denial&) const = default;
};

enum class ChannelKind : std::uint8_t { channel, pattern, shard };

// What the meaning of a rule depends on.
struct RuleContext {
  const CommandTable& commands;
  bool all_channels;  // Whether a new selector starts with every channel.
};

// Whether a name or a pattern contains white space or NUL, and so cannot be written in a rule.
bool has_separator(std::string_view text);

// One set of permissions: commands, key patterns and channel patterns. A command must fit within a
// single selector as a whole.
class Selector {
 public:
  explicit Selector(RuleContext context);

  // Throws RuleError.
  void apply(std::string_view rule);

  std::optional<Denial> check(const RegisteredCommand& command, Args args) const;
  bool permits_channel(ChannelKind kind, std::string_view name) const;
  bool reads_all_keys() const;
  bool permits_everything() const;

  // Each returns the ACL rules that would recreate that part of the selector.
  std::string describe_commands() const;
  std::string describe_keys() const;
  std::string describe_channels() const;
  std::string describe() const;

 private:
  struct KeyPattern {
    std::string glob;
    bool read;
    bool write;
  };

  void add_key_pattern(std::string_view rule);
  void add_channel_pattern(std::string_view glob);
  void set_all_commands(bool allowed);
  void set_command(const RegisteredCommand& command, bool allowed);
  void apply_command_rule(std::string_view rule);
  void allow_first_argument(std::string_view name);
  bool permits_command(const RegisteredCommand& command, Args args) const;
  bool permits_key(std::string_view key, KeyFlags use) const;

  const CommandTable* table_;
  std::vector<bool> commands_;  // By command id.
  // For commands that are allowed only with certain first arguments.
  std::map<std::size_t, std::vector<std::string>> first_arguments_;
  bool starts_from_all_ = false;
  std::vector<std::string> command_rules_;
  bool all_keys_ = false;
  std::vector<KeyPattern> keys_;
  bool all_channels_;
  std::vector<std::string> channels_;
};

}  // namespace inlay::detail
