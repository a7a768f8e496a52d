#include "server/config/directive.hpp"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "protocol/args.hpp"
#include "protocol/split_args.hpp"

namespace inlay::detail {
namespace {

// Levenshtein's distance, ignoring letter case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replace = diagonal + (ascii_lower(c) == ascii_lower(b[i - 1]) ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replace, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

void Directive::set(Config& config, Codec::ArgList args) const {
  if (!codec.is_list && args.size() != 1) throw ConfigError("wrong number of arguments");
  if (!codec.is_list || args.size() != 1) return codec.parse(*this, args, config);
  const auto list = split_args(args.front());
  if (!list) throw ConfigError("unbalanced quotes");
  codec.parse(*this, *list, config);
}

const Directive* DirectiveTable::find(std::string_view name) const {
  if (name.empty()) return nullptr;
  const auto find_in = [name](std::span<const Directive> rows) -> const Directive* {
    const auto found = std::ranges::find_if(rows, [name](const Directive& row) {
      return is_keyword(name, row.name) || is_keyword(name, row.alias);
    });
    return found != rows.end() ? &*found : nullptr;
  };
  for (const DirectiveGroup& group : effective) {
    if (const Directive* found = find_in(group.directives)) return found;
  }
  const Directive* inert = find_in(inert_directives());
  return inert != nullptr ? inert : find_in(refused_directives());
}

std::string_view DirectiveTable::similar(std::string_view typo) const {
  constexpr std::size_t kLongestTypo = 64;
  if (typo.size() > kLongestTypo) return {};
  std::string_view closest;
  std::size_t least = 3 + typo.size() / 8;
  for_each([&](const Directive& directive) {
    const std::size_t distance = edit_distance(typo, directive.name);
    if (distance >= least) return;
    least = distance;
    closest = directive.name;
  });
  return closest;
}

void DirectiveTable::add_folder_defaults(Config& config, const GivenDirectives& given) const {
  for (const DirectiveGroup& group : effective) {
    if (group.add_folder_defaults != nullptr) group.add_folder_defaults(config, given);
  }
}

Config DirectiveTable::standalone_defaults() const {
  Config config{.port = 6379};
  add_folder_defaults(config, {});
  return config;
}

}  // namespace inlay::detail
