#include "server/config/codecs.hpp"
#include "server/config/directive.hpp"

namespace inlay::detail {
namespace {

using namespace codec;
using enum Change;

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
    {"hll-sparse-max-bytes", bytes<&PackLimits::hll_sparse_bytes>(),
     "The size at which a HyperLogLog turns dense."},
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
                                      {"The process", kProcess}};

}  // namespace

std::span<const DirectiveGroup> core_directives() { return kGroups; }

}  // namespace inlay::detail
