// COMMAND: the command table, as clients read it.

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "protocol/split_args.hpp"
#include "server/commands/server/commands.hpp"
#include "server/commands/server/left_out.hpp"
#include "server/commands/server/syntax.hpp"
#include "server/core/admin_commands.hpp"
#include "server/core/categories.hpp"
#include "server/core/glob.hpp"
#include "server/core/modules.hpp"

namespace inlay::detail {
namespace {

using Commands = std::vector<const RegisteredCommand*>;
using Names = std::vector<std::string>;

template <class T>
struct Named {
  std::string_view name;
  T flag;
};

// Worked out from the key specifications, and so not a flag of any row.
constexpr CommandFlags kMovableKeys{1U << 31};

// clang-format off
constexpr Named<CommandFlags> kCommandFlagNames[] = {
    {"write", kWrite}, {"readonly", kReadOnly}, {"denyoom", kDenyOom}, {"admin", kAdmin},
    {"pubsub", kPubSub}, {"noscript", kNoScript}, {"blocking", kBlocking}, {"loading", kLoading},
    {"stale", kStale}, {"skip_monitor", kSkipMonitor}, {"skip_slowlog", kSkipSlowlog},
    {"asking", kAsking}, {"fast", kFast}, {"no_auth", kNoAuth},
    {"no_mandatory_keys", kNoMandatoryKeys},
    {"no_async_loading", kNoAsyncLoading}, {"no_multi", kNoMulti}, {"movablekeys", kMovableKeys},
    {"allow_busy", kAllowBusy},
};
constexpr Named<KeyFlags> kKeyFlagNames[] = {
    {"RO", kRO}, {"RW", kRW}, {"OW", kOW}, {"RM", kRM}, {"access", kAccess}, {"update", kUpdate},
    {"insert", kInsert}, {"delete", kDelete}, {"not_key", kNotKey}, {"incomplete", kIncomplete},
    {"variable_flags", kVariableFlags},
};
// clang-format on

void reply_statuses(ReplyWriter& reply, const Names& names) {
  reply.set(names.size());
  for (const std::string& name : names) reply.status(name);
}

template <class Table, class T>
void reply_flags(ReplyWriter& reply, const Table& table, T flags, std::string_view prefix = "") {
  Names names;
  for (const auto& [name, flag] : table) {
    if (flags.any(flag)) names.emplace_back(prefix).append(name);
  }
  reply_statuses(reply, names);
}

std::span<const KeySpec> specs_of(const Command& command) {
  return {command.keys.begin(),
          std::ranges::find(command.keys, KeySpec::Begin::none, &KeySpec::begin)};
}

// COMMAND INFO's first key, last key and step, which is all that older clients understand.
struct KeyRange {
  int first = 0;
  int last = 0;
  int step = 0;
  bool is_complete = true;
};

KeyRange legacy_key_range(const Command& command) {
  KeyRange run;
  for (const KeySpec& spec : specs_of(command)) {
    const bool is_fixed = spec.begin == KeySpec::Begin::index && spec.find == KeySpec::Find::range;
    if (!is_fixed || spec.flags.any(kIncomplete)) run.is_complete = false;
    if (!is_fixed) continue;
    if (run.first == 0) {
      run.first = spec.index;
      run.step = spec.step;
    } else if (spec.index != run.last + 1 || spec.step != 1) {
      run.is_complete = false;
      continue;
    }
    run.last = spec.last < 0 ? spec.last : spec.index + spec.last;
  }
  return run;
}

void begin_search_step(ReplyWriter& reply, std::string_view name, std::string_view type,
                       std::size_t fields) {
  reply.bulk(name);
  reply.map(2);
  reply_field(reply, "type", type);
  reply.bulk("spec");
  reply.map(fields);
}

void reply_key_spec(ReplyWriter& reply, const KeySpec& spec) {
  reply.map(3);
  reply.bulk("flags");
  reply_flags(reply, kKeyFlagNames, spec.flags);

  if (spec.begin == KeySpec::Begin::index) {
    begin_search_step(reply, "begin_search", "index", 1);
    reply_field(reply, "index", spec.index);
  } else if (spec.begin == KeySpec::Begin::keyword) {
    begin_search_step(reply, "begin_search", "keyword", 2);
    reply_field(reply, "keyword", spec.keyword);
    reply_field(reply, "startfrom", spec.index);
  } else {
    begin_search_step(reply, "begin_search", "unknown", 0);
  }

  if (spec.find == KeySpec::Find::range) {
    begin_search_step(reply, "find_keys", "range", 3);
    reply_field(reply, "lastkey", spec.last);
    reply_field(reply, "keystep", spec.step);
    reply_field(reply, "limit", spec.limit);
  } else if (spec.find == KeySpec::Find::keynum) {
    begin_search_step(reply, "find_keys", "keynum", 3);
    reply_field(reply, "keynumidx", std::int64_t{0});
    reply_field(reply, "firstkey", 1);
    reply_field(reply, "keystep", spec.step);
  } else {
    begin_search_step(reply, "find_keys", "unknown", 0);
  }
}

void reply_info(ReplyWriter& reply, const RegisteredCommand& command) {
  const KeyRange run = legacy_key_range(command);
  reply.array(10);
  reply.bulk(command.name);
  reply.integer(command.arity);
  reply_flags(reply, kCommandFlagNames,
              run.is_complete ? command.flags : command.flags | kMovableKeys);
  for (const int number : {run.first, run.last, run.step}) reply.integer(number);
  reply_flags(reply, kCategoryNames, command.acl, "@");
  const Names tips = split_args(command.tips).value();
  reply.set(tips.size());
  for (const std::string& tip : tips) reply.bulk(tip);
  reply.set(specs_of(command).size());
  for (const KeySpec& spec : specs_of(command)) reply_key_spec(reply, spec);
  command.subcommands.empty() ? reply.set(0) : reply.array(command.subcommands.size());
  for (const RegisteredCommand* child : command.subcommands) reply_info(reply, *child);
}

// Writes the arguments of one command, numbering its keys as they come.
class ArgumentWriter {
 public:
  ArgumentWriter(ReplyWriter& reply, const Command& command)
      : reply_(reply), spec_count_(std::ssize(specs_of(command))) {}

