#include "server/config/config_rewrite.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <string>
#include <vector>

#include "protocol/args.hpp"
#include "server/config/codecs.hpp"
#include "server/config/config_loader.hpp"
#include "storage/files/file_system.hpp"
#include "storage/files/staged_file.hpp"

namespace inlay::detail {
namespace {

struct Line {
  std::string text;
  const Directive* directive = nullptr;
  bool is_include = false;
};

std::vector<Line> read_lines(const DirectiveTable& table, std::string_view text) {
  std::vector<Line> lines;
  for (const std::string_view line : config_lines(text)) {
    const std::vector<std::string> args = config_args(line);
    const std::string_view name = args.empty() ? std::string_view() : args[0];
    lines.push_back({std::string(line), table.find(name), is_keyword(name, "include")});
  }
  return lines;
}

// The lines that give `directive` its value in `config`.
std::vector<std::string> lines_for(const Directive& directive, const Config& config) {
  const std::string start = std::string(directive.name) + ' ';
  std::vector<std::string> lines;
  if (directive.codec.print_lines != nullptr) {
    for (const auto& args : directive.codec.print_lines(config))
      lines.push_back(start + codec::print_args(args));
  } else if (directive.is_shown()) {
    const std::string value = directive.get(config);
    // A list that needs no quotes reads best as it is; any other is safe as one quoted argument.
    const bool is_bare =
        directive.codec.is_list && !value.empty() && value.find('"') == std::string::npos;
    lines.push_back(start + (is_bare ? value : codec::print_args(std::array{value})));
  }
  return lines;
}

// The new lines take the place of the last old one, unless an included file could override that.
void replace(std::vector<Line>& lines, const Directive& directive,
             const std::vector<std::string>& texts) {
  const auto is_old = [&](const Line& line) { return line.directive == &directive; };
  const auto last = std::find_if(lines.rbegin(), lines.rend(),
                                 [&](const Line& line) { return line.is_include || is_old(line); });
  const auto lines_after = last != lines.rend() && is_old(*last) ? last - lines.rbegin() : 0;
  const auto put = [&](const std::string& text) {
    lines.insert(lines.end() - lines_after, {text, &directive});
  };
  std::erase_if(lines, is_old);
  if (directive.codec.is_cumulative && std::ranges::any_of(lines, &Line::is_include))
    put(std::string(directive.name) + " \"\"");
  std::ranges::for_each(texts, put);
}

std::string updated(const DirectiveTable& table, const std::string& text, const Config& config) {
  Config in_file = table.standalone_defaults();
  ConfigLoader loader(table, in_file);
  loader.load_text(text, config.config_file);
  loader.add_folder_defaults();

  std::vector<Line> lines = read_lines(table, text);
  table.for_each([&](const Directive& directive) {
    const std::vector<std::string> wanted = lines_for(directive, config);
    if (wanted != lines_for(directive, in_file)) replace(lines, directive, wanted);
  });

  const std::string_view line_end = text.find("\r\n") == std::string::npos ? "\n" : "\r\n";
  std::string rewritten;
  for (const Line& line : lines) rewritten.append(line.text).append(line_end);
  return rewritten;
}

}  // namespace

void rewrite_config_file(const DirectiveTable& table, const Config& config) {
  const std::string& path = config.config_file;
  const auto files = real_file_system();
  // Twice, because a new line can change another directive's default, as `save` does
  // `appendonly`'s.
  const std::string rewritten =
      updated(table, updated(table, read_file(*files, path), config), config);
  StagedFile staged(*files, path);
  std::filesystem::permissions(StagedFile::staging_path(path),
                               std::filesystem::status(path).permissions());
  staged.append(rewritten);
  staged.publish();
}

}  // namespace inlay::detail
