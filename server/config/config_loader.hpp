#pragma once

#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "server/config/directive.hpp"

namespace inlay::detail {

// Fills a Config from redis.conf files, text in that format, and flags. What comes later overrides
// what came before. A failure throws ConfigError, which names the place and the cause. Used by one
// thread, before the server starts.
class ConfigLoader {
 public:
  ConfigLoader(const DirectiveTable& table, Config& config) : table_(table), config_(config) {}

  // The server's own file: the one that CONFIG REWRITE updates.
  void load_file(const std::string& path);
  // `origin` stands for the file's name in messages.
  void load_text(std::string_view text, std::string_view origin);
  // As redis-server takes them: an optional file, then any number of `--directive value ...`.
  // A `-` before or after the flags stands for the text that `read_input` gives, which comes
  // between the file and the flags.
  void load_arguments(std::span<const std::string> arguments,
                      const std::function<std::string()>& read_input = {});

  // Call it last, for a server that has a data folder. `load_arguments` calls it itself.
  void add_folder_defaults() { table_.add_folder_defaults(config_, given_); }

  // A sentence naming the directives that were given a value and have no effect, if any were.
  std::optional<std::string> notice() const;

 private:
  void load_lines(std::string_view text, std::string_view origin);
  void close_tcp_for_port_zero();
  void include(const std::string& pattern);
  void apply(std::span<const std::string> args);
  void apply_directive(const Directive& directive, Codec::ArgList values);

  const DirectiveTable& table_;
  Config& config_;
  std::vector<std::string> open_files_;
  GivenDirectives given_;
  std::set<std::string_view> ignored_;
  GivenDirectives given_by_this_source_;
  bool has_port_zero_ = false;
  bool port_zero_closed_tcp_ = false;
};

// The lines of a configuration file, without their line ends or a byte order mark.
std::vector<std::string_view> config_lines(std::string_view text);

// The arguments of a line: none for a comment or a blank line. Throws ConfigError.
std::vector<std::string> config_args(std::string_view line);

}  // namespace inlay::detail
