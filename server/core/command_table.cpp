#include "server/core/command_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "protocol/split_args.hpp"
#include "protocol/up_to_nul.hpp"
#include "server/config/directive.hpp"
#include "server/core/modules.hpp"

namespace inlay::detail {
namespace {

std::size_t hash_name(std::string_view name) {
  std::size_t hash = 0;
  for (const char c : name) hash = hash * 33 + static_cast<unsigned char>(c | 0x20);
  return hash;
}

Categories categories_of(Group group) {
  switch (group) {
    case Group::generic: return kAclKeyspace;
    case Group::string: return kAclString;
    case Group::list: return kAclList;
    case Group::set: return kAclSet;
    case Group::sorted_set: return kAclSortedSet;
    case Group::hash: return kAclHash;
    case Group::bitmap: return kAclBitmap;
    case Group::hyperloglog: return kAclHyperLogLog;
    case Group::geo: return kAclGeo;
    case Group::stream: return kAclStream;
    case Group::array: return kAclArray;
    case Group::transactions: return kAclTransaction;
    case Group::scripting: return kAclScripting;
    case Group::connection: return kAclConnection;
    case Group::bloom: return kAclBloom;
    case Group::json: return kAclJson;
    case Group::pubsub:
    case Group::cluster:
    case Group::server: break;
  }
  return {};
}

Categories categories_of(const Command& row, Group group) {
  Categories all = row.categories | (row.flags.any(kFast) ? kAclFast : kAclSlow);
  // A container command, such as CONFIG, has no handler and gets no other category.
  if (row.run == nullptr) return all;
  const auto add_if = [&](bool condition, Categories more) { all = condition ? all | more : all; };
  add_if(group != Group::generic || row.categories == Categories{}, categories_of(group));
  add_if(row.flags.any(kWrite), kAclWrite);
  add_if(row.flags.any(kReadOnly) && group != Group::scripting, kAclRead);
  add_if(row.flags.any(kAdmin), kAclAdmin | kAclDangerous);
  add_if(row.flags.any(kPubSub), kAclPubSub);
  add_if(row.flags.any(kBlocking), kAclBlocking);
  return all;
}

const RegisteredCommand* find_subcommand(const RegisteredCommand& parent, std::string_view name) {
  for (const RegisteredCommand* subcommand : parent.subcommands) {
    if (is_keyword(name, subcommand->called_as)) return subcommand;
  }
  return nullptr;
}

// Cuts an argument as Redis does in its errors: at a zero byte, and at `limit` bytes.
std::string_view excerpt(std::string_view arg, std::size_t limit) {
  return up_to_nul(arg.substr(0, limit));
}

}  // namespace

CommandTable::CommandTable(const CommandTable& usual, const Config& config, Backdate backdate)
    : commands_(usual.commands_), usual_(&usual), release_(config.release) {
  for (RegisteredCommand& command : commands_) {
    RegisteredCommand* parent = command.parent ? &commands_[command.parent->id] : nullptr;
    if (release_ < Release::newest) backdate(command, release_);
    command.parent = parent;
    command.subcommands.clear();
    command.is_too_new |= parent != nullptr && parent->is_too_new;
    if (command.is_too_new) {
      command.called_as = {};
    } else if (parent != nullptr) {
      parent->subcommands.push_back(&command);
    } else {
      add_to_index(command);
    }
  }
  for (const CommandRename& rule : config.renamed_commands) rename(rule);
}

void CommandTable::rename(const CommandRename& rule) {
  const RegisteredCommand* found = find_top(rule.from);
  if (found == nullptr) {
    throw ConfigError("'rename-command': no command is named " + quote_arg(rule.from));
  }
  if (const RegisteredCommand* holder = find_top(rule.to); holder != nullptr && holder != found) {
    throw ConfigError("'rename-command': a command is already named " + quote_arg(rule.to));
  }
  commands_[found->id].called_as = new_names_.emplace_front(to_lower(rule.to));
  index_ = {};
  for (RegisteredCommand& command : commands_) {
    if (&command == found || command.parent == found) command.is_renamed = true;
    if (command.parent == found && rule.to.empty()) command.called_as = {};
    if (command.parent == nullptr && !command.called_as.empty()) add_to_index(command);
  }
}

void CommandTable::add_to_index(RegisteredCommand& command) {
  std::size_t at = hash_name(command.called_as);
  while (index_[at % index_.size()] != nullptr) ++at;
  index_[at % index_.size()] = &command;
  longest_name_ = std::max(longest_name_, command.called_as.size());
}

void CommandTable::add(Group group, std::span<const Command> rows) {
  for (const Command& row : rows) {
    if (named(row.name) != nullptr) throw std::logic_error(fmt::format("two {} rows", row.name));
    RegisteredCommand& command = commands_.emplace_back();
    static_cast<Command&>(command) = row;
    command.id = commands_.size() - 1;
    command.group = group;
    command.acl = categories_of(row, group);
    if (row.keys[0].find == KeySpec::Find::keynum) command.likely_key = row.keys[0].index + 1;

    if (const std::size_t bar = row.name.find('|'); bar != std::string_view::npos) {
      RegisteredCommand& parent = commands_[find_top(row.name.substr(0, bar))->id];
      command.called_as = row.name.substr(bar + 1);
      command.parent = &parent;
      parent.subcommands.push_back(&command);
      continue;
    }
    command.called_as = row.name;
    add_to_index(command);
  }
}

const RegisteredCommand* CommandTable::find_top(std::string_view name) const {
  if (name.size() > longest_name_) return nullptr;
  for (std::size_t at = hash_name(name);; ++at) {
    const RegisteredCommand* command = index_[at % index_.size()];
    if (command == nullptr || is_keyword(name, command->called_as)) return command;
  }
}

const RegisteredCommand* CommandTable::named(std::string_view name) const {
  if (usual_ != nullptr) {
    const RegisteredCommand* row = usual_->named(name);
    return row == nullptr || commands_[row->id].is_too_new ? nullptr : &commands_[row->id];
  }
  const std::size_t bar = name.find('|');
  const RegisteredCommand* command = find_top(name.substr(0, bar));
  if (command == nullptr || bar == std::string_view::npos) return command;
  return find_subcommand(*command, name.substr(bar + 1));
}

const RegisteredCommand* CommandTable::find(Args args) const {
  const RegisteredCommand* command = find_top(args[0]);
  if (command == nullptr || command->subcommands.empty() || args.size() == 1) return command;
  const RegisteredCommand* subcommand = find_subcommand(*command, args[1]);
  // Redis 6 knows no subcommands, and leaves them to the handler.
  return subcommand == nullptr && release_ < Release::v7_0 ? command : subcommand;
}

std::string CommandTable::unknown_error(Args args) const {
  constexpr std::size_t kShown = 128;
  // Clients that probe for a module look for the usual start.
  if (const auto missing = missing_module(args[0]); missing && release_ >= Release::v8_0) {
    return fmt::format("ERR unknown command '{}': Inlay has no {}", excerpt(args[0], kShown),
                       *missing);
  }
  if (find_top(args[0]) != nullptr) {
    return fmt::format("ERR unknown subcommand '{}'. Try {} HELP.", excerpt(args[1], kShown),
                       to_upper(args[0]));
  }
  const bool is_redis_6 = release_ < Release::v7_0;
  const char quote = is_redis_6 ? '`' : '\'';
  std::string shown;
  for (std::size_t i = 1; i < args.size() && shown.size() < kShown; ++i) {
    shown += fmt::format("{0}{1}{0}{2} ", quote, excerpt(args[i], kShown - shown.size()),
                         is_redis_6 ? "," : "");
  }
  const bool names_args = !shown.empty() || release_ < Release::v8_6;
  return fmt::format("ERR unknown command {0}{1}{0}{2}{3}", quote, excerpt(args[0], kShown),
                     names_args ? ", with args beginning with: " : "", shown);
}

}  // namespace inlay::detail
