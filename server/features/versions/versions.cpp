#include "server/features/versions/versions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "server/core/call.hpp"
#include "server/core/dispatcher.hpp"
#include "server/core/registry.hpp"
#include "server/features/versions/changes.hpp"

namespace inlay::detail {
namespace {

// An argument that no handler understands.
constexpr std::string_view kNonsense = "\x7f?";

bool applies(const Added& row, const Command& command, Release release) {
  return release < row.since && (row.commands.empty() || is_among(command.name, row.commands));
}

template <class Rows>
bool any_applies(const Rows& rows, const Command& command, Release release) {
  return std::ranges::any_of(rows,
                             [&](const Added& row) { return applies(row, command, release); });
}

bool has_subcommand_rows(Release release) { return release >= Release::v7_0; }

int arity_in(Release release, const Command& command) {
  for (const ArityChange& row : arity_changes()) {
    if (applies(row, command, release)) return row.arity;
  }
  return command.arity;
}

void replace_first(std::string& text, std::string_view part, std::string_view replacement) {
  if (const std::size_t at = text.find(part); at != std::string::npos) {
    text.replace(at, part.size(), replacement);
  }
}

// The handler then finds the errors in the order of an older one, which did not know the option.
[[noreturn]] void fail_at(Call& call, const Command& usual, std::size_t position) {
  std::vector<std::string_view> args(call.args().begin(), call.args().end());
  args[position] = kNonsense;
  Call masked(call.engine(), call.session(), call.command(), args, call.reply(), call.origin());
  std::string text(kErrSyntax);
  try {
    usual.run(masked);
  } catch (const CommandError& error) {
    text = error.text();
  }
  if (masked.has_failed()) text = call.engine().dispatcher().handler_error();
  replace_first(text, kNonsense, call.arg(position));
  fail(text);
}

void refuse_new_options(Call& call, const Command& usual, Release release) {
  const NewOption* first = nullptr;
  std::size_t position = call.arg_count();
  for (const NewOption& row : new_options()) {
    if (!applies(row, usual, release)) continue;
    if (row.is_new_only_in_scripts && call.origin() != Origin::script) continue;
    if (const auto found = row.find(call.args(), row.keywords); found && *found < position) {
      first = &row;
      position = *found;
    }
  }
  if (first == nullptr) return;
  if (first->error.empty()) fail_at(call, usual, position);
  fail(fmt::format(fmt::runtime(first->error), call.arg(0)));
}

void run_with_old_reply(Call& call, const Command& usual, Release release) {
  ReplyTree tree(call.reply().protocol(), static_cast<std::size_t>(call.config().max_reply_size));
  ReplyWriter& out = call.exchange_reply(tree);
  try {
    usual.run(call);
  } catch (...) {
    call.exchange_reply(out);
    throw;
  }
  call.exchange_reply(out);
  if (call.has_failed()) return;
  for (ReplyNode& reply : tree.replies()) {
    for (const NewReply& row : new_replies()) {
      if (applies(row, usual, release)) row.undo(reply, row);
    }
    reply.write(out);
  }
}

std::string old_error(std::string text, const Command& command, Release release) {
  for (const NewErrorText& row : new_error_texts()) {
    if (!applies(row, command, release)) continue;
    replace_first(text, fmt::format(fmt::runtime(row.text), command.name),
                  fmt::format(fmt::runtime(row.old_text), command.name));
  }
  return text;
}

void run_as_it_was(Call& call) {
  const Release release = call.config().release;
  const RegisteredCommand& usual = call.engine().registry().commands.all()[call.command().id];
  try {
    if (!has_subcommand_rows(release)) {
      const int arity = arity_in(release, usual);
      const auto count = std::ssize(call.args());
      const bool is_unknown = !usual.subcommands.empty() && count > 1;
      if (is_unknown || (arity < 0 ? count < -arity : count != arity))
        fail(call.subcommand_syntax_error());
    }
    refuse_new_options(call, usual, release);
    any_applies(new_replies(), usual, release) ? run_with_old_reply(call, usual, release)
                                               : usual.run(call);
  } catch (const CommandError& error) {
    call.reply_error(error.text());
  }
  std::string& error = call.engine().dispatcher().handler_error();
  if (call.has_failed()) error = old_error(std::move(error), usual, release);
}

}  // namespace

void backdate(RegisteredCommand& command, Release release) {
  if (command.name.starts_with("inlay")) return;
  command.is_too_new = release_of(command.since) > release;
  command.arity = arity_in(release, command);
  if (any_applies(new_in_scripts(), command, release)) command.flags = command.flags | kNoScript;
  if (!has_subcommand_rows(release)) {
    // The handler checks a subcommand, so a wrong one is queued by MULTI and fails at EXEC.
    if (command.parent != nullptr) command.arity = -2;
    const auto is_barred = [](const Command* row) {
      return row->flags.any(kNoScript) || row->name.ends_with("|help");
    };
    if (!command.subcommands.empty() && std::ranges::all_of(command.subcommands, is_barred)) {
      command.flags = command.flags | kNoScript;
    }
  } else if (command.run == nullptr || !(any_applies(new_options(), command, release) ||
                                         any_applies(new_replies(), command, release) ||
                                         any_applies(new_error_texts(), command, release))) {
    return;
  }
  command.run = run_as_it_was;
}

}  // namespace inlay::detail
