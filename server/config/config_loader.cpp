#include "server/config/config_loader.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <glob.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>
#include <utility>

#include "protocol/args.hpp"
#include "protocol/split_args.hpp"
#include "server/config/codecs.hpp"
#include "storage/files/file_system.hpp"

namespace inlay::detail {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// An error that already names its file and line, so an `include` line does not add its own.
class LocatedError : public ConfigError {
 public:
  using ConfigError::ConfigError;
};

std::string read_config(const std::string& path) {
  try {
    return read_file(*real_file_system(), path);
  } catch (const FileError& error) {
    throw ConfigError(error.what());
  }
}

// A pattern that matches nothing is no error, but a plain path must exist.
std::vector<std::string> expand(const std::string& pattern) {
  if (pattern.find_first_of("*?[") == std::string::npos) return {pattern};
  glob_t matches{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> release(&matches, globfree);
  const int result = ::glob(pattern.c_str(), GLOB_NOSORT, nullptr, &matches);
  if (result != 0 && result != GLOB_NOMATCH) throw ConfigError("cannot expand " + pattern);
  std::vector<std::string> paths(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  std::ranges::sort(paths);
  return paths;
}

[[noreturn]] void reject_unknown(const DirectiveTable& table, const std::string& name) {
  const std::string_view similar = table.similar(name);
  throw ConfigError(fmt::format("unknown directive {}{}", quote_arg(name),
                                similar.empty() ? "" : fmt::format("; is it '{}'?", similar)));
}

bool is_flag(std::string_view argument) { return argument.starts_with("--"); }

// "--port=1" and "--port 1", given as one argument, are split into a name and a value.
std::vector<std::string> flag_args(std::string_view flag) {
  flag.remove_prefix(2);
  const std::size_t name_end = flag.find_first_of("= \t");
  if (name_end == std::string_view::npos) return {std::string(flag)};
  if (flag[name_end] != '=') return config_args(flag);
  return {std::string(flag.substr(0, name_end)), std::string(flag.substr(name_end + 1))};
}

}  // namespace

std::vector<std::string_view> config_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    // Concatenated files may have a byte order mark at the start of any line.
    if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
    lines.push_back(text.substr(0, text.find_first_of("\r\n")));
    text.remove_prefix(lines.back().size());
    if (text.starts_with('\r')) text.remove_prefix(1);
    if (text.starts_with('\n')) text.remove_prefix(1);
  }
  return lines;
}

std::vector<std::string> config_args(std::string_view line) {
  if (line.find('\0') != std::string_view::npos) {
    throw ConfigError("a NUL byte; the file must be saved as UTF-8");
  }
  const std::size_t start = line.find_first_not_of(" \t");
  if (start == std::string_view::npos || line[start] == '#') return {};
  auto args = split_args(line);
  if (!args) throw ConfigError("unbalanced quotes");
  return std::move(*args);
}

void ConfigLoader::load_file(const std::string& path) {
  const std::string text = read_config(path);
  config_.config_file = std::filesystem::weakly_canonical(path).string();
  open_files_ = {config_.config_file};
  load_text(text, path);
  open_files_.clear();
}

void ConfigLoader::load_text(std::string_view text, std::string_view origin) {
  given_by_this_source_.clear();
  load_lines(text, origin);
  close_tcp_for_port_zero();
}

// In Redis, `port 0` with a `unixsocket` or a `tls-port` turns plain TCP off, so here it must not
// pick a free port.
void ConfigLoader::close_tcp_for_port_zero() {
  if (port_zero_closed_tcp_ && !given_.contains("listen-tcp")) config_.listen = true;
  port_zero_closed_tcp_ = false;
  const bool has_tls = given_.contains("tls-port") && table_.find("tls-port")->get(config_) != "0";
  if (has_port_zero_ && (has_tls || !config_.unixsocket.empty()) &&
      !given_.contains("listen-tcp")) {
    port_zero_closed_tcp_ = std::exchange(config_.listen, false);
  }
}

