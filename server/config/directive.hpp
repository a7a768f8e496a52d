#pragma once

// The one table of settings. Flags, the file, CONFIG, --help and docs/configuration.md all come
// from it. It is constant, so any thread may use it.

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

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

  // A list may also come as one argument that holds all of it. Throws ConfigError.
  void set(Config& config, Codec::ArgList args) const;
  bool is_shown() const { return codec.print != nullptr; }
  std::string get(const Config& config) const { return codec.print(*this, config); }
};

struct DirectiveGroup {
  std::string_view title;
  std::span<const Directive> directives;
};

std::span<const DirectiveGroup> effective_directives();
std::span<const Directive> inert_directives();
std::span<const Directive> refused_directives();

template <class Visit>
void for_each_directive(Visit visit) {
  for (const DirectiveGroup& group : effective_directives()) {
    for (const Directive& directive : group.directives) visit(directive);
  }
  for (const Directive& directive : inert_directives()) visit(directive);
  for (const Directive& directive : refused_directives()) visit(directive);
}

// By name or alias, in any letter case. Null if there is none.
const Directive* find_directive(std::string_view name);

// The name that `typo` is closest to, or nothing if none is close.
std::string_view similar_directive(std::string_view typo);

// The binary's defaults: port 6379, and both the AOF and Redis's snapshots in the working folder.
Config standalone_defaults();

}  // namespace inlay::detail