  void write(const std::vector<SyntaxNode>& nodes) {
    reply_.bulk("arguments");
    reply_.array(nodes.size());
    for (const SyntaxNode& node : nodes) write(node);
  }

 private:
  std::string_view type_of(const SyntaxNode& node) const {
    if (node.kind == SyntaxNode::Kind::keyword) return "pure-token";
    if (node.kind == SyntaxNode::Kind::choice) return "oneof";
    if (node.kind == SyntaxNode::Kind::sequence) return "block";
    const std::string& name = node.name;
    const bool names_key = name.ends_with("key") || name == "key1" || name == "key2" ||
                           name == "source" || name == "destination";
    return names_key && spec_count_ > 0 ? "key" : "string";
  }

  void write(const SyntaxNode& node) {
    Names flags;
    if (node.optional) flags.emplace_back("optional");
    if (node.multiple) flags.emplace_back("multiple");
    if (node.token_repeats) flags.emplace_back("multiple_token");
    const std::string_view type = type_of(node);
    reply_.map(3 + (type == "key") + !node.token.empty() + !flags.empty());
    reply_field(reply_, "name", node.name);
    reply_field(reply_, "type", type);
    if (node.children.empty()) reply_field(reply_, "display_text", node.name);
    if (type == "key") reply_field(reply_, "key_spec_index", std::min(keys_++, spec_count_ - 1));
    if (!node.token.empty()) reply_field(reply_, "token", node.token);
    if (!flags.empty()) {
      reply_.bulk("flags");
      reply_statuses(reply_, flags);
    }
    if (!node.children.empty()) write(node.children);
  }