void ConfigLoader::load_arguments(std::span<const std::string> arguments,
                                  const std::function<std::string()>& read_input) {
  auto next = arguments.begin();
  if (next != arguments.end() && !next->starts_with('-')) load_file(*next++);
  const auto first = next;
  const auto is_input = [&] {
    return read_input && *next == "-" && (next == first || next + 1 == arguments.end());
  };
  bool has_input = false;
  std::vector<std::vector<std::string>> flags;
  while (next != arguments.end()) {
    if (is_input()) {
      has_input = true;
      ++next;
      continue;
    }
    const std::string& flag = *next++;
    if (!is_flag(flag)) throw ConfigError(fmt::format("{} is not a flag", quote_arg(flag)));
    std::vector<std::string>& args = flags.emplace_back(flag_args(flag));
    if (args.empty()) reject_unknown(table_, "");
    // A directive that takes one value takes it even if it looks like a flag.
    const Directive* directive = table_.find(args[0]);
    const bool needs_value = args.size() == 1 && directive != nullptr && !directive->codec.is_list;
    if (needs_value && next != arguments.end()) args.push_back(*next++);
    while (next != arguments.end() && !is_flag(*next) && !is_input()) args.push_back(*next++);
  }
  if (has_input) load_text(read_input(), "standard input");

  given_by_this_source_.clear();
  for (const std::vector<std::string>& args : flags) {
    try {
      apply(args);
    } catch (const LocatedError&) {
      throw;
    } catch (const ConfigError& error) {
      throw ConfigError(fmt::format("command line: {}", error.what()));
    }
  }
  close_tcp_for_port_zero();
  add_folder_defaults();
}

std::optional<std::string> ConfigLoader::notice() const {
  if (ignored_.empty()) return std::nullopt;
  return fmt::format("These directives have no effect in Inlay: {}", fmt::join(ignored_, ", "));
}

void ConfigLoader::load_lines(std::string_view text, std::string_view origin) {
  std::size_t number = 0;
  for (const std::string_view line : config_lines(text)) {
    ++number;
    try {
      const std::vector<std::string> args = config_args(line);
      if (!args.empty()) apply(args);
    } catch (const LocatedError&) {
      throw;
    } catch (const ConfigError& error) {
      throw LocatedError(fmt::format("{}:{}: {}", origin, number, error.what()));
    }
  }
}

void ConfigLoader::include(const std::string& pattern) {
  for (const std::string& path : expand(std::filesystem::path(config_.dir) / pattern)) {
    const std::string text = read_config(path);
    const std::string identity = std::filesystem::weakly_canonical(path).string();
    if (std::ranges::count(open_files_, identity) > 0) throw ConfigError(path + " includes itself");
    open_files_.push_back(identity);
    load_lines(text, path);
    open_files_.pop_back();
  }
}

void ConfigLoader::apply(std::span<const std::string> args) {
  const Codec::ArgList values = args.subspan(1);
  if (is_keyword(args[0], "include")) {
    if (values.size() != 1) throw ConfigError("'include' takes one path");
    return include(codec::read_path(values[0]));
  }
  const Directive* directive = table_.find(args[0]);
  if (directive == nullptr) reject_unknown(table_, args[0]);
  try {
    apply_directive(*directive, values);
  } catch (const ConfigError& error) {
    const bool has_comment =
        std::ranges::any_of(values, [](const std::string& arg) { return arg.starts_with('#'); });
    throw ConfigError(fmt::format("'{}': {}{}", to_lower(args[0]), error.what(),
                                  has_comment ? " (a comment needs a line of its own)" : ""));
  }
}

void ConfigLoader::apply_directive(const Directive& directive, Codec::ArgList values) {
  const bool is_repeated = !given_by_this_source_.insert(directive.name).second;
  const std::string earlier =
      is_repeated && directive.codec.is_cumulative ? directive.get(config_) : "";
  directive.set(config_, values);
  given_.insert(directive.name);
  if (!earlier.empty() && !directive.get(config_).empty()) {
    directive.set(config_, std::array{earlier + ' ' + directive.get(config_)});
  }
  if (directive.name == "port") {
    has_port_zero_ = config_.port == 0;
  } else if (directive.effect == Effect::none) {
    ignored_.insert(directive.name);
  }
}

}  // namespace inlay::detail
