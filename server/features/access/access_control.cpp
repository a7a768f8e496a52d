#include "server/features/access/access_control.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "server/core/client_info.hpp"
#include "server/features/access/protected_mode.hpp"
#include "storage/files/file_system.hpp"
#include "storage/files/staged_file.hpp"

namespace inlay::detail {
namespace {

using Reason = Denial::Reason;

// Names come from clients that were refused, and must not let them fill the memory.
constexpr std::size_t kMaxLoggedName = 4096;

bool is_open(const User& user) { return user.is_enabled() && !user.needs_password(); }

void assign(Session& session, std::shared_ptr<User> user) {
  session.restricted = !user->permits_everything();
  session.user = std::move(user);
}

bool may_keep_subscriptions(Session& client) {
  return std::ranges::all_of(
      std::array{ChannelKind::channel, ChannelKind::pattern, ChannelKind::shard},
      [&](ChannelKind kind) {
        return std::ranges::all_of(client.channels(kind), [&](std::string_view name) {
          return client.user->permits_channel(kind, name);
        });
      });
}

std::string_view reason_at_exec(Reason reason) {
  if (reason == Reason::command) return "no permission to execute the command or subcommand";
  if (reason == Reason::key) return "no permission to touch the specified keys";
  return "no permission to access one of the channels used as arguments";
}

}  // namespace

std::string explain(const Denial& denial, const User& user, const Command& command, Args args) {
  if (denial.reason == Reason::command) {
    return fmt::format("User {} has no permissions to run the '{}' command", user.name(),
                       command.name);
  }
  return fmt::format("User {} has no permissions to access the '{}' {}", user.name(),
                     args[denial.index], denial.reason == Reason::key ? "key" : "channel");
}

AccessControl::AccessControl(Engine& engine)
    : engine_(engine), initial_directives_(engine.config().users) {
  if (!engine.config().aclfile.empty() && !initial_directives_.empty()) {
    throw RuleError("Users can come from 'user' directives or from an 'aclfile', but not both");
  }
  reset();
}

void AccessControl::reset() {
  replace_users(engine_.config().aclfile.empty()
                    ? parse_user_directives(initial_directives_, all_channels())
                    : read_file_users());
  engine_.config().users = initial_directives_;
  requirepass_ = engine_.config().requirepass;
  directives_are_stale_ = false;
  log_.trim(0);
}

void AccessControl::replace_users(Users users) {
  users_ = with_default_user(std::move(users));
  default_user_ = users_.find(kDefaultUser)->second;
  users_changed();
}

Users AccessControl::with_default_user(Users users) const {
  if (users.contains(kDefaultUser)) return users;
  auto user = std::make_shared<User>(kDefaultUser, true);
  for (const std::string_view rule : {"on", "allkeys", "allcommands"}) user->apply(rule, true);
  apply_requirepass(*user);
  users.emplace(kDefaultUser, std::move(user));
  return users;
}

void AccessControl::apply_requirepass(User& user) const {
  const std::string& password = engine_.config().requirepass;
  user.apply("resetpass", all_channels());
  user.apply(password.empty() ? "nopass" : '>' + password, all_channels());
}

void AccessControl::apply_config() {
  if (engine_.config().requirepass == requirepass_) return;
  User changed = *default_user_;
  apply_requirepass(changed);
  requirepass_ = engine_.config().requirepass;
  *default_user_ = std::move(changed);
  users_changed();
}

void AccessControl::attach(Session& session) {
  assign(session, default_user_);
  session.authenticated = is_open(*default_user_) || session.connection->is_in_process();
}

std::optional<std::string_view> AccessControl::protected_mode_refusal(const ConnectionInfo& peer) {
  const Config& config = engine_.config();
  if (!config.protected_mode || default_user_->needs_password()) return std::nullopt;
  // A Unix socket has the permissions of its file.
  if (peer.descriptor < 0 || peer.unix_socket) return std::nullopt;
  if (!peer.loopback) return kErrOtherHost;
  if (!default_user_->is_enabled()) return std::nullopt;
  return local_refusal(peer_users_.find(peer.descriptor), config);
}

bool AccessControl::log_in(Session& client, std::string_view name, std::string_view password,
                           std::string_view command_name) {
  // Hashed first, so that the time taken does not tell which users exist.
  const PasswordHash hash = PasswordHash::of(password);
  const auto found = users_.find(name);
  if (found == users_.end() || !found->second->accepts(hash)) {
    const bool in_multi = client.transaction.running;
    record(client, Reason::auth, in_multi ? AccessContext::multi : AccessContext::toplevel,
           command_name, name);
    return false;
  }
  assign(client, found->second);
  client.authenticated = true;
  return true;
}

std::optional<std::string> AccessControl::refusal(Session& client, const RegisteredCommand& command,
                                                  Args args, AccessContext context) {
  const User& user = *client.user;
  const std::optional<Denial> denial = user.check(command, args);
  if (!denial) return std::nullopt;
  const Reason reason = denial->reason;
  record(client, reason, context, reason == Reason::command ? command.name : args[denial->index],
         user.name());

  if (context == AccessContext::multi && client.transaction.running) {
    return fmt::format(
        "NOPERM ACLs rules changed between the moment the transaction was accumulated and the EXEC "
        "call. This command is no longer allowed for the following reason: {}",
        reason_at_exec(reason));
  }
  const std::string cause = reason == Reason::command ? explain(*denial, user, command, args)
                            : reason == Reason::key   ? "No permissions to access a key"
                                                      : "No permissions to access a channel";
  return (context == AccessContext::lua ? "ERR ACL failure in script: " : "NOPERM ") + cause;
}

void AccessControl::record(Session& client, Reason reason, AccessContext context,
                           std::string_view object, std::string_view username) {
  Stats& stats = engine_.stats();
  switch (reason) {
    case Reason::command: ++stats.denied_command; break;
    case Reason::key: ++stats.denied_key; break;
    case Reason::channel: ++stats.denied_channel; break;
    case Reason::auth: ++stats.denied_auth; break;
  }
  const UnixTime now = engine_.clock().now();
  log_.add({reason, context, std::string(object.substr(0, kMaxLoggedName)),
            std::string(username.substr(0, kMaxLoggedName))},
           client_info(client, now), now);
  log_.trim(static_cast<std::size_t>(engine_.config().acllog_max_len));
}

bool AccessControl::may_read_all_keys(Session& client, const RegisteredCommand& command,
                                      Args args) const {
  if (!client.restricted) return true;
  return std::ranges::any_of(client.user->selectors(), [&](const Selector& selector) {
    return selector.reads_all_keys() && !selector.check(command, args);
  });
}

const User* AccessControl::find(std::string_view name) const {
  const auto found = users_.find(name);
  return found != users_.end() ? found->second.get() : nullptr;
}

void AccessControl::set_user(std::string_view name, Args args) {
  const auto found = users_.find(name);
  User changed = found != users_.end() ? *found->second : User(name, all_channels());
  const Rules parsed(args);
  if (parsed.unclosed) {
    throw RuleError(
        fmt::format("Unmatched parenthesis in acl selector starting at '{}'.", *parsed.unclosed));
  }
  for (const std::string& rule : parsed.rules) {
    try {
      changed.apply(rule, all_channels());
    } catch (const RuleError& error) {
      throw RuleError(
          fmt::format("Error in ACL SETUSER modifier '{}': {}", rule.c_str(), error.what()));
    }
  }
  if (found != users_.end()) {
    *found->second = std::move(changed);
  } else {
    users_.emplace(name, std::make_shared<User>(std::move(changed)));
  }
  users_changed();
}

bool AccessControl::remove_user(std::string_view name) {
  const auto found = users_.find(name);
  if (found == users_.end()) return false;
  users_.erase(found);
  users_changed();
  return true;
}

bool AccessControl::may_enter_freely(const Session& client) noexcept try {
  return !protected_mode_refusal(client.connection->describe());
} catch (const std::bad_alloc&) {
  return false;
}

void AccessControl::users_changed() {
  for (const auto& [id, client] : engine_.sessions()) {
    const auto found = users_.find(client->user->name());
    if (found != users_.end()) assign(*client, found->second);
    if (found == users_.end() || !may_keep_subscriptions(*client)) engine_.close_session(*client);
    if (client->authenticated || !is_open(*default_user_)) continue;
    // It was let in because it would have to give a password, and now it need not.
    client->authenticated = may_enter_freely(*client);
    if (!client->authenticated) engine_.close_session(*client);
  }
  directives_are_stale_ = true;
}

void AccessControl::update_directives() {
  Config& config = engine_.config();
  if (directives_are_stale_ && config.aclfile.empty()) config.users = print_user_directives(users_);
}

std::string AccessControl::file_path() const {
  return join_path(engine_.config().dir, engine_.config().aclfile);
}

Users AccessControl::read_file_users() const {
  return parse_user_file(read_file(*engine_.services().files, file_path()),
                         engine_.config().aclfile, all_channels());
}

void AccessControl::load_file() { replace_users(read_file_users()); }

void AccessControl::save_file() const {
  StagedFile file(*engine_.services().files, file_path());
  file.append(print_user_file(users_));
  file.publish();
}

}  // namespace inlay::detail
