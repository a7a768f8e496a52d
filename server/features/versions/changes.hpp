#pragma once

// The tables of what Redis's commands have gained. Each row holds for the releases before `since`.

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "protocol/args.hpp"
#include "server/config/release.hpp"
#include "server/features/versions/reply_tree.hpp"

namespace inlay::detail {

struct Added {
  Release since;
  std::string_view commands;  // Their names, with spaces between.
};

// The arity has changed from this one.
struct ArityChange : Added {
  int arity;
};

struct NewOption : Added {
  // The position of the first argument that uses it.
  std::optional<std::size_t> (*find)(Args args, std::string_view keywords);
  std::string_view keywords;  // With spaces between.
  // Without one, the error is what the handler says to nonsense in that position. In it,
  // `{}` stands for the command as it was sent.
  std::string_view error;
  bool is_new_only_in_scripts = false;
};

struct NewReply : Added {
  // Turns the reply into the older one.
  void (*undo)(ReplyNode& reply, const NewReply& row);
  std::string_view names;  // Of the fields that were added, with spaces between.
  // Leads to the maps that have them. A step is a field's name, or `*` for each element.
  std::string_view path;
};

// A part of an error's text. In both, `{}` stands for the command's name. Empty `commands` are all.
struct NewErrorText : Added {
  std::string_view text;
  std::string_view old_text;
};

std::span<const ArityChange> arity_changes();
// The commands that scripts could not call before.
std::span<const Added> new_in_scripts();
std::span<const NewOption> new_options();
std::span<const NewReply> new_replies();
std::span<const NewErrorText> new_error_texts();

// Whether `name`, in any letter case, is one of `names`, which have spaces between.
inline bool is_among(std::string_view name, std::string_view names) {
  for (std::size_t at = 0; at < names.size();) {
    const std::string_view next = names.substr(at, names.find(' ', at) - at);
    if (is_keyword(name, next)) return true;
    at += next.size() + 1;
  }
  return false;
}

}  // namespace inlay::detail