  ReplyWriter& reply_;
  std::int64_t spec_count_;
  std::int64_t keys_ = 0;
};

void reply_docs(ReplyWriter& reply, const Commands& commands) {
  reply.map(commands.size());
  for (const RegisteredCommand* command : commands) {
    reply.bulk(command->name);
    reply.map(3 + !command->syntax.empty() + !command->subcommands.empty());
    reply_field(reply, "summary", command->summary);
    reply_field(reply, "since", command->since);
    reply_field(reply, "group", group_name(command->group));
    if (!command->syntax.empty())
      ArgumentWriter(reply, *command).write(parse_syntax(command->syntax));
    if (!command->subcommands.empty()) {
      reply.bulk("subcommands");
      reply_docs(reply, command->subcommands);
    }
  }
}

bool is_top_level(const RegisteredCommand& command) {
  return command.parent == nullptr && !command.called_as.empty();
}

// Those named, with null for an unknown name; without names, all but the subcommands.
Commands commands_named(const Call& call, Args names) {
  const CommandTable& table = call.engine().commands();
  Commands commands;
  for (const std::string_view name : names) {
    const RegisteredCommand* command = table.named(name);
    commands.push_back(command != nullptr && !command->called_as.empty() ? command : nullptr);
  }
  if (!names.empty()) return commands;
  for (const RegisteredCommand& command : table.all()) {
    if (is_top_level(command)) commands.push_back(&command);
  }
  return commands;
}

void command_info(Call& call) {
  const Commands commands = commands_named(call, call.arg_count() > 2 ? call.args_from(2) : Args());
  call.reply().array(commands.size());
  for (const RegisteredCommand* command : commands) {
    command != nullptr ? reply_info(call.reply(), *command) : call.reply().null();
  }
}

void docs(Call& call) {
  Commands commands = commands_named(call, call.args_from(2));
  std::erase(commands, nullptr);
  reply_docs(call.reply(), commands);
}

void count(Call& call) {
  call.reply().integer(std::ranges::count_if(call.engine().commands().all(), is_top_level));
}

void list(Call& call) {
  const bool filtered = call.arg_count() == 5 && is_keyword(call.arg(2), "FILTERBY");
  if (!filtered && call.arg_count() != 2) fail(kErrSyntax);
  const auto is_wanted = [&](const RegisteredCommand& command) {
    if (!filtered) return true;
    const std::string_view kind = call.arg(3);
    const std::string_view value = call.arg(4);
    if (is_keyword(kind, "PATTERN")) return glob_matches(value, command.name, LetterCase::ignore);
    if (is_keyword(kind, "ACLCAT"))
      return command.acl.any(find_category(value).value_or(Categories()));
    if (!is_keyword(kind, "MODULE")) fail(kErrSyntax);
    return !value.empty() && value == module_name(command.group);
  };
  std::vector<std::string_view> names;
  for (const RegisteredCommand& command : call.engine().commands().all()) {
    if (!command.called_as.empty() && is_wanted(command)) names.push_back(command.name);
  }
  call.reply().bulks(names);
}

std::vector<KeyUse> keys_among(const Call& call, Args args) {
  const RegisteredCommand* command = call.engine().commands().find(args);
  if (command == nullptr) fail("ERR Invalid command specified");
  const auto is_no_key = [](const auto& item) { return item.flags.any(kNotKey); };
  if (std::ranges::all_of(specs_of(*command), is_no_key)) {
    fail("ERR The command has no key arguments");
  }
  if (!command->accepts(args.size())) fail("ERR Invalid number of arguments specified for command");
  std::vector<KeyUse> keys = keys_of(*command, args);
  if (keys.empty() && !command->flags.any(kNoMandatoryKeys)) {
    fail("ERR Invalid arguments specified for command");
  }
  return keys;
}

template <bool with_flags>
void getkeys(Call& call) {
  const Args args = call.args_from(2);
  const std::vector<KeyUse> keys = keys_among(call, args);
  call.reply().array(keys.size());
  for (const KeyUse& key : keys) {
    if (with_flags) call.reply().array(2);
    call.reply().bulk(args[key.index]);
    if (with_flags) reply_flags(call.reply(), kKeyFlagNames, key.flags);
  }
}

constexpr Command row(Command command) {
  command.flags = kWithoutData;
  command.categories = kAclConnection;
  return command;
}

// clang-format off
constexpr Command kIntrospectionCommands[] = {
    row({.name = "command", .run = command_info, .arity = -1, .tips = kTipOrderVaries,
         .since = "2.8.13", .summary = "Describes the commands."}),
    row({.name = "command|count", .run = count, .arity = 2, .since = "2.8.13", .summary = "Counts the commands."}),
    row({.name = "command|info", .run = command_info, .arity = -2, .tips = kTipOrderVaries,
         .since = "2.8.13", .syntax = "[command-name [command-name ...]]",
         .summary = "Gives the arity, flags, categories and key positions of commands.",
         .differs = "Key specifications carry no `notes`."}),
    row({.name = "command|docs", .run = docs, .arity = -2, .tips = kTipOrderVaries,
         .since = "7.0.0", .syntax = "[command-name [command-name ...]]",
         .summary = "Gives the summaries and arguments of commands.",
         .differs = "The summaries and argument names are Inlay's own. There is no `complexity` or `history`, "
                    "and every value that is not a key has the type `string`."}),
    row({.name = "command|list", .run = list, .arity = -2, .tips = kTipOrderVaries,
         .since = "7.0.0", .syntax = "[FILTERBY <MODULE module-name | ACLCAT category | PATTERN pattern>]",
         .summary = "Lists the commands' names."}),
    row({.name = "command|getkeys", .run = getkeys<false>, .arity = -3,
         .since = "2.8.13", .syntax = "command [arg [arg ...]]", .summary = "Picks the keys out of a command."}),
    row({.name = "command|getkeysandflags", .run = getkeys<true>, .arity = -3,
         .since = "7.0.0", .syntax = "command [arg [arg ...]]",
         .summary = "Picks the keys out of a command, with how each is used."}),
    row(help_command("command|help", "5.0.0")),
};
// clang-format on

}  // namespace

void add_introspection_commands(CommandTable& table) {
  table.add(Group::server, kIntrospectionCommands);
}

}  // namespace inlay::detail
