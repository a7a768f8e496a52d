#include "server/config/codecs.hpp"
#include "server/features/access/access_control.hpp"

namespace inlay::detail {
namespace {

void parse_user(const Directive&, Codec::ArgList args, Config& config) {
  if (args.empty()) throw ConfigError("wrong number of arguments");
  config.edit<AccessSettings>().users.emplace_back(args.begin(), args.end());
}

UserDirectives print_users(const Config& config) { return config.get<AccessSettings>().users; }

}  // namespace

void AccessControl::add_directives(DirectiveTable& table) {
  using namespace codec;
  using enum Change;
  static constexpr Directive kRows[] = {
      {"protected-mode", flag<&AccessSettings::protected_mode>(),
       "While the default user has no password, serve only the Unix socket, and on loopback the "
       "server's own user and root."},
      {.name = "requirepass",
       .codec = text<&AccessSettings::requirepass>("password"),
       .summary = "The default user's password.",
       .is_secret = true},
      {"user",
       {.syntax = "name rule ...",
        .parse = parse_user,
        .is_list = true,
        .print_lines = print_users},
       "Define a user, with the rules of ACL SETUSER. May be repeated.",
       never},
      {"aclfile", path<&AccessSettings::aclfile>(),
       "A file of users, for ACL LOAD and ACL SAVE too.", never},
      {"acl-pubsub-default",
       choice<&AccessSettings::acl_pubsub_default_allchannels>("resetchannels|allchannels"),
       "The channels that a new user may use."},
      {"acllog-max-len", integer<&AccessSettings::acllog_max_len>(),
       "How many entries ACL LOG keeps."},
  };
  table.effective.push_back({"Access", kRows});
}

}  // namespace inlay::detail
