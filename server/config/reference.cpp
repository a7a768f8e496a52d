#include "server/config/reference.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include "server/config/codecs.hpp"

namespace inlay::detail {
namespace {

constexpr std::size_t kWidth = 100;

constexpr std::string_view kUsage = R"(Usage: inlay-server [redis.conf] [--directive value ...] [-]
       inlay-server --help | --version | --print-config [redis.conf] [--directive value ...]
       inlay-server --backup FOLDER [--directive value ...]
       inlay-server --restore FILE FOLDER [--directive value ...]

Every directive of the file is also a flag, and flags override the file:

    inlay-server --port 7000 --appendonly yes --save ""
    inlay-server /etc/redis/redis.conf --dir ./data --logfile ""

With -, it also reads directives from standard input.

Once it serves, it prints one line on standard output, whatever the log settings:

    inlay-server ready port=7000 pid=4242

--print-config checks the settings, prints them and exits. Sizes take a unit: 64mb, 1gb.

--backup saves a folder's data in a new file and prints that file's path. --restore replaces the
folder's data with that of a backup. Programs that share the folder may go on running.
)";

constexpr std::string_view kIntroduction = R"(# Configuration

<!-- Generated from server/config/ by: inlay-server --help-markdown > docs/configuration.md -->

Inlay takes Redis's directives from a `redis.conf` file, from flags, from `inlay::Options`, and from
`CONFIG SET`. Flags override the file.

```sh
inlay-server /etc/redis/redis.conf --port 7000 --maxmemory 64mb
inlay-server --print-config /etc/redis/redis.conf    # check the settings, print them and exit
```

The defaults below are those of `inlay-server`. An embedded server differs in two: it picks a free
port, and without a `dir` it has no `save` rules and no AOF, so it writes no files.

## The file

- Each line is a directive and its values, in any letter case, separated by spaces or tabs. A comment
  starts with `#` and has a line of its own. The text is UTF-8; a byte order mark and any kind of line
  end are fine.
- Values are quoted as in redis-cli: `"two words"`, `"\x00\n"`, `'as it is'`.
- Sizes take a unit. `k`, `m` and `g` count in thousands; `kb`, `mb` and `gb` in 1024s.
- `include path` reads other files at that point. The path may hold wildcards, and a relative one
  starts at `dir` as it is then.
- An unknown directive, a bad value or a [refused directive](#refused) stops the start, with the file,
  the line and the cause. Directives [with no effect](#accepted-with-no-effect) get one notice.

`CONFIG SET` changes all of its directives or none. `CONFIG REWRITE` updates the lines of the file that are out of date, and keeps the rest. The column "Set" says whether `CONFIG SET` takes a directive;
"protected" means only under `enable-protected-configs`. `CONFIG GET *` leaves out those of Inlay's
own directives that cannot be set freely; any narrower pattern finds them.

## Starting from another program

Once it serves, `inlay-server` prints one line on standard output, whatever the log settings. With
`--port 0`, that is how a test learns the port. With `--exit-with-parent yes`, no server outlives it.

```console
$ inlay-server --port 0 --save "" --loglevel warning --exit-with-parent yes
inlay-server ready port=40213 pid=4242
```

SIGTERM and SIGINT act as `SHUTDOWN`. The exit status is 0 after a clean stop, and 1 after a failed
start or a stop that could not save the data. The cause goes to standard error.

## In place of redis-server

A tool or an init script that starts `redis-server` can be given the path of `inlay-server`.

| What the tool relies on | What `inlay-server` does |
|---|---|
| `--version` | Prints `Redis server v=8.8.0`, the other fields of Redis's line, and then `inlay=` with its own version. |
| Arguments | Takes a file, flags, a flag and its values in one argument (`"--save 900 1"`), and `-` for directives on standard input. Those override the file, and flags override both. |
| The log | Logs `Ready to accept connections tcp`, and the same with `tls` and `unix`. A port that is taken gives `Could not create server TCP listening socket` with `Address already in use`. |
| Standard error | Prints `*** FATAL CONFIG FILE ERROR` before the cause of a bad setting. |
| `daemonize`, `pidfile` | Returns only when the server is ready and the file is written, and with status 1 if the start failed. |
| `supervised` | Sends `READY=1` and `STOPPING=1` to systemd, or stops itself for upstart. |

Two defaults are not Redis's: `bind` is `127.0.0.1`, and the AOF is on unless `save` or `appendonly`
is given.
)";

std::string wrap(std::string_view text, std::string_view indent) {
  std::string wrapped;
  while (!text.empty()) {
    const std::size_t room = kWidth - indent.size();
    const std::string_view line =
        text.size() <= room ? text : text.substr(0, text.rfind(' ', room));
    wrapped += fmt::format("{}{}\n", indent, line);
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return wrapped;
}

std::string default_of(const DirectiveTable& table, const Directive& directive) {
  // CONFIG GET shows `dir` as an absolute path, which is not the same everywhere.
  if (!directive.is_shown() || directive.name == "dir") return "";
  return directive.get(table.standalone_defaults());
}

std::string code(std::string_view text) { return text.empty() ? "" : fmt::format("`{}`", text); }

std::string names_of(const Directive& directive) {
  if (directive.alias.empty()) return code(directive.name);
  return fmt::format("{} ({})", code(directive.name), code(directive.alias));
}

// A bar would end the cell, and a star start an emphasis.
std::string escaped(std::string_view text, char special) {
  std::string result;
  for (const char c : text) result += c == special ? std::string{'\\', c} : std::string{c};
  return result;
}

std::string_view settable(Change change) {
  return change == Change::any_time ? "yes" : change == Change::never ? "no" : "protected";
}

}  // namespace

std::string usage_text(const DirectiveTable& table) {
  std::string text(kUsage);
  for (const DirectiveGroup& group : table.effective) {
    text += fmt::format("\n{}\n", group.title);
    for (const Directive& directive : group.directives) {
      const std::string initial = default_of(table, directive);
      text += fmt::format("  --{} <{}>\n", directive.name, directive.codec.syntax);
      text += wrap(
          fmt::format("{}{}{}", directive.summary, initial.empty() ? "" : " Default: ", initial),
          "      ");
    }
  }
  return text + "\nRedis's other directives are accepted with a notice, or refused with a cause.\n";
}

std::string settings_text(const DirectiveTable& table, const Config& config) {
  std::string text;
  table.for_each([&](const Directive& directive) {
    if (directive.effect != Effect::effective || !directive.is_shown()) return;
    const std::string value = directive.get(config);
    text += directive.is_secret && !value.empty()
                ? fmt::format("# {} is set\n", directive.name)
                : fmt::format("{} {}\n", directive.name, codec::print_args(std::array{value}));
  });
  return text;
}

std::string configuration_page(const DirectiveTable& table) {
  std::string page(kIntroduction);
  for (const DirectiveGroup& group : table.effective) {
    page += fmt::format("\n## {}\n\n", group.title);
    page += "| Directive | Value | Default | Set | Meaning |\n|---|---|---|---|---|\n";
    for (const Directive& directive : group.directives) {
      page += fmt::format("| {} | {} | {} | {} | {} |\n", names_of(directive),
                          code(escaped(directive.codec.syntax, '|')),
                          code(default_of(table, directive)), settable(directive.change),
                          escaped(directive.summary, '*'));
    }
  }

  page +=
      "\n## Refused\n\nIgnoring these would change what the server does, or how safe it is.\n\n";
  page += "| Directive | Accepted only as | Why |\n|---|---|---|\n";
  for (const Directive& directive : refused_directives()) {
    page += fmt::format("| {} | {} | {}. |\n", names_of(directive), code(directive.codec.syntax),
                        directive.summary);
  }

  std::vector<std::string> names;
  for (const Directive& directive : inert_directives()) names.push_back(names_of(directive));
  page += "\n## Accepted with no effect\n\n";
  page += wrap(
      "These tune parts of Redis that Inlay does not have, or runs in a way of its own. CONFIG GET "
      "and CONFIG SET keep their values. In particular, nothing is logged to syslog.",
      "");
  return page + "\n" + wrap(fmt::format("{}.", fmt::join(names, ", ")), "");
}

}  // namespace inlay::detail
