#include "server/features/access/access_control.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "server/core/client_info.hpp"
#include "server/core/info_report.hpp"
#include "server/features/access/protected_mode.hpp"
#include "storage/files/file_system.hpp"
#include "storage/files/staged_file.hpp"

namespace inlay::detail {
namespace {

using Reason = Denial::Reason;

// The names in ACL LOG come from refused clients, which must not be able to fill the memory.
constexpr std::size_t kMaxLoggedName = 4096;

bool needs_no_login(const User& user) { return user.is_enabled() && !user.needs_password(); }

AccessContext context_of(const Call& call) {
  if (call.origin() == Origin::script) return AccessContext::lua;
  const bool in_multi = call.origin() == Origin::transaction || call.session().queueing;
  return in_multi ? AccessContext::multi : AccessContext::toplevel;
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
    : Feature(engine), initial_directives_(settings().users) {
  if (!settings().aclfile.empty() && !initial_directives_.empty()) {
    throw RuleError("Users can come from 'user' directives or from an 'aclfile', but not both");
  }
  reset();
}

void AccessControl::add_commands(CommandTable& table) {
  add_acl_commands(table);
  add_login_commands(table);
  add_client_kill_command(table);
}

void AccessControl::reset() {
  replace_users(settings().aclfile.empty()
                    ? parse_user_directives(initial_directives_, rule_context())
                    : read_file_users());
  engine_.config().edit<AccessSettings>().users = initial_directives_;
  requirepass_ = settings().requirepass;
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
  const RuleContext context{engine_.commands(), true};
  auto user = std::make_shared<User>(kDefaultUser, context);
  for (const std::string_view rule : {"on", "allkeys", "allcommands"}) user->apply(rule, context);
  apply_requirepass(*user);
  users.emplace(kDefaultUser, std::move(user));
  return users;
}

void AccessControl::apply_requirepass(User& user) const {
  const std::string& password = settings().requirepass;
  user.apply("resetpass", rule_context());
  user.apply(password.empty() ? "nopass" : '>' + password, rule_context());
}

void AccessControl::apply_config() {
  if (settings().requirepass == requirepass_) return;
  User changed = *default_user_;
  apply_requirepass(changed);
  requirepass_ = settings().requirepass;
  *default_user_ = std::move(changed);
  users_changed();
}

const User& AccessControl::user_of(const Session& client) const {
  const std::shared_ptr<User>* login = logins_.find(client);
  return login != nullptr ? **login : *default_user_;
}

void AccessControl::assign(Session& client, const std::shared_ptr<User>& user) {
  if (user == default_user_) {
    logins_.erase(client);
  } else {
    logins_.get(client) = user;
  }
}

// A client that may do everything is not checked at all.
void AccessControl::update_hook(Session& client) const noexcept {
  subscribe(client, !client.authenticated || !user_of(client).permits_everything());
}

void AccessControl::attach(Session& client) noexcept {
  logins_.erase(client);
  client.authenticated = needs_no_login(*default_user_) || client.connection->is_in_process();
  update_hook(client);
}

// A closing client keeps its user, so that an in-process client can reconnect as that user.
bool AccessControl::release(Session& client) noexcept {
  if (!client.closing) attach(client);
  return false;
}

void AccessControl::describe(const Session& client, ClientInfo& info) const {
  info.user = user_of(client).name();
}

void AccessControl::info(InfoSection section, InfoReport& report) {
  if (section != InfoSection::stats) return;
  const auto count = [&](Reason reason) { return denials_[static_cast<std::size_t>(reason)]; };
  report.add("acl_access_denied_auth", count(Reason::auth));
  report.add("acl_access_denied_cmd", count(Reason::command));
  report.add("acl_access_denied_key", count(Reason::key));
  report.add("acl_access_denied_channel", count(Reason::channel));
}

std::optional<std::string_view> AccessControl::connection_refusal(const ConnectionInfo& peer) {
  if (!settings().protected_mode || default_user_->needs_password()) return std::nullopt;
  // A Unix socket has the permissions of its file.
  if (peer.descriptor < 0 || peer.unix_socket) return std::nullopt;
  if (!peer.loopback) return kErrOtherHost;
  if (!default_user_->is_enabled()) return std::nullopt;
  return local_refusal(peer_users_.find(peer.descriptor),
                       std::ranges::any_of(engine_.features(), &Feature::keeps_files));
}

bool AccessControl::log_in(const Call& call, std::string_view name, std::string_view password) {
  // Hashed first, so that the time taken does not tell which users exist.
  const PasswordHash hash = PasswordHash::of(password);
  const User* user = find(name);
  if (user != nullptr && user->accepts(hash)) return become(call.session(), name);
  record(call, Reason::auth, call.arg(0), name);
  return false;
}

bool AccessControl::become(Session& client, std::string_view name) {
  const auto found = users_.find(name);
  if (found == users_.end()) return false;
  assign(client, found->second);
  client.authenticated = true;
  update_hook(client);
  return true;
}

std::optional<std::string> AccessControl::check(const Call& call) {
  const Session& client = call.session().client();
  const RegisteredCommand& command = call.command();
  const Args args = call.args();
  if (!client.authenticated && !command.flags.any(kNoAuth)) {
    return "NOAUTH Authentication required.";
  }
  const User& user = user_of(client);
  const std::optional<Denial> denial = user.check(command, args);
  if (!denial) return std::nullopt;
  const Reason reason = denial->reason;
  record(call, reason, reason == Reason::command ? command.name : args[denial->index], user.name());

  if (call.origin() == Origin::transaction) {
    return fmt::format(
        "NOPERM ACLs rules changed between the moment the transaction was accumulated and the EXEC "
        "call. This command is no longer allowed for the following reason: {}",
        reason_at_exec(reason));
  }
  const std::string cause = reason == Reason::command ? explain(*denial, user, command, args)
                            : reason == Reason::key   ? "No permissions to access a key"
                                                      : "No permissions to access a channel";
  return (call.origin() == Origin::script ? "ERR ACL failure in script: " : "NOPERM ") + cause;
}

void AccessControl::record(const Call& call, Reason reason, std::string_view object,
                           std::string_view username) {
  ++denials_[static_cast<std::size_t>(reason)];
  const UnixTime now = engine_.clock().now();
  log_.add({reason, context_of(call), std::string(object.substr(0, kMaxLoggedName)),
            std::string(username.substr(0, kMaxLoggedName))},
           ClientInfo(engine_, call.session().client()).line(now), now);
  log_.trim(static_cast<std::size_t>(settings().acllog_max_len));
}

bool AccessControl::forbids_unnamed_keys(const Call& call) const {
  const Session& client = call.session().client();
  return is_subscribed(client) &&
         std::ranges::none_of(user_of(client).selectors(), [&](const Selector& selector) {
           return selector.reads_all_keys() && !selector.check(call.command(), call.args());
         });
}

const User* AccessControl::find(std::string_view name) const {
  const auto found = users_.find(name);
  return found != users_.end() ? found->second.get() : nullptr;
}

void AccessControl::set_user(std::string_view name, Args args) {
  const auto found = users_.find(name);
  User changed = found != users_.end() ? *found->second : User(name, rule_context());
  const Rules parsed(args);
  if (parsed.unclosed) {
    throw RuleError(
        fmt::format("Unmatched parenthesis in acl selector starting at '{}'.", *parsed.unclosed));
  }
  for (const std::string& rule : parsed.rules) {
    try {
      changed.apply(rule, rule_context());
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

bool AccessControl::passes_protected_mode(const Session& client) noexcept try {
  return !connection_refusal(client.connection->describe());
} catch (const std::bad_alloc&) {
  return false;
}

void AccessControl::users_changed() {
  for (const auto& [id, client] : engine_.sessions()) {
    const auto found = users_.find(user_of(*client).name());
    if (found != users_.end()) assign(*client, found->second);
    bool may_stay = found != users_.end() && (!subscription_check_ || subscription_check_(*client));
    if (may_stay && !client->authenticated && needs_no_login(*default_user_)) {
      // Protected mode admitted it only because a password was required, so check it again.
      may_stay = client->authenticated = passes_protected_mode(*client);
    }
    update_hook(*client);
    if (!may_stay) engine_.close_session(*client);
  }
  directives_are_stale_ = true;
}

void AccessControl::update_config() {
  if (directives_are_stale_ && settings().aclfile.empty())
    engine_.config().edit<AccessSettings>().users = print_user_directives(users_);
}

std::string AccessControl::file_path() const {
  return join_path(engine_.config().dir, settings().aclfile);
}

Users AccessControl::read_file_users() const {
  return parse_user_file(read_file(*engine_.services().files, file_path()), settings().aclfile,
                         rule_context());
}

void AccessControl::load_file() { replace_users(read_file_users()); }

void AccessControl::save_file() const {
  StagedFile file(*engine_.services().files, file_path());
  file.append(print_user_file(users_));
  file.publish();
}

}  // namespace inlay::detail
