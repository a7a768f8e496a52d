#include "server/core/modules.hpp"

#include <algorithm>

#include "server/core/admin_commands.hpp"

namespace inlay::detail {
namespace {

struct Module {
  std::string_view name;
  Group group;
  std::string_view command;  // Any one of its commands.
};

constexpr Module kModules[] = {{"bf", Group::bloom, "bf.add"}, {"ReJSON", Group::json, "json.get"}};

constexpr std::pair<std::string_view, std::string_view> kMissingByPrefix[] = {
    {"ft.", "search module"},       {"ts.", "time series"},      {"cf.", "Cuckoo filters"},
    {"cms.", "count-min sketches"}, {"topk.", "top-k sketches"}, {"tdigest.", "t-digest sketches"},
};

constexpr std::string_view kVectorSetCommands[] = {
    "vadd",   "vcard",       "vdim",   "vemb", "vgetattr", "vinfo", "vismember",
    "vlinks", "vrandmember", "vrange", "vrem", "vsetattr", "vsim"};

}  // namespace

std::string_view module_name(Group group) {
  const Module* found = std::ranges::find(kModules, group, &Module::group);
  return found != std::end(kModules) ? found->name : "";
}

std::vector<std::string_view> modules_of(const CommandTable& table) {
  std::vector<std::string_view> names;
  for (const Module& each : kModules) {
    if (table.named(each.command) != nullptr) names.push_back(each.name);
  }
  return names;
}

void reply_modules(ReplyWriter& reply, const CommandTable& table) {
  const std::vector<std::string_view> names = modules_of(table);
  reply.array(names.size());
  for (const std::string_view name : names) {
    reply.map(4);
    reply_field(reply, "name", name);
    reply_field(reply, "ver", kModuleVersion);
    reply_field(reply, "path", "");
    reply.bulk("args");
    reply.array(0);
  }
}

std::optional<std::string_view> missing_module(std::string_view command) {
  for (const auto& [prefix, what] : kMissingByPrefix) {
    if (is_keyword(command.substr(0, prefix.size()), prefix)) return what;
  }
  for (const std::string_view name : kVectorSetCommands) {
    if (is_keyword(command, name)) return "vector sets";
  }
  return std::nullopt;
}

}  // namespace inlay::detail
