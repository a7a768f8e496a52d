#include "server/commands/collections.hpp"

#include <algorithm>
#include <charconv>

#include "protocol/resp_writer.hpp"

namespace inlay::detail {

std::optional<std::uint64_t> parse_lax_unsigned(std::string_view text) {
  if (text.starts_with('-') && parse_integer(text)) return std::nullopt;
  text.remove_prefix(std::min(text.find_first_not_of(" \t\n\v\f\r"), text.size()));
  const bool negated = text.starts_with('-');
  if (negated || text.starts_with('+')) text.remove_prefix(1);
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return negated ? -value : value;
}

std::int64_t to_symmetric_integer(const Call& call, std::string_view arg) {
  return to_integer_in(call, arg, -INT64_MAX, INT64_MAX);
}

std::size_t to_key_count(const Call& call, std::string_view arg) {
  return to_integer_in(call, arg, 1, INT64_MAX, "ERR numkeys should be greater than 0");
}

std::size_t to_limit(const Call& call, std::string_view arg, std::string_view error) {
  const std::size_t limit = to_count(call, arg, error);
  return limit == 0 ? SIZE_MAX : limit;
}

MultiPop parse_multi_pop(const Call& call, Args args, std::string_view first,
                         std::string_view second) {
  ArgReader reader(call, args);
  MultiPop pop;
  pop.keys = reader.take(to_key_count(call, reader.next()));
  pop.from_first = reader.accept(first);
  if (!pop.from_first && !reader.accept(second)) call.reject(kErrSyntax);
  if (reader.accept("COUNT", 1)) {
    pop.count =
        to_integer_in(call, reader.next(), 1, INT64_MAX, "ERR count should be greater than 0");
  }
  if (reader) call.reject(kErrSyntax);
  return pop;
}

std::uint64_t RandomPicks::count_among(std::size_t size, const Call& call) const {
  if (repeats == Repeats::forbidden) return std::min<std::uint64_t>(wanted, size);
  constexpr std::string_view kShortestPick = "$0\r\n\r\n";
  if (wanted > call.config().max_reply_size / kShortestPick.size()) throw ReplyTooLarge();
  return wanted;
}

RandomPicks parse_random_picks(const Call& call, Args args, std::string_view with_option) {
  ArgReader reader(call, args);
  const std::int64_t count = to_symmetric_integer(call, reader.next());
  RandomPicks picks;
  picks.wanted = count < 0 ? -count : count;
  picks.repeats = count < 0 ? Repeats::allowed : Repeats::forbidden;
  picks.with_values = reader.accept(with_option);
  if (reader) call.reject(kErrSyntax);
  if (picks.with_values && picks.wanted > INT64_MAX / 2) call.reject("ERR value is out of range");
  return picks;
}

}  // namespace inlay::detail
