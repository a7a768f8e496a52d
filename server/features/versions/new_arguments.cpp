// The arguments that Redis's commands have gained since 6.2.

#include <algorithm>

#include "protocol/number.hpp"
#include "server/core/errors.hpp"
#include "server/features/versions/changes.hpp"

namespace inlay::detail {
namespace {

using enum Release;
using Position = std::optional<std::size_t>;

// These find an option where the older parser would meet it, and never in a key or a value.

template <std::size_t kFirst, std::size_t kStep = 1>
Position from(Args args, std::string_view keywords) {
  for (std::size_t i = kFirst; i < args.size(); i += kStep) {
    if (is_among(args[i], keywords)) return i;
  }
  return std::nullopt;
}

template <std::size_t kIndex>
Position at(Args args, std::string_view keywords) {
  return from<kIndex>(args.first(std::min(kIndex + 1, args.size())), keywords);
}

template <std::size_t kIndex>
Position anything_at(Args args, std::string_view /*keywords*/) {
  return kIndex < args.size() ? Position(kIndex) : std::nullopt;
}

// An argument that starts with one of the characters.
template <std::size_t kFirst>
Position starting_with(Args args, std::string_view characters) {
  for (std::size_t i = kFirst; i < args.size(); ++i) {
    if (args[i].find_first_of(characters) == 0) return i;
  }
  return std::nullopt;
}

template <std::size_t kIndex>
Position shebang(Args args, std::string_view /*keywords*/) {
  return args[kIndex].starts_with("#!") ? Position(kIndex) : std::nullopt;
}

Position nx_with_get(Args args, std::string_view /*keywords*/) {
  const Position nx = from<3>(args, "NX");
  const Position get = from<3>(args, "GET");
  return nx && get ? std::max(nx, get) : std::nullopt;
}

// Where XADD's options of 6.2 end.
std::size_t after_xadd_options(Args args) {
  std::size_t i = 2;
  while (i < args.size() &&
         is_among(args[i], "NOMKSTREAM MAXLEN MINID LIMIT KEEPREF DELREF ACKED")) {
    const bool has_value = is_among(args[i++], "MAXLEN MINID LIMIT");
    if (has_value) i += i < args.size() && is_among(args[i], "~ =") ? 2 : 1;
  }
  return std::min(i, args.size() - 1);
}

Position xadd_option(Args args, std::string_view keywords) {
  return from<2>(args.first(after_xadd_options(args) + 1), keywords);
}

Position xadd_automatic_sequence(Args args, std::string_view /*keywords*/) {
  const std::size_t id = after_xadd_options(args);
  return args[id].ends_with("-*") ? Position(id) : std::nullopt;
}

// Among the options before STREAMS.
Position xread_option(Args args, std::string_view keywords) {
  for (std::size_t i = 1; i < args.size(); ++i) {
    if (is_among(args[i], keywords)) return i;
    if (is_keyword(args[i], "STREAMS")) break;
    if (is_keyword(args[i], "GROUP")) i += 2;
  }
  return std::nullopt;
}

Position xread_id(Args args, std::string_view keywords) {
  const Position streams = xread_option(args, "STREAMS");
  if (!streams) return std::nullopt;
  for (std::size_t i = args.size() - (args.size() - *streams - 1) / 2; i < args.size(); ++i) {
    if (is_among(args[i], keywords)) return i;
  }
  return std::nullopt;
}

// After the keys that the argument at `kCount` counts.
template <std::size_t kCount>
Position aggregate(Args args, std::string_view keywords) {
  const std::int64_t keys = parse_integer(args[kCount]).value_or(-1);
  if (keys < 0 || keys > std::ssize(args)) return std::nullopt;
  for (std::size_t i = kCount + 2 + static_cast<std::size_t>(keys); i < args.size(); ++i) {
    if (is_keyword(args[i - 1], "AGGREGATE") && is_among(args[i], keywords)) return i;
  }
  return std::nullopt;
}

template <std::size_t kIndex>
Position capital_unit(Args args, std::string_view /*keywords*/) {
  return kIndex < args.size() && args[kIndex] != to_lower(args[kIndex]) ? Position(kIndex)
                                                                        : std::nullopt;
}

template <std::size_t kFirst>
Position capital_area_unit(Args args, std::string_view /*keywords*/) {
  for (std::size_t i = kFirst; i < args.size(); ++i) {
    if (is_keyword(args[i], "FROMMEMBER")) {
      ++i;
    } else if (is_among(args[i], "m km ft mi") && args[i] != to_lower(args[i])) {
      return i;
    }
  }
  return std::nullopt;
}

// These two are for commands that took their options only before FIELDS, and HEXPIRE's at most one.
Position late_fields(Args args, std::string_view /*keywords*/) {
  const std::size_t fields = is_among(args[3], "NX XX GT LT") ? 4 : 3;
  return is_keyword(args[fields], "FIELDS") ? std::nullopt : Position(fields);
}

template <std::size_t kArgsPerField>
Position after_fields(Args args, std::string_view /*keywords*/) {
  const Position fields = from<2>(args.first(args.size() - 1), "FIELDS");
  const std::int64_t count = fields ? parse_integer(args[*fields + 1]).value_or(0) : 0;
  if (count <= 0 || count > std::ssize(args)) return std::nullopt;
  const std::size_t end = *fields + 2 + kArgsPerField * static_cast<std::size_t>(count);
  return end < args.size() ? Position(end) : std::nullopt;
}

Position event_class(Args args, std::string_view letters) {
  for (std::size_t i = 3; i < args.size(); i += 2) {
    if (is_keyword(args[i - 1], "notify-keyspace-events") &&
        args[i].find_first_of(letters) != std::string_view::npos) {
      return i;
    }
  }
  return std::nullopt;
}

Position eviction_policy(Args args, std::string_view names) {
  for (std::size_t i = 3; i < args.size(); i += 2) {
    if (is_keyword(args[i - 1], "maxmemory-policy") && is_among(args[i], names)) return i;
  }
  return std::nullopt;
}

constexpr std::string_view kErrShebang =
    "ERR Error compiling script (new function): user_script:1: unexpected symbol near '#'";

constexpr std::string_view kErrBlockInScript =
    "ERR {} command is not allowed with BLOCK option from scripts";
constexpr std::string_view kErrLateFields =
    "ERR Mandatory argument FIELDS is missing or not at the right position";
constexpr std::string_view kErrFieldCount =
    "ERR The `numfields` parameter must match the number of arguments";
constexpr std::string_view kFieldExpiries = "hexpire hpexpire hexpireat hpexpireat";

constexpr ArityChange kArityChanges[] = {
    {{v7_0, "expire pexpire expireat pexpireat xsetid config|get"}, 3},
    {{v7_0, "config|set"}, 4},
    {{v7_0, "xgroup|setid"}, 5},
    {{v7_2, "zrank zrevrank"}, 3},
    {{v7_2, "command|getkeysandflags"}, -4},
};

constexpr Added kNewInScripts[] = {
    {v7_2, "blpop brpop brpoplpush blmove bzpopmin bzpopmax wait"},
};

constexpr NewOption kNewOptions[] = {
    {{v7_0, "acl|setuser"}, starting_with<3>, "(%"},
    {{v7_0, "bitcount"}, anything_at<4>},
    {{v7_0, "bitpos"}, anything_at<5>},
    {{v7_0, "config|set"}, event_class, "n"},
    {{v7_0, "eval"}, shebang<1>, "", kErrShebang},
    {{v7_0, "geodist georadiusbymember georadiusbymember_ro"}, capital_unit<4>},
    {{v7_0, "georadius georadius_ro"}, capital_unit<5>},
    {{v7_0, "geosearch"}, capital_area_unit<2>},
    {{v7_0, "geosearchstore"}, capital_area_unit<3>},
    {{v7_0, "info"}, anything_at<2>, "", kErrSyntax},
    {{v7_0, "script|load"}, shebang<2>, "", kErrShebang},
    {{v7_0, "set"}, nx_with_get},
    {{v7_0, "shutdown"}, from<1>, "NOW FORCE ABORT"},
    {{v7_0, "xadd"}, xadd_automatic_sequence},
    {{v7_0, "xgroup|create"}, from<5>, "ENTRIESREAD"},
    {{v7_4, "client|kill"}, from<2, 2>, "MAXAGE"},
    {{v7_4, "hscan sscan zscan"}, from<3, 2>, "NOVALUES"},
    {{v7_4, "xread xreadgroup"}, xread_id, "+"},
    {{v7_4, "xread xreadgroup"}, xread_option, "BLOCK", kErrBlockInScript, true},
    {{v8_2, "bitop"}, at<1>, "DIFF DIFF1 ANDOR ONE"},
    {{v8_2, "config|set"}, event_class, "oc"},
    {{v8_2, "xadd"}, xadd_option, "KEEPREF DELREF ACKED"},
    {{v8_2, "xtrim"}, from<2>, "KEEPREF DELREF ACKED"},
    {{v8_4, kFieldExpiries}, late_fields, "", kErrLateFields},
    {{v8_4, kFieldExpiries}, after_fields<1>, "", kErrFieldCount},
    {{v8_4, "hgetex"}, after_fields<1>, "", kErrFieldCount},
    {{v8_4, "hsetex"}, after_fields<2>, "", "ERR wrong number of arguments for 'hsetex' command"},
    {{v8_4, "set"}, from<3>, "IFEQ IFNE IFDEQ IFDNE"},
    {{v8_4, "xread xreadgroup"}, xread_option, "CLAIM"},
    {{v8_6, "config|set"}, eviction_policy, "allkeys-lrm volatile-lrm"},
    {{v8_6, "xadd"}, xadd_option, "IDMP IDMPAUTO"},
    {{v8_8, "config|set"}, event_class, "aSTIV"},
    {{v8_8, "zunion zinter"}, aggregate<1>, "COUNT"},
    {{v8_8, "zunionstore zinterstore"}, aggregate<2>, "COUNT"},
};

}  // namespace

std::span<const ArityChange> arity_changes() { return kArityChanges; }
std::span<const Added> new_in_scripts() { return kNewInScripts; }
std::span<const NewOption> new_options() { return kNewOptions; }

}  // namespace inlay::detail
