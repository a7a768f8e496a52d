#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "server/config/config.hpp"

namespace inlay::detail {

// A setting that cannot be taken. `what()` gives the cause, and never holds a password.
class ConfigError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

// Who may change a setting once the server runs.
enum class Change : std::uint8_t {
  any_time,
  never,
  // It names a file, so CONFIG SET takes it only under `enable-protected-configs`.
  if_unprotected,
};

enum class Effect : std::uint8_t {
  effective,
  // Harmless to ignore: checked, kept and reported by CONFIG GET.
  none,
  // Would change meaning or safety if ignored, so only the value that turns it off is taken.
  refused,
};

struct Directive;

// How one setting is read and shown.
struct Codec {
  using ArgList = std::span<const std::string>;

  std::string_view syntax;
  // Throws ConfigError, and may leave `config` half changed.
  void (*parse)(const Directive& directive, ArgList args, Config& config);
  // Null for a directive that CONFIG does not show.
  std::string (*print)(const Directive& directive, const Config& config);
  // Whether the value is several arguments. If not, `parse` is given exactly one.
  bool is_list = false;
  // Within one file, or among the flags, each use adds to the list. An empty one clears it.
  bool is_cumulative = false;
  // For a directive that is written as several lines: the arguments of each.
  std::vector<std::vector<std::string>> (*print_lines)(const Config& config) = nullptr;
};

struct Directive {
  std::string_view name;
  Codec codec;
  // What it does, or why it is refused.
  std::string_view summary;
  Change change = Change::any_time;
  // An older spelling.
  std::string_view alias;
  Effect effect = Effect::effective;
  // The default of a directive that has no effect, or the one value that is not refused.
  std::string_view fixed_value;
  // Tools that read `CONFIG GET *` and set it all back know which of Redis's directives to skip.
  // They cannot know Inlay's own, so that pattern leaves those out.
  bool is_unlisted = false;
  bool is_secret = false;  // --print-config does not show it.

  // A list may also come as one argument that holds all of it. Throws ConfigError.
  void set(Config& config, Codec::ArgList args) const;
  bool is_shown() const { return codec.print != nullptr; }
  std::string get(const Config& config) const { return codec.print(*this, config); }
};

constexpr Directive unlisted(Directive directive) {
  directive.is_unlisted = true;
  return directive;
}

// The names of the directives that were given a value.
using GivenDirectives = std::set<std::string_view>;

struct DirectiveGroup {
  std::string_view title;
  std::span<const Directive> directives;
  // For a server that has a folder: sets the defaults that depend on what else was given.
  void (*add_folder_defaults)(Config& config, const GivenDirectives& given) = nullptr;
};

std::span<const DirectiveGroup> core_directives();
std::span<const Directive> inert_directives();
std::span<const Directive> refused_directives();

// Every directive of a kind of server: the core's, and those that its features add. Flags, the
// file, CONFIG, --help and docs/configuration.md all come from it. Once filled, any thread may use
// it.
struct DirectiveTable {
  template <class Visit>
  void for_each(Visit visit) const {
    for (const DirectiveGroup& group : effective) {
      for (const Directive& directive : group.directives) visit(directive);
    }
    for (const Directive& directive : inert_directives()) visit(directive);
    for (const Directive& directive : refused_directives()) visit(directive);
  }
  // By name or alias, in any letter case. Null if there is none.
  const Directive* find(std::string_view name) const;
  // The name that `typo` is closest to, or nothing if none is close.
  std::string_view similar(std::string_view typo) const;

  void add_folder_defaults(Config& config, const GivenDirectives& given) const;
  // The binary's defaults: port 6379, and the data in the working folder.
  Config standalone_defaults() const;

  std::vector<DirectiveGroup> effective{core_directives().begin(), core_directives().end()};
};

}  // namespace inlay::detail
