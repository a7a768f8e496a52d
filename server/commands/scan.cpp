#include "server/commands/scan.hpp"

#include <algorithm>
#include <charconv>

#include "protocol/number.hpp"
#include "server/core/arguments.hpp"
#include "server/core/glob.hpp"

namespace inlay::detail {

bool ScanOptions::matches(std::string_view name) const {
  return !pattern || *pattern == "*" || glob_matches(*pattern, name);
}

std::uint64_t to_cursor(std::string_view arg) {
  constexpr std::string_view kErrCursor = "ERR invalid cursor";
  // Redis reads it as C does, with leading spaces and a sign.
  if (parse_integer(arg).value_or(0) < 0) fail(kErrCursor);
  arg.remove_prefix(std::min(arg.size(), arg.find_first_not_of(" \t\n\v\f\r")));
  const bool negative = arg.starts_with('-');
  if (negative || arg.starts_with('+')) arg.remove_prefix(1);
  std::uint64_t cursor = 0;
  const auto [end, error] = std::from_chars(arg.data(), arg.data() + arg.size(), cursor);
  if (error != std::errc() || end != arg.data() + arg.size()) fail(kErrCursor);
  return negative ? 0 - cursor : cursor;
}

ScanOptions parse_scan_options(Args args, std::optional<ValueType> scanned) {
  ScanOptions options;
  for (ArgReader reader(args); reader;) {
    if (reader.accept("COUNT", 1)) {
      const std::int64_t count = to_integer(reader.next());
      if (count < 1) fail(kErrSyntax);
      options.count = static_cast<std::size_t>(count);
    } else if (reader.accept("MATCH", 1)) {
      options.pattern = reader.next();
    } else if (!scanned && reader.accept("TYPE", 1)) {
      options.type = reader.next();
    } else if (reader.accept("NOVALUES")) {
      if (scanned != ValueType::hash) fail("ERR NOVALUES option can only be used in HSCAN");
      options.no_values = true;
    } else {
      fail(kErrSyntax);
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
