#include "server/features/replication/dialect.hpp"

#include <algorithm>
#include <utility>

#include "server/config/release.hpp"
#include "storage/rdb/payload.hpp"

namespace inlay::detail {
namespace {

struct NewOptions {
  std::string_view command;
  std::size_t first;  // The first argument that may be an option.
  std::array<std::string_view, 5> keywords;
};

// The options that classic commands have gained since.
constexpr NewOptions kNewOptions[] = {
    {"set", 3, {"IFEQ", "IFNE", "IFDEQ", "IFDNE"}},
    {"bitop", 1, {"DIFF", "DIFF1", "ANDOR", "ONE"}},
    {"xadd", 2, {"KEEPREF", "DELREF", "ACKED", "IDMP", "IDMPAUTO"}},
    {"xtrim", 2, {"KEEPREF", "DELREF", "ACKED"}},
    {"zunionstore", 4, {"COUNT"}},
    {"zinterstore", 4, {"COUNT"}},
};

bool has_new_option(std::string_view command, Args effect) {
  const auto* row = std::ranges::find(kNewOptions, command, &NewOptions::command);
  if (row == std::end(kNewOptions) || effect.size() <= row->first) return false;
  return std::ranges::any_of(effect.subspan(row->first), [row](std::string_view arg) {
    return !arg.empty() && std::ranges::any_of(row->keywords, [arg](std::string_view keyword) {
      return is_keyword(arg, keyword);
    });
  });
}

StreamDialect dialect_of_payload(std::string_view payload) {
  const std::optional<PayloadBody> body = open_payload(payload);
  if (!body || body->bytes.empty()) return StreamDialect::newest;
  if (static_cast<RdbTag>(body->bytes.front()) == RdbTag::module) return StreamDialect::modules;
  return body->version > RdbVersion::plain ? StreamDialect::newest : StreamDialect::classic;
}

}  // namespace

StreamDialect dialect_of(const CommandTable& commands, Args effect) {
  const RegisteredCommand* command = commands.find(effect);
  if (command == nullptr || !command->accepts(effect.size())) return StreamDialect::newest;
  const std::string_view name = command->name;
  if (name.find('.') != std::string_view::npos) return StreamDialect::modules;
  if (name == "restore" || name == "restore-asking") return dialect_of_payload(effect[3]);
  if (name == "function|restore") return dialect_of_payload(effect[2]);
  const bool is_new = release_of(command->since) > Release::v7_0 || has_new_option(name, effect);
  return is_new ? StreamDialect::newest : StreamDialect::classic;
}

}  // namespace inlay::detail
