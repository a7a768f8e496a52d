#include "server/commands/scan.hpp"

#include "protocol/number.hpp"
#include "server/commands/collections.hpp"
#include "server/core/glob.hpp"

namespace inlay::detail {

bool ScanOptions::matches(std::string_view name) const {
  return !pattern || *pattern == "*" || glob_matches(*pattern, name);
}

std::uint64_t to_cursor(const Call& call, std::string_view arg) {
  const auto cursor = parse_lax_unsigned(arg);
  if (!cursor) call.reject("ERR invalid cursor");
  return cursor.value_or(0);
}

ScanOptions parse_scan_options(const Call& call, Args args, Scanned scanned) {
  ScanOptions options;
  for (ArgReader reader(call, args); reader;) {
    if (reader.accept("COUNT", 1)) {
      const std::int64_t count = to_integer(call, reader.next());
      if (count < 1) call.reject(kErrSyntax);
      options.count = static_cast<std::size_t>(count);
    } else if (reader.accept("MATCH", 1)) {
      options.pattern = reader.next();
    } else if (scanned == Scanned::keys && reader.accept("TYPE", 1)) {
      options.type = reader.next();
    } else if (reader.accept("NOVALUES")) {
      if (scanned != Scanned::fields) call.reject("ERR NOVALUES option can only be used in HSCAN");
      options.no_values = true;
    } else {
      call.reject(kErrSyntax);
    }
  }
  return options;
}

void begin_scan_reply(ReplyWriter& reply, std::uint64_t cursor, std::size_t elements) {
  reply.array(2);
  reply.bulk(NumberText(cursor));
  reply.array(elements);
}

}  // namespace inlay::detail
