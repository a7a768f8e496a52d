#include "server/commands/collection_args.hpp"

#include <algorithm>

#include "protocol/resp_writer.hpp"
#include "server/core/call.hpp"

namespace inlay::detail {

std::int64_t to_symmetric_integer(std::string_view arg) {
  return to_integer_in(arg, -INT64_MAX, INT64_MAX);
}

std::size_t to_key_count(std::string_view arg) {
  return to_integer_in(arg, 1, INT64_MAX, "ERR numkeys should be greater than 0");
}

std::size_t to_cardinality_limit(std::string_view arg) {
  const std::size_t limit = to_count(arg, "ERR LIMIT can't be negative");
  return limit == 0 ? SIZE_MAX : limit;
}

MultiPop parse_multi_pop(Args args, std::string_view first, std::string_view second) {
  ArgReader reader(args);
  MultiPop pop;
  pop.keys = reader.take(to_key_count(reader.next()));
  pop.from_first = reader.accept(first);
  if (!pop.from_first && !reader.accept(second)) fail(kErrSyntax);
  if (reader.accept("COUNT", 1)) {
    pop.count = to_integer_in(reader.next(), 1, INT64_MAX, "ERR count should be greater than 0");
  }
  if (reader) fail(kErrSyntax);
  return pop;
}

std::uint64_t RandomPicks::count_among(std::size_t size, const Call& call) const {
  if (repeats == Repeats::forbidden) return std::min<std::uint64_t>(wanted, size);
  constexpr std::string_view kShortestPick = "$0\r\n\r\n";
  if (wanted > call.config().max_reply_size / kShortestPick.size()) throw ReplyTooLarge();
  return wanted;
}

RandomPicks parse_random_picks(Args args, std::string_view with_word) {
  ArgReader reader(args);
  const std::int64_t count = to_symmetric_integer(reader.next());
  RandomPicks picks;
  picks.wanted = count < 0 ? -count : count;
  picks.repeats = count < 0 ? Repeats::allowed : Repeats::forbidden;
  picks.with_values = reader.accept(with_word);
  if (reader) fail(kErrSyntax);
  if (picks.with_values && picks.wanted > INT64_MAX / 2) fail("ERR value is out of range");
  return picks;
}

}  // namespace inlay::detail
