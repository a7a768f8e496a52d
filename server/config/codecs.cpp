#include "server/config/codecs.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <filesystem>
#include <utility>
#include <vector>

#include "protocol/args.hpp"
#include "protocol/number.hpp"
#include "protocol/split_args.hpp"

namespace inlay::detail::codec {
namespace {

using std::chrono::seconds;

constexpr std::pair<std::string_view, std::int64_t> kUnits[] = {
    {"", 1},          {"b", 1},        {"k", 1000},          {"kb", 1 << 10},
    {"m", 1'000'000}, {"mb", 1 << 20}, {"g", 1'000'000'000}, {"gb", 1 << 30}};

// In the order in which they are printed. "A" stands for the first ten.
constexpr std::pair<char, EventClass> kEventLetters[] = {
    {'g', EventClass::generic},      {'$', EventClass::string},   {'l', EventClass::list},
    {'s', EventClass::set},          {'h', EventClass::hash},     {'z', EventClass::zset},
    {'x', EventClass::expired},      {'e', EventClass::evicted},  {'t', EventClass::stream},
    {'d', EventClass::module},       {'n', EventClass::new_key},  {'o', EventClass::overwritten},
    {'c', EventClass::type_changed}, {'K', EventClass::keyspace}, {'E', EventClass::keyevent},
    {'m', EventClass::key_miss}};

constexpr std::uint32_t kAllEvents = [] {
  std::uint32_t bits = 0;
  for (const auto& [letter, kind] : std::span(kEventLetters).first(10)) {
    bits |= static_cast<std::uint32_t>(kind);
  }
  return bits;
}();

constexpr std::pair<std::string_view, OutputLimit Config::*> kClientClasses[] = {
    {"normal", &Config::normal_output_limit},
    {"slave", &Config::replica_output_limit},
    {"pubsub", &Config::pubsub_output_limit}};

constexpr std::string_view kShutdownChoices = "default|save|nosave|now|force";
constexpr std::array kShutdownFields = {&ShutdownFlags::save, &ShutdownFlags::nosave,
                                        &ShutdownFlags::now, &ShutdownFlags::force};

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

void parse_permissions(const Directive&, Codec::ArgList args, Config& config) {
  const char* end = args[0].data() + args[0].size();
  std::int64_t mode = 0;
  const auto [stop, error] = std::from_chars(args[0].data(), end, mode, 8);
  if (error != std::errc() || stop != end || mode < 0 || mode > 0777) {
    throw ConfigError("argument must be an octal number between 0 and 777");
  }
  config.unixsocketperm = mode;
}

std::string print_permissions(const Directive&, const Config& config) {
  return fmt::format("{:o}", config.unixsocketperm);
}

void parse_output_limits(const Directive&, Codec::ArgList args, Config& config) {
  if (args.empty() || args.size() % 4 != 0) {
    throw ConfigError("Wrong number of arguments in buffer limit configuration.");
  }
  for (; !args.empty(); args = args.subspan(4)) {
    const std::string name = is_keyword(args[0], "replica") ? "slave" : to_lower(args[0]);
    const auto* kind = std::find_if(std::begin(kClientClasses), std::end(kClientClasses),
                                    [&](const auto& entry) { return entry.first == name; });
    if (kind == std::end(kClientClasses)) {
      throw ConfigError("Invalid client class specified in buffer limit configuration.");
    }
    config.*kind->second =
        or_fail("Error in hard, soft or soft_seconds setting in buffer limit configuration.", [&] {
          return OutputLimit{read_bytes(args[1]), read_bytes(args[2]),
                             seconds(read_integer(args[3], 0, kInt32Max))};
        });
  }
}

std::string print_output_limits(const Directive&, const Config& config) {
  std::vector<std::string> classes;
  for (const auto& [name, member] : kClientClasses) {
    const OutputLimit& limit = config.*member;
    classes.push_back(fmt::format("{} {} {} {}", name, limit.hard_bytes, limit.soft_bytes,
                                  limit.soft_time.count()));
  }
  return fmt::format("{}", fmt::join(classes, " "));
}

void parse_client_memory(const Directive&, Codec::ArgList args, Config& config) {
  std::string_view arg = args[0];
  const bool is_percent = arg.ends_with('%');
  if (is_percent) arg.remove_suffix(1);
  const std::int64_t amount = or_fail("argument must be a memory or percent value", [&] {
    return is_percent ? read_integer(arg, 0, kInt64Max) : read_bytes(arg);
  });
  if (is_percent && amount > 100) {
    throw ConfigError("percentage argument must be less or equal to 100");
  }
  config.maxmemory_clients = {.amount = amount, .is_percent = is_percent};
}

std::string print_client_memory(const Directive&, const Config& config) {
  const auto [amount, is_percent] = config.maxmemory_clients;
  return fmt::format("{}{}", amount, is_percent ? "%" : "");
}

void parse_events(const Directive&, Codec::ArgList args, Config& config) {
  EventMask mask;
  for (const char wanted : args[0]) {
    std::uint32_t bits = wanted == 'A' ? kAllEvents : 0;
    for (const auto& [letter, kind] : kEventLetters) {
      if (letter == wanted) bits = static_cast<std::uint32_t>(kind);
    }
    if (bits == 0) throw ConfigError("Invalid event class character. Use 'Ag$lshzxeKEtmdnoc'.");
    mask.bits |= bits;
  }
  config.notify_keyspace_events = mask;
}

std::string print_events(const Directive&, const Config& config) {
  EventMask mask = config.notify_keyspace_events;
  std::string letters;
  if ((mask.bits & kAllEvents) == kAllEvents) {
    letters = "A";
    mask.bits &= ~kAllEvents;
  }
  for (const auto& [letter, kind] : kEventLetters) {
    if (mask.has(kind)) letters += letter;
  }
  return letters;
}

void parse_percentiles(const Directive&, Codec::ArgList args, Config& config) {
  config.latency_percentiles.clear();
  for (const std::string& arg : args) {
    const auto percentile = parse_double(arg);
    if (!percentile) throw ConfigError("Invalid latency-tracking-info-percentiles parameters");
    if (*percentile < 0 || *percentile > 100) {
      throw ConfigError(
          "latency-tracking-info-percentiles parameters should sit between [0.0,100.0]");
    }
    config.latency_percentiles.push_back(*percentile);
  }
}

std::string print_percentiles(const Directive&, const Config& config) {
  return fmt::format("{}", fmt::join(config.latency_percentiles, " "));
}

std::string print_folder(const Directive&, const Config& config) {
  std::error_code error;
  const auto folder = std::filesystem::canonical(config.dir.empty() ? "." : config.dir, error);
  return error ? config.dir : folder.string();
}

ShutdownFlags read_shutdown_flags(Codec::ArgList args) {
  if (args.empty()) read_choice("", kShutdownChoices);
  ShutdownFlags flags;
  for (const std::string& arg : args) {
    const std::size_t position = read_choice(arg, kShutdownChoices);
    if (position > 0) flags.*kShutdownFields[position - 1] = true;
  }
  if (flags.save && flags.nosave) {
    throw ConfigError("shutdown options SAVE and NOSAVE can't be used simultaneously");
  }
  return flags;
}

std::string print_shutdown_flags(ShutdownFlags flags) {
  std::vector<std::string> args;
  for (std::size_t i = 0; i < kShutdownFields.size(); ++i) {
    if (flags.*kShutdownFields[i]) args.push_back(print_choice(i + 1, kShutdownChoices));
  }
  return args.empty() ? print_choice(0, kShutdownChoices) : print_args(args);
}

}  // namespace inlay::detail::codec
