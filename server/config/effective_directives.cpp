#include "server/config/codecs.hpp"
#include "server/config/directive.hpp"

namespace inlay::detail {
namespace {

using namespace codec;
using enum Change;

constexpr std::int64_t kMebibyte = 1 << 20;

constexpr Directive unlisted(Directive directive) {
  directive.is_unlisted = true;
  return directive;
}

constexpr Directive kNetwork[] = {
    {"port", integer<&Config::port, 0, 65535>(),
     "The TCP port; 0 picks a free one. Beside unixsocket, and in CONFIG SET, 0 turns "
     "TCP off as it does in Redis."},
    {"bind", arg_list<&Config::bind>("address ..."),
     "Addresses to listen on. * is every IPv4 address and ::* every IPv6 one; a leading - makes an "
     "address optional."},
    unlisted(
        {"listen-tcp", flag<&Config::listen>(),
         "Whether to listen on TCP at all. Given as yes, it keeps a free port beside unixsocket.",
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
     "The most words in one request."},
    {"proto-max-inline-len", bytes<&Config::proto_max_inline_len, 1024>(),
     "The longest inline command or length line."},
    {"client-query-buffer-limit", bytes<&Config::client_query_buffer_limit, kMebibyte>(),
     "Close a connection that has sent this much that cannot be run yet."},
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

constexpr Directive kMemory[] = {
    {"maxmemory", bytes<&Config::maxmemory>(), "The memory that data may take; 0 is no limit."},
    {"maxmemory-policy",
     choice<&Config::maxmemory_policy>("noeviction|allkeys-lru|allkeys-lfu|allkeys-random|"
                                       "volatile-lru|volatile-lfu|volatile-random|volatile-ttl"),
     "Which keys go when maxmemory is reached."},
    {"maxmemory-samples", integer<&Config::maxmemory_samples, 1, 64>(),
     "How many keys are compared for each eviction."},
    {"lfu-log-factor", integer<&Config::lfu_log_factor, 0, kInt32Max>(),
     "The higher, the more uses it takes to raise a key's frequency."},
    {"lfu-decay-time", integer<&Config::lfu_decay_time, 0, kInt32Max>("minutes"),
     "How often an unused key's frequency drops; 0 is never."},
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
    {"hll-sparse-max-bytes", bytes<&PackLimits::hll_sparse_bytes>(),
     "The size at which a HyperLogLog turns dense."},
};

constexpr Directive kAccess[] = {
    {"protected-mode", flag<&Config::protected_mode>(),
     "While the default user has no password, serve only the Unix socket, and on loopback the "
     "server's own user and root."},
    {"requirepass", text<&Config::requirepass>("password"), "The default user's password."},
    {"user",
     {"name rule ...", parse_user, nullptr, true},
     "Define a user, with the rules of ACL SETUSER. May be repeated.",
     never},
    {"aclfile", path<&Config::aclfile>(), "A file of users, for ACL LOAD and ACL SAVE too.", never},
    {"acl-pubsub-default",
     choice<&Config::acl_pubsub_default_allchannels>("resetchannels|allchannels"),
     "The channels that a new user may use."},
    {"acllog-max-len", integer<&Config::acllog_max_len>(), "How many entries ACL LOG keeps."},
    {"enable-protected-configs", choice<&Config::enable_protected_configs>("no|yes|local"),
     "Let CONFIG SET change file paths; local lets only loopback and the Unix socket do so.",
     never},
    unlisted({"enable-test-commands", flag<&Config::enable_test_commands>(),
              "Offer the INLAY command, which controls the clock, faults and state.", never}),
};

constexpr Directive kPersistence[] = {
    {"dir",
     {"path", path<&Config::dir>().parse, print_folder},
     "The data folder, made if it is missing; empty is the working folder. Other relative paths "
     "start here.",
     if_unprotected},
    {"dbfilename", file_name<&Config::dbfilename>(), "The snapshot's file.", if_unprotected},
    {"save",
     {"seconds changes ...", parse_save_rules, print_save_rules, true},
     "Take a snapshot after that long, if there were that many changes. May be repeated; \"\" is "
     "never."},
    {"rdbcompression", flag<&Config::rdbcompression>(), "Compress strings in snapshots."},
    {"rdbchecksum", flag<&Config::rdbchecksum>(), "Write a checksum in snapshots.", never},
    {"stop-writes-on-bgsave-error", flag<&Config::stop_writes_on_bgsave_error>(),
     "Refuse writes while snapshots fail."},
    {"appendonly", flag<&Config::appendonly>(),
     "Log every write to the append-only file. The default is no if save is given."},
    {"appendfsync", choice<&Config::appendfsync>("always|everysec|no"),
     "When the append-only file is synced to the disk."},
    {"no-appendfsync-on-rewrite", flag<&Config::no_appendfsync_on_rewrite>(),
     "Do not sync the append-only file while a snapshot is written."},
    {"appendfilename", file_name<&Config::appendfilename>(),
     "The stem of the append-only files' names.", never},
    {"appenddirname", file_name<&Config::appenddirname>(), "The folder that holds them.", never},
    {"aof-load-truncated", flag<&Config::aof_load_truncated>(),
     "Cut a torn tail off the append-only file at start, rather than refuse to start."},
    {"aof-timestamp-enabled", flag<&Config::aof_timestamp_enabled>(),
     "Note the time in the append-only file."},
    {"auto-aof-rewrite-percentage", integer<&Config::auto_aof_rewrite_percentage, 0, kInt32Max>(),
     "Rewrite the append-only file once it has grown by this share; 0 never does."},
    {"auto-aof-rewrite-min-size", bytes<&Config::auto_aof_rewrite_min_size>(),
     "The least size at which it is rewritten."},
    unlisted({"recover-damaged", flag<&Config::recover_damaged>(),
              "Set damaged files aside, and start from the snapshot or the newest good backup.",
              never}),
    unlisted({"backup-dir", path<&Config::backup_dir>(),
              "Keep hourly and daily backups in this folder.", if_unprotected}),
    {"backup-keep-hourly", integer<&Config::backup_keep_hourly, 0, kInt32Max>(),
     "How many hourly backups are kept."},
    {"backup-keep-daily", integer<&Config::backup_keep_daily, 0, kInt32Max>(),
     "How many daily backups are kept."},
    unlisted({"backup-command", arg_list<&Config::backup_command>("program argument ..."),
              "inlay-server runs this, without a shell, with each daily backup's path as the last "
              "argument. An embedded server refuses it, and has on_daily_backup.",
              never}),
};

constexpr Directive kScripts[] = {
    {"busy-reply-threshold", integer<&Config::busy_reply_threshold>("milliseconds"),
     "Once a script has run this long, others get BUSY and may kill it; 0 is never.", any_time,
     "lua-time-limit"},
    {"lua-memory-limit", bytes<&Config::lua_memory_limit, kMebibyte>(),
     "The memory that scripts may take."},
    {"lua-max-nesting", integer<&Config::lua_max_nesting, 1, 1000>(),
     "The deepest nesting in a script's replies, JSON and MessagePack."},
};

constexpr Directive kObservation[] = {
    {"notify-keyspace-events",
     {"letters", parse_events, print_events},
     "Which keyspace events are published, in Redis's letters."},
    {"tracking-table-max-keys", integer<&Config::tracking_table_max_keys>(),
     "The most keys remembered for client-side caching; 0 is no limit."},
    {"slowlog-log-slower-than", integer<&Config::slowlog_log_slower_than, -1>("microseconds"),
     "SLOWLOG records commands that take this long; -1 records none."},
    {"slowlog-max-len", integer<&Config::slowlog_max_len>(), "How many entries SLOWLOG keeps."},
    {"latency-tracking", flag<&Config::latency_tracking>(),
     "Keep a histogram of each command's sampled running times."},
    {"latency-tracking-info-percentiles",
     {"percentile ...", parse_percentiles, print_percentiles, true},
     "The percentiles that INFO latencystats shows."},
    {"loglevel", choice<&Config::loglevel>("debug|verbose|notice|warning|nothing"),
     "The least important messages that are logged."},
};

constexpr Directive kProcess[] = {
    {"logfile", path<&Config::logfile>(),
     "The file to log to. With none, inlay-server logs to standard output.", never},
    unlisted({"exit-with-parent", flag<&Config::exit_with_parent>(),
              "inlay-server stops when the process that started it ends.", never}),
    {"shutdown-on-sigterm", shutdown_flags<&Config::shutdown_on_sigterm>(),
     "The options of the SHUTDOWN that SIGTERM stands for."},
    {"shutdown-on-sigint", shutdown_flags<&Config::shutdown_on_sigint>(),
     "The options of the SHUTDOWN that SIGINT stands for."},
};

constexpr DirectiveGroup kGroups[] = {{"Network", kNetwork},         {"Limits", kLimits},
                                      {"Memory", kMemory},           {"Access", kAccess},
                                      {"Persistence", kPersistence}, {"Scripts", kScripts},
                                      {"Observation", kObservation}, {"The process", kProcess}};

}  // namespace

std::span<const DirectiveGroup> effective_directives() { return kGroups; }

}  // namespace inlay::detail
