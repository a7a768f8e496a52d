#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "platform/peer_user.hpp"
#include "server/core/command.hpp"
#include "server/core/engine.hpp"
#include "server/features/access/access_log.hpp"
#include "server/features/access/user_file.hpp"

namespace inlay::detail {

// A server's users, and who is logged in as which. A change to a user is whole or not at all, and
// holds at once for its clients. Used under the command lock.
class AccessControl {
 public:
  // Takes the users from the settings, or throws an error that names the cause.
  explicit AccessControl(Engine& engine);

  // Gives a new session the default user: sets `user`, `authenticated` and `restricted`.
  void attach(Session& session);
  // A failure is logged, and leaves the client as it was.
  bool log_in(Session& client, std::string_view name, std::string_view password,
              std::string_view command_name);

  // Asked only for a `restricted` client. The error, logged, if its user may not do this.
  std::optional<std::string> refusal(Session& client, const RegisteredCommand& command, Args args,
                                     AccessContext context);
  // As `refusal`, for any client, and without a trace.
  bool permits(Session& client, const RegisteredCommand& command, Args args) const {
    return !client.restricted || !client.user->check(command, args);
  }
  // Whether the user may read every key, as SORT's patterns need.
  bool may_read_all_keys(Session& client, const RegisteredCommand& command, Args args) const;
  bool default_user_has_password() const { return default_user_->needs_password(); }
  // The error, if protected mode keeps this peer out.
  std::optional<std::string_view> protected_mode_refusal(const ConnectionInfo& peer);
  // Gives the default user the password of `requirepass`, if that setting has changed. If it
  // throws, nothing has changed.
  void apply_config();

  const Users& users() const { return users_; }
  const User* find(std::string_view name) const;
  // Creates the user if need be. Throws RuleError.
  void set_user(std::string_view name, Args args);
  // Closes its clients. False if there is no such user.
  bool remove_user(std::string_view name);
  // These use the `aclfile`. They throw FileError, and the first also RuleError.
  void load_file();
  void save_file() const;

  // Goes back to the users that the server started with, under the present `requirepass`, and
  // clears the log. An `aclfile` is read again, so it throws as `load_file` does.
  void reset();
  // Before CONFIG REWRITE: brings the `user` directives up to date, unless there is an `aclfile`.
  void update_directives();

  AccessLog& log() { return log_; }

 private:
  bool all_channels() const { return engine_.config().acl_pubsub_default_allchannels; }
  std::string file_path() const;
  Users read_file_users() const;
  Users with_default_user(Users users) const;
  void apply_requirepass(User& user) const;
  void replace_users(Users users);
  bool may_enter_freely(const Session& client) noexcept;
  void users_changed();
  void record(Session& client, Denial::Reason reason, AccessContext context,
              std::string_view object, std::string_view username);

  Engine& engine_;
  UserDirectives initial_directives_;
  Users users_;
  std::shared_ptr<User> default_user_;
  std::string requirepass_;  // As it was last applied.
  PeerUserLookup peer_users_;
  bool directives_are_stale_ = false;
  AccessLog log_;
};

// As ACL DRYRUN explains a denial. It names the key or channel.
std::string explain(const Denial& denial, const User& user, const Command& command, Args args);

}  // namespace inlay::detail
