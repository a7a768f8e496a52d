#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "platform/peer_user.hpp"
#include "server/core/call.hpp"
#include "server/core/engine.hpp"
#include "server/features/access/access_log.hpp"
#include "server/features/access/user_file.hpp"

namespace inlay::detail {

struct AccessSettings {
  bool protected_mode = true;
  std::string requirepass;
  std::string aclfile;
  UserDirectives users;  // The arguments of each `user` directive.
  bool acl_pubsub_default_allchannels = false;
  std::int64_t acllog_max_len = 128;
};

// A server's users, and who is logged in as which. A change to a user is atomic, and applies at
// once to its clients.
class AccessControl final : public Feature {
 public:
  // Takes the users from the settings, or throws an error that names the cause.
  explicit AccessControl(Engine& engine);

  static void add_commands(CommandTable& table);
  static void add_directives(DirectiveTable& table);

  const User& user_of(const Session& client) const;
  // A failure is logged, and leaves the client as it was.
  bool log_in(const Call& call, std::string_view name, std::string_view password);
  // Logs a client in without a password. False if there is no such user.
  bool become(Session& client, std::string_view name);
  bool default_user_has_password() const { return default_user_->needs_password(); }

  // If the client's user may not run the command, logs the denial and returns the error. EXEC and
  // scripts call it for their commands too.
  std::optional<std::string> refusal(Call& call) override {
    return is_subscribed(call.session().client()) ? check(call) : std::nullopt;
  }
  // The same check, without an ACL LOG entry.
  bool permits(const Session& client, const RegisteredCommand& command, Args args) const {
    return !is_subscribed(client) || !user_of(client).check(command, args);
  }
  // After any change to the users, each client that fails `check` is closed.
  void set_subscription_check(std::function<bool(const Session&)> check) {
    subscription_check_ = std::move(check);
  }

  const Users& users() const { return users_; }
  const User* find(std::string_view name) const;
  // Creates the user if need be. Throws RuleError.
  void set_user(std::string_view name, Args args);
  // Closes its clients. False if there is no such user.
  bool remove_user(std::string_view name);
  // These use the `aclfile`. They throw FileError, and the first also RuleError.
  void load_file();
  void save_file() const;

  AccessLog& log() { return log_; }

  bool forbids_unnamed_keys(const Call& call) const override;
  std::optional<std::string_view> connection_refusal(const ConnectionInfo& peer) override;
  void attach(Session& client) noexcept override;
  bool release(Session& client) noexcept override;
  void describe(const Session& client, ClientInfo& info) const override;
  // Gives the default user the password of `requirepass`, if that setting has changed. This cannot
  // be undone, so this feature is listed first, which makes it the last to apply new settings.
  void apply_config() override;
  // Brings the `user` directives up to date, unless there is an `aclfile`.
  void update_config() override;
  void info(InfoSection section, InfoReport& report) override;
  void reset_stats() noexcept override { denials_ = {}; }
  // Goes back to the users that the server started with, under the present `requirepass`, and
  // clears the log. An `aclfile` is read again, so it throws as `load_file` does.
  void reset() override;

 private:
  const AccessSettings& settings() const { return engine_.settings<AccessSettings>(); }

  RuleContext rule_context() const {
    return {engine_.commands(), settings().acl_pubsub_default_allchannels};
  }
  std::optional<std::string> check(const Call& call);
  void assign(Session& client, const std::shared_ptr<User>& user);
  void update_hook(Session& client) const noexcept;
  std::string file_path() const;
  Users read_file_users() const;
  Users with_default_user(Users users) const;
  void apply_requirepass(User& user) const;
  void replace_users(Users users);
  bool passes_protected_mode(const Session& client) noexcept;
  void users_changed();
  void record(const Call& call, Denial::Reason reason, std::string_view object,
              std::string_view username);

  SessionSlot<std::shared_ptr<User>> logins_{*this};  // Empty for the default user.
  std::function<bool(const Session&)> subscription_check_;
  std::array<std::uint64_t, 4> denials_{};  // By reason.
  UserDirectives initial_directives_;
  Users users_;
  std::shared_ptr<User> default_user_;
  std::string requirepass_;  // As it was last applied.
  PeerUserLookup peer_users_;
  bool directives_are_stale_ = false;
  AccessLog log_;
};

// The rows of ACL, of AUTH and HELLO, and of CLIENT KILL.
void add_acl_commands(CommandTable& table);
void add_login_commands(CommandTable& table);
void add_client_kill_command(CommandTable& table);

// As ACL DRYRUN explains a denial. It names the key or channel.
std::string explain(const Denial& denial, const User& user, const Command& command, Args args);

}  // namespace inlay::detail
