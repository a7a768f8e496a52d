#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>

#include "protocol/args.hpp"
#include "server/config/codecs.hpp"

namespace inlay::detail {
namespace {

using namespace codec;
using enum Change;
using std::chrono::seconds;

constexpr std::pair<std::string_view, OutputLimit Config::*> kClientClasses[] = {
    {"normal", &Config::normal_output_limit},
    {"slave", &Config::replica_output_limit},
    {"pubsub", &Config::pubsub_output_limit}};

constexpr std::string_view kShutdownChoices = "default|save|nosave|now|force";
constexpr std::array kShutdownFields = {&ShutdownFlags::save, &ShutdownFlags::nosave,
                                        &ShutdownFlags::now, &ShutdownFlags::force};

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
    config.*kind->second = with_error_text(
        "Error in hard, soft or soft_seconds setting in buffer limit configuration.", [&] {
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
  const std::int64_t amount = with_error_text("argument must be a memory or percent value", [&] {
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

template <auto Member>
constexpr Codec shutdown_flags() {
  return {"default|save|nosave [now] [force]",
          [](const Directive&, Codec::ArgList args, Config& config) {
            field(Member, config) = read_shutdown_flags(args);
          },
          [](const Directive&, const Config& config) {
            return print_shutdown_flags(field(Member, config));
          },
          true};
}

void parse_redis_version(const Directive& self, Codec::ArgList args, Config& config) {
  const std::string_view version = args[0];
  const std::string_view series = version.substr(0, version.find('.', version.find('.') + 1));
  const std::string_view patch = version == series ? "0" : version.substr(series.size() + 1);
  config.redis_version.clear();
  config.release = Release::newest;
  if (version.empty()) return;
  read_choice(series, self.codec.syntax);
  const std::int64_t number = with_error_text("the third number must be between 0 and 255",
                                              [&] { return read_integer(patch, 0, 255); });
  config.redis_version = fmt::format("{}.{}", series, number);
  config.release = release_of(series);
}

void parse_rename(const Directive&, Codec::ArgList args, Config& config) {
  if (args.size() != 2) throw ConfigError("wrong number of arguments");
  config.renamed_commands.push_back({args[0], args[1]});
}

std::vector<std::vector<std::string>> print_renames(const Config& config) {
  std::vector<std::vector<std::string>> lines;
  lines.reserve(config.renamed_commands.size());
  for (const auto& [from, to] : config.renamed_commands) lines.push_back({from, to});
  return lines;
}

constexpr Directive kNetwork[] = {
    {"port", integer<&Config::port, 0, 65535>(),
     "The TCP port; 0 picks a free one. Beside unixsocket, and in CONFIG SET, 0 turns "
     "TCP off as it does in Redis."},
    {"bind", arg_list<&Config::bind>("address ..."),
     "Addresses to listen on. * is every IPv4 address and ::* every IPv6 one; a leading - makes an "
     "address optional."},
    unlisted({"listen-tcp", flag<&Config::listen>(),
              "Whether to listen on TCP at all. With yes, port 0 picks a free port even beside "
              "unixsocket.",
              never}),
    {"unixsocket", path<&Config::unixsocket>(), "A Unix socket to listen on.", never},
    {"unixsocketperm",
     {"octal", parse_permissions, print_permissions},
     "The Unix socket's permissions; 0 stands for 600.",
     never},
    {"tcp-backlog", integer<&Config::tcp_backlog, 0, kInt32Max>(),
     "How many connections may wait to be accepted.", never},
    {"tcp-keepalive", integer<&Config::tcp_keepalive, 0, kInt32Max>("seconds"),
     "Probe a silent peer after this long; 0 never does."},
    {"timeout", integer<&Config::timeout, 0, kInt32Max>("seconds"),
     "Close a connection that is idle this long, unless it is blocked or subscribed; 0 never "
     "does."},
};

constexpr Directive kLimits[] = {
    {"databases", integer<&Config::databases, 1, 1 << 20>(), "How many databases SELECT offers.",
     never},
    {"maxclients", integer<&Config::maxclients, 1, kInt32Max>(), "The most connections at once."},
    {"proto-max-bulk-len", bytes<&Config::proto_max_bulk_len, kMebibyte>(),
     "The longest argument, and the longest string value."},
    {"proto-max-args", integer<&Config::proto_max_args, 16, kInt32Max>(),
     "The most arguments in one request."},
    {"proto-max-inline-len", bytes<&Config::proto_max_inline_len, 1024>(),
     "The longest inline command or length line."},
    {"client-query-buffer-limit", bytes<&Config::client_query_buffer_limit, kMebibyte>(),
     "Close a connection whose unprocessed input reaches this size."},
    {"client-output-buffer-limit",
     {"class hard soft seconds ...", parse_output_limits, print_output_limits, true},
     "Close a normal or pubsub connection whose unread output reaches the hard size, or stays over "
     "the soft size for that long; 0 is no limit. 16 KiB is always allowed."},
    {"maxmemory-clients",
     {"bytes|percent", parse_client_memory, print_client_memory},
     "Close the connections with the largest buffers while all buffers together pass this size, or "
     "this share of maxmemory; 0 is no limit."},
    {"max-reply-size", bytes<&Config::max_reply_size, 1024>(),
     "A command whose reply would be larger fails."},
};

void parse_slice_size(const Directive& /*self*/, Codec::ArgList args, Config& config) {
  const std::int64_t size = read_integer(args[0], 256, 65536);
  if ((size & (size - 1)) != 0) throw ConfigError("array-slice-size must be a power of two");
  config.pack.array_slice_size = size;
}

constexpr Directive kEncodings[] = {
    {"hash-max-listpack-entries", integer<&PackLimits::hash_entries>(),
     "The most fields in a packed hash.", any_time, "hash-max-ziplist-entries"},
    {"hash-max-listpack-value", bytes<&PackLimits::hash_value>(),
     "The longest field or value in a packed hash.", any_time, "hash-max-ziplist-value"},
    {"list-max-listpack-size", integer<&PackLimits::list_size, -kInt32Max - 1, kInt32Max>(),
     "The most items in a chunk of a list, or -1 to -5 for chunks of 4 to 64 KiB.", any_time,
     "list-max-ziplist-size"},
    {"set-max-intset-entries", integer<&PackLimits::set_integer_entries>(),
     "The most members in a packed set of integers."},
    {"set-max-listpack-entries", integer<&PackLimits::set_entries>(),
     "The most members in a packed set."},
    {"set-max-listpack-value", integer<&PackLimits::set_value>(),
     "The longest member in a packed set."},
    {"zset-max-listpack-entries", integer<&PackLimits::zset_entries>(),
     "The most members in a packed sorted set.", any_time, "zset-max-ziplist-entries"},
    {"zset-max-listpack-value", bytes<&PackLimits::zset_value>(),
     "The longest member in a packed sorted set.", any_time, "zset-max-ziplist-value"},
    {"stream-node-max-entries", integer<&PackLimits::stream_node_entries>(),
     "The most entries in a node of a stream; 0 is no limit."},
    {"stream-node-max-bytes", bytes<&PackLimits::stream_node_bytes>(),
     "The largest node of a stream; 0 is no limit."},
    {"stream-idmp-duration", integer<&PackLimits::stream_idmp_seconds, 1, 86400>("seconds"),
     "For how long a new stream remembers an idempotent ID."},
    {"stream-idmp-maxsize", integer<&PackLimits::stream_idmp_size, 1, 10000>(),
     "How many idempotent IDs a new stream remembers for each producer."},
    {"hll-sparse-max-bytes", bytes<&PackLimits::hll_sparse_bytes>(),
     "The size at which a HyperLogLog turns dense."},
    {"array-slice-size",
     {"n", parse_slice_size, print_number<&PackLimits::array_slice_size>},
     "How many indexes a slice of a new array spans: a power of two."},
};

constexpr Directive kCommandSet[] = {
    unlisted({"redis-version",
              {"6.2|7.0|7.2|7.4|8.0|8.2|8.4|8.6|8.8", parse_redis_version,
               text<&Config::redis_version>("").print},
              "Report this version of Redis, and refuse the commands and options that it lacks. A "
              "third number may follow.",
              never}),
    {"rename-command",
     {.syntax = "command new-name",
      .parse = parse_rename,
      .is_list = true,
      .print_lines = print_renames},
     "Clients and scripts call the command by the new name only; an empty one turns it off. ACL "
     "rules and the AOF keep the usual name. May be repeated.",
     never},
};

constexpr Directive kProcess[] = {
    {"dir",
     {"path", path<&Config::dir>().parse, print_folder},
     "The data folder, made if it is missing; empty is the working folder. Other relative paths "
     "start here.",
     if_unprotected},
    {"enable-protected-configs", choice<&Config::enable_protected_configs>("no|yes|local"),
     "Let CONFIG SET change file paths; local lets only loopback and the Unix socket do so.",
     never},
    {"loglevel", choice<&Config::loglevel>("debug|verbose|notice|warning|nothing"),
     "The least important messages that are logged."},
    {"logfile", path<&Config::logfile>(),
     "The file to log to. With none, inlay-server logs to standard output.", never},
    {"daemonize", flag<&Config::daemonize>(),
     "inlay-server goes on in the background, and returns once it is ready or has failed.", never},
    {"pidfile", path<&Config::pidfile>(),
     "The file that holds inlay-server's process ID while it runs. With daemonize, the default is "
     "/var/run/redis.pid.",
     never},
    {"supervised", choice<&Config::supervised>("no|upstart|systemd|auto"),
     "inlay-server tells this service manager, if it started the server, when it is ready.", never},
    unlisted({"exit-with-parent", flag<&Config::exit_with_parent>(),
              "inlay-server stops when the process that started it ends.", never}),
    {"shutdown-on-sigterm", shutdown_flags<&Config::shutdown_on_sigterm>(),
     "The options of the SHUTDOWN that SIGTERM stands for."},
    {"shutdown-on-sigint", shutdown_flags<&Config::shutdown_on_sigint>(),
     "The options of the SHUTDOWN that SIGINT stands for."},
};

constexpr DirectiveGroup kGroups[] = {{"Network", kNetwork},
                                      {"Limits", kLimits},
                                      {"Encodings", kEncodings},
                                      {"Commands", kCommandSet},
                                      {"The process", kProcess}};

}  // namespace

std::span<const DirectiveGroup> core_directives() { return kGroups; }

}  // namespace inlay::detail
