#include "server/config/codecs.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <utility>
#include <vector>

#include "protocol/args.hpp"
#include "protocol/number.hpp"
#include "protocol/split_args.hpp"

namespace inlay::detail::codec {
namespace {

constexpr std::pair<std::string_view, std::int64_t> kUnits[] = {
    {"", 1},          {"b", 1},        {"k", 1000},          {"kb", 1 << 10},
    {"m", 1'000'000}, {"mb", 1 << 20}, {"g", 1'000'000'000}, {"gb", 1 << 30}};

std::int64_t within(std::int64_t value, std::int64_t min, std::int64_t max) {
  if (value >= min && value <= max) return value;
  throw ConfigError(fmt::format("argument must be between {} and {} inclusive", min, max));
}

std::vector<std::string_view> split_choices(std::string_view choices) {
  std::vector<std::string_view> list;
  for (std::size_t at = 0; at < choices.size(); at += list.back().size() + 1) {
    list.push_back(choices.substr(at, choices.find('|', at) - at));
  }
  return list;
}

}  // namespace

bool read_flag(std::string_view arg) {
  if (is_keyword(arg, "yes")) return true;
  if (is_keyword(arg, "no")) return false;
  throw ConfigError("argument must be 'yes' or 'no'");
}

std::int64_t read_integer(std::string_view arg, std::int64_t min, std::int64_t max) {
  const auto value = parse_integer(arg);
  if (!value) throw ConfigError("argument couldn't be parsed into an integer");
  return within(*value, min, max);
}

std::int64_t read_bytes(std::string_view arg, std::int64_t min, std::int64_t max) {
  std::int64_t count = 0;
  const char* end = arg.data() + arg.size();
  const auto [unit, error] = std::from_chars(arg.data(), end, count);
  for (const auto& [name, size] : kUnits) {
    if (error == std::errc() && is_keyword({unit, end}, name) && count >= 0 &&
        count <= kInt64Max / size) {
      return within(count * size, min, max);
    }
  }
  throw ConfigError("argument must be a memory value");
}

std::size_t read_choice(std::string_view arg, std::string_view choices) {
  const auto list = split_choices(choices);
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (is_keyword(arg, list[i])) return i;
  }
  throw ConfigError(
      fmt::format("argument(s) must be one of the following: {}", fmt::join(list, ", ")));
}

std::string read_path(const std::string& arg) {
  if (arg.find('\0') != std::string::npos) throw ConfigError("argument can't hold a NUL byte");
  return arg;
}

std::string read_file_name(const std::string& arg) {
  if (arg.empty()) throw ConfigError("the name can't be empty");
  if (arg.find_first_of("/\\") != std::string::npos || arg == "." || arg == "..") {
    throw ConfigError("the name can't be a path, just a filename");
  }
  return read_path(arg);
}

std::string print_choice(std::size_t position, std::string_view choices) {
  return std::string(split_choices(choices).at(position));
}

std::string print_args(Codec::ArgList args) {
  std::string line;
  for (const std::string& arg : args) {
    if (!line.empty()) line += ' ';
    const std::string quoted = quote_arg(arg);
    const bool is_plain = !arg.empty() && quoted.size() == arg.size() + 2 &&
                          arg.find_first_of(" '") == std::string::npos;
    line += is_plain ? arg : quoted;
  }
  return line;
}

}  // namespace inlay::detail::codec
