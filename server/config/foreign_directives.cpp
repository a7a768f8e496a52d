// Redis's directives for what Inlay does not have, or does in a way of its own.

#include "protocol/args.hpp"
#include "server/config/codecs.hpp"
#include "server/config/directive.hpp"

namespace inlay::detail {
namespace {

using namespace codec;

void keep(const Directive& self, std::string_view value, Config& config) {
  config.inert[std::string(self.name)] = value;
}

std::string print_kept(const Directive& self, const Config& config) {
  const auto kept = config.inert.find(self.name);
  return kept == config.inert.end() ? std::string(self.fixed_value) : kept->second;
}

void keep_flag(const Directive& self, Codec::ArgList args, Config& config) {
  keep(self, print_flag(read_flag(args[0])), config);
}

template <std::int64_t Min>
void keep_integer(const Directive& self, Codec::ArgList args, Config& config) {
  keep(self, std::to_string(read_integer(args[0], Min, kInt64Max)), config);
}

void keep_bytes(const Directive& self, Codec::ArgList args, Config& config) {
  keep(self, std::to_string(read_bytes(args[0])), config);
}

void keep_choice(const Directive& self, Codec::ArgList args, Config& config) {
  keep(self, print_choice(read_choice(args[0], self.codec.syntax), self.codec.syntax), config);
}

void keep_text(const Directive& self, Codec::ArgList args, Config& config) {
  keep(self, self.codec.is_list ? print_args(args) : args[0], config);
}

constexpr Codec kFlag = {"yes|no", keep_flag, print_kept};
constexpr Codec kInteger = {"n", keep_integer<0>, print_kept};
constexpr Codec kSignedInteger = {"n", keep_integer<-kInt32Max - 1>, print_kept};
constexpr Codec kBytes = {"bytes", keep_bytes, print_kept};
constexpr Codec kText = {"text", keep_text, print_kept};
constexpr Codec kList = {"word ...", keep_text, print_kept, true};
constexpr Codec one_of(std::string_view choices) { return {choices, keep_choice, print_kept}; }

constexpr Directive inert(std::string_view name, Codec codec, std::string_view initial,
                          std::string_view alias = {}) {
  return {
      .name = name, .codec = codec, .alias = alias, .effect = Effect::none, .fixed_value = initial};
}

constexpr Directive at_start(Directive directive) {
  directive.change = Change::never;
  return directive;
}

constexpr Directive kInert[] = {
    inert("activedefrag", kFlag, "no"),
    inert("active-defrag-ignore-bytes", kBytes, "104857600"),
    inert("active-defrag-cycle-max", kInteger, "25"),
    inert("active-defrag-cycle-min", kInteger, "1"),
    inert("active-defrag-max-scan-fields", kInteger, "1000"),
    inert("active-defrag-threshold-lower", kInteger, "10"),
    inert("active-defrag-threshold-upper", kInteger, "100"),
    inert("active-expire-effort", kInteger, "1"),
    inert("activerehashing", kFlag, "yes"),
    at_start(inert("always-show-logo", kFlag, "no")),
    inert("aof-load-corrupt-tail-max-size", kInteger, "0"),
    at_start(inert("aof-rewrite-cpulist", kText, "", "aof_rewrite_cpulist")),
    inert("aof-rewrite-incremental-fsync", kFlag, "yes"),
    inert("aof-use-rdb-preamble", kFlag, "yes"),
    inert("array-sparse-kmax", kInteger, "10"),
    inert("array-sparse-kmin", kInteger, "5"),
    at_start(inert("bgsave-cpulist", kText, "", "bgsave_cpulist")),
    inert("bind-source-addr", kText, ""),
    at_start(inert("bio-cpulist", kText, "", "bio_cpulist")),
    inert("cluster-allow-replica-migration", kFlag, "yes"),
    inert("cluster-announce-bus-port", kInteger, "0"),
    inert("cluster-announce-human-nodename", kText, ""),
    inert("cluster-announce-port", kInteger, "0"),
    inert("cluster-announce-tls-port", kInteger, "0"),
    inert("cluster-compatibility-sample-ratio", kInteger, "0"),
    at_start(inert("cluster-config-file", kText, "nodes.conf")),
    inert("cluster-link-sendbuf-limit", kBytes, "0"),
    inert("cluster-migration-barrier", kInteger, "1"),
    inert("cluster-node-timeout", kInteger, "15000"),
    at_start(inert("cluster-port", kInteger, "0")),
    inert("cluster-replica-no-failover", kFlag, "no", "cluster-slave-no-failover"),
    inert("cluster-replica-validity-factor", kInteger, "10", "cluster-slave-validity-factor"),
    inert("cluster-slot-migration-handoff-max-lag-bytes", kBytes, "1048576"),
    inert("cluster-slot-migration-write-pause-timeout", kInteger, "10000"),
    inert("cluster-slot-stats-enabled", kList, "no"),
    inert("crash-log-enabled", kFlag, "yes"),
    inert("crash-memcheck-enabled", kFlag, "yes"),
    at_start(inert("disable-thp", kFlag, "yes")),
    inert("dynamic-hz", kFlag, "yes"),
    at_start(inert("enable-module-command", one_of("no|yes|local"), "no")),
    inert("hide-user-data-from-log", kFlag, "no"),
    inert("hz", kInteger, "10"),
    inert("ignore-warnings", kList, ""),
    at_start(inert("io-threads", kInteger, "1")),
    at_start(inert("io-threads-do-reads", kFlag, "no")),
    inert("jemalloc-bg-thread", kFlag, "yes"),
    inert("key-memory-histograms", kFlag, "no"),
    inert("lazyfree-lazy-eviction", kFlag, "no"),
    inert("lazyfree-lazy-expire", kFlag, "no"),
    inert("lazyfree-lazy-server-del", kFlag, "no"),
    inert("lazyfree-lazy-user-del", kFlag, "no"),
    inert("lazyfree-lazy-user-flush", kFlag, "no"),
    inert("list-compress-depth", kInteger, "0"),
    inert("lookahead", kInteger, "16"),
    inert("max-new-connections-per-cycle", kInteger, "10"),
    inert("max-new-tls-connections-per-cycle", kInteger, "1"),
    inert("maxmemory-eviction-tenacity", kInteger, "10"),
    inert("oom-score-adj", one_of("no|yes|relative|absolute"), "no"),
    inert("oom-score-adj-values", kList, "0 200 800"),
    inert("proc-title-template", kText, "{title} {listen-addr} {server-mode}"),
    inert("propagation-error-behavior", one_of("ignore|panic|panic-on-replicas"), "ignore"),
    inert("rdb-del-sync-files", kFlag, "no"),
    inert("rdb-save-incremental-fsync", kFlag, "yes"),
    inert("repl-disable-tcp-nodelay", kFlag, "no"),
    inert("repl-diskless-load", one_of("disabled|on-empty-db|swapdb|flushdb"), "disabled"),
    inert("repl-diskless-sync", kFlag, "yes"),
    inert("repl-diskless-sync-delay", kInteger, "5"),
    inert("repl-diskless-sync-max-replicas", kInteger, "0"),
    inert("replica-announced", kFlag, "yes"),
    inert("replica-full-sync-buffer-limit", kBytes, "0"),
    inert("replica-ignore-disk-write-errors", kFlag, "no"),
    inert("replica-ignore-maxmemory", kFlag, "yes", "slave-ignore-maxmemory"),
    inert("replica-lazy-flush", kFlag, "no", "slave-lazy-flush"),
    inert("sanitize-dump-payload", one_of("no|yes|clients"), "no"),
    at_start(inert("server-cpulist", kText, "", "server_cpulist")),
    at_start(inert("set-proc-title", kFlag, "yes")),
    inert("shutdown-timeout", kInteger, "10"),
    at_start(inert("socket-mark-id", kInteger, "0")),
    at_start(inert("syslog-enabled", kFlag, "no")),
    at_start(inert("syslog-facility", kText, "local0")),
    at_start(inert("syslog-ident", kText, "redis")),
    inert("tls-client-key-file-pass", kText, ""),
    inert("vset-force-single-threaded-execution", kFlag, "no"),

    // Redis takes these without listing them. They are for its own tests, or from older versions.
    unlisted(inert("aof-disable-auto-gc", kFlag, "no")),
    unlisted(inert("cluster-ping-interval", kInteger, "0")),
    unlisted(inert("cluster-slot-migration-max-archived-tasks", kInteger, "32")),
    unlisted(inert("cluster-slot-migration-sync-buffer-drain-timeout", kInteger, "60000")),
    unlisted(inert("gopher-enabled", kFlag, "no")),
    unlisted(inert("key-load-delay", kSignedInteger, "0")),
    unlisted(inert("lazyexpire-nested-arbitrary-keys", kFlag, "yes")),
    unlisted(inert("list-max-ziplist-entries", kText, "")),
    unlisted(inert("list-max-ziplist-value", kText, "")),
    unlisted(inert("loading-process-events-interval-bytes", kInteger, "524288")),
    unlisted(at_start(inert("lua-enable-deprecated-api", kFlag, "no"))),
    unlisted(inert("lua-replicate-commands", kFlag, "yes")),
    unlisted(inert("prefetch-batch-max-size", kInteger, "16")),
    unlisted(inert("rdb-key-save-delay", kSignedInteger, "0")),
    unlisted(inert("repl-rdb-channel", kFlag, "yes")),
    unlisted(inert("use-exit-on-panic", kFlag, "no")),
    unlisted(inert("watchdog-period", kInteger, "0")),
};

void refuse(const Directive& self, Codec::ArgList, Config&) {
  throw ConfigError(std::string(self.summary));
}

void refuse_unless_off(const Directive& self, Codec::ArgList args, Config& config) {
  const std::string value = print_args(args);
  const bool is_off = is_keyword(value, self.fixed_value) || is_keyword(value, self.codec.syntax);
  if (!is_off) refuse(self, args, config);
}

// `spelling` is the usual way to write `off`, which CONFIG GET shows.
constexpr Directive refused_unless(std::string_view name, std::string_view spelling,
                                   std::string_view off, std::string_view why,
                                   std::string_view alias = {}) {
  return {.name = name,
          .codec = {spelling, refuse_unless_off, print_kept, true},
          .summary = why,
          .alias = alias,
          .effect = Effect::refused,
          .fixed_value = off};
}

constexpr Directive refused(std::string_view name, std::string_view why) {
  return {.name = name,
          .codec = {"", refuse, nullptr, true},
          .summary = why,
          .effect = Effect::refused};
}

constexpr Directive kRefused[] = {
    refused("loadmodule", "Inlay loads no modules"),
    refused_unless("locale-collate", "C", "", "Inlay compares strings by their bytes"),
    refused("sentinel", "Inlay's sentinel watches only the nodes of 'topology sentinel'"),
    refused_unless("tls-cluster", "no", "no", "Inlay's clusters have no TLS"),
    refused_unless("tls-replication", "no", "no", "Inlay connects to other servers without TLS"),
};

}  // namespace

std::span<const Directive> inert_directives() { return kInert; }
std::span<const Directive> refused_directives() { return kRefused; }

}  // namespace inlay::detail
