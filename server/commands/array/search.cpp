// ARGREP and AROP, which look at the values in a range of an array.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "protocol/long_double.hpp"
#include "server/commands/array/commands.hpp"
#include "server/commands/array/regex.hpp"
#include "server/commands/array/syntax.hpp"
#include "server/core/glob.hpp"
#include "storage/types/array/array_doubles.hpp"

namespace inlay::detail {
namespace {

class Predicate {
 public:
  enum class Kind : std::uint8_t { exact, substring, glob, regex };

  Predicate(Kind kind, std::string_view pattern) : kind_(kind), pattern_(pattern) {}

  // Comes before `holds`. A regular expression takes its size from `steps_left`.
  void prepare(LetterCase letter_case, std::size_t& steps_left) {
    letter_case_ = letter_case;
    if (kind_ == Kind::regex) regex_.emplace(pattern_, letter_case, steps_left);
    if (kind_ == Kind::substring && letter_case == LetterCase::ignore)
      pattern_ = to_lower(pattern_);
  }

  bool holds(std::string_view value) {
    const bool is_exact = letter_case_ == LetterCase::exact;
    switch (kind_) {
      case Kind::exact: return is_exact ? value == pattern_ : is_keyword(value, pattern_);
      case Kind::substring: return is_exact ? is_inside(value) : is_inside(to_lower(value));
      case Kind::glob: return glob_matches(pattern_, value, letter_case_);
      case Kind::regex: break;
    }
    return regex_->is_found_in(value);
  }

 private:
  // Unlike `find`, memmem takes linear time.
  bool is_inside(std::string_view value) const {
    return pattern_.empty() ||
           memmem(value.data(), value.size(), pattern_.data(), pattern_.size()) != nullptr;
  }

  Kind kind_;
  std::string pattern_;
  LetterCase letter_case_ = LetterCase::exact;
  std::optional<ByteRegex> regex_;
};

struct GrepQuery {
  bool matches(std::string_view value) {
    const auto holds = [value](Predicate& predicate) { return predicate.holds(value); };
    return needs_all ? std::ranges::all_of(predicates, holds)
                     : std::ranges::any_of(predicates, holds);
  }

  std::vector<Predicate> predicates;
  bool needs_all = false;
  bool with_values = false;
  std::size_t limit = SIZE_MAX;
};

bool accept_predicate(const Call& call, ArgReader& options, std::vector<Predicate>& predicates) {
  using Kind = Predicate::Kind;
  constexpr std::size_t kMaxPredicates = 250;
  constexpr std::pair<std::string_view, Kind> kKeywords[] = {{"EXACT", Kind::exact},
                                                             {"MATCH", Kind::substring},
                                                             {"GLOB", Kind::glob},
                                                             {"RE", Kind::regex}};
  for (const auto& [keyword, kind] : kKeywords) {
    if (!options.accept(keyword, 1)) continue;
    if (predicates.size() == kMaxPredicates) {
      call.reject(fmt::format("ERR too many predicates, maximum is {}", kMaxPredicates));
    }
    predicates.emplace_back(kind, options.next());
    return true;
  }
  return false;
}

GrepQuery to_grep_query(const Call& call, ArgReader options) {
  GrepQuery query;
  bool ignores_case = false;
  while (options) {
    if (options.accept("AND")) {
      query.needs_all = true;
    } else if (options.accept("OR")) {
      query.needs_all = false;
    } else if (options.accept("LIMIT", 1)) {
      query.limit = to_positive_limit(call, options.next());
    } else if (!accept_flag(options, "WITHVALUES", query.with_values) &&
               !accept_flag(options, "NOCASE", ignores_case) &&
               !accept_predicate(call, options, query.predicates)) {
      call.reject(kErrSyntax);
    }
  }
  if (query.predicates.empty()) call.reject(kErrSyntax);
  if (call.has_failed()) return {};
  std::size_t steps_left = ByteRegex::kMaxSteps;
  for (Predicate& predicate : query.predicates) {
    predicate.prepare(ignores_case ? LetterCase::ignore : LetterCase::exact, steps_left);
  }
  return query;
}

ArrayIndex to_grep_bound(const Call& call, std::string_view arg) {
  return arg == "-" ? 0 : arg == "+" ? kMaxArrayIndex : to_array_index(call, arg);
}

void argrep(Call& call) {
  ArrayRange range{to_grep_bound(call, call.arg(2)), to_grep_bound(call, call.arg(3))};
  GrepQuery query = to_grep_query(call, ArgReader(call, call.args_from(4)));
  const auto* array = call.read<Array>(call.key());
  if (array == nullptr) return call.reply().array(0);
  // "+" is the last element, also when the other bound lies beyond it.
  if (call.arg(2) == "+") range.start = array->length() - 1;
  if (call.arg(3) == "+") range.end = array->length() - 1;

  std::vector<ArrayIndex> found;
  for (auto item = array->read(range); found.size() < query.limit && item.next();) {
    if (query.matches(item.value())) found.push_back(item.index());
  }
  call.reply().array(found.size());
  for (const ArrayIndex index : found) {
    if (query.with_values) call.reply().array(2);
    reply_index(call.reply(), index);
    if (query.with_values) reply_element(call.reply(), array, index);
  }
}

std::optional<long double> value_as_real(std::string_view value) {
  if (const auto integer = parse_integer(value)) return static_cast<long double>(*integer);
  if (const auto real = as_array_double(value)) return *real;
  return parse_long_double(value);
}

// A fraction is cut off.
std::optional<std::int64_t> value_as_bits(std::string_view value) {
  const auto real = value_as_real(value);
  if (!real || *real < -0x1p63L || *real > static_cast<long double>(INT64_MAX)) return std::nullopt;
  return static_cast<std::int64_t>(*real);
}

// Combines the values that `read` takes for numbers. Nothing if there is none.
template <class Number, class Combine>
std::optional<Number> fold_values(const Array* array, ArrayRange range,
                                  std::optional<Number> (*read)(std::string_view),
                                  Combine combine) {
  if (array == nullptr) return std::nullopt;
  // Integers are combined as such for as long as that is exact, since `long double` is slow.
  constexpr std::int64_t kExact = std::int64_t{1} << 62;
  std::int64_t whole = 0;
  bool has_total = false;
  auto item = array->read(range);
  bool has_item = item.next();
  for (; has_item && item.element().is_integer() && std::abs(whole) < kExact;
       has_item = item.next()) {
    const std::int64_t number = item.element().integer();
    whole = std::exchange(has_total, true) ? combine(whole, number) : number;
  }

  auto total = static_cast<Number>(whole);
  const auto add = [&](Number number) {
    total = std::exchange(has_total, true) ? combine(total, number) : number;
  };
  for (; has_item; has_item = item.next()) {
    if (item.element().is_integer()) {
      add(static_cast<Number>(item.element().integer()));
    } else if (const auto number = read(item.value())) {
      add(*number);
    }
  }
  return has_total ? std::optional(total) : std::nullopt;
}

template <class Combine>
void reply_real_total(Call& call, const Array* array, ArrayRange range) {
  const auto total = fold_values(array, range, value_as_real, Combine());
  if (!total) return call.reply().null();
  if (std::isnan(*total)) return call.reply().bulk("nan");
  call.reply().bulk(print_in_c_locale("%.17Lg", *total));
}

template <class Combine>
void reply_bits_total(Call& call, const Array* array, ArrayRange range) {
  const auto total = fold_values(array, range, value_as_bits, Combine());
  total ? call.reply().integer(*total) : call.reply().null();
}

// USED, and MATCH with its value.
void reply_value_count(Call& call, const Array* array, ArrayRange range) {
  if (array == nullptr) return call.reply().count(0);
  std::size_t count = 0;
  for (auto item = array->read(range); item.next();) {
    if (call.arg_count() == 5 || item.value() == call.arg(5)) ++count;
  }
  call.reply().count(count);
}

struct RoundedSum {
  std::int64_t operator()(std::int64_t a, std::int64_t b) const { return a + b; }
  long double operator()(long double a, long double b) const { return to_x86_precision(a + b); }
};
struct Least {
  auto operator()(auto a, auto b) const { return std::min(a, b); }
};
struct Greatest {
  auto operator()(auto a, auto b) const { return std::max(a, b); }
};

void arop(Call& call) {
  struct Operation {
    std::string_view name;
    void (*reply)(Call&, const Array*, ArrayRange);
  };
  static constexpr Operation kOperations[] = {{"SUM", reply_real_total<RoundedSum>},
                                              {"MIN", reply_real_total<Least>},
                                              {"MAX", reply_real_total<Greatest>},
                                              {"AND", reply_bits_total<std::bit_and<>>},
                                              {"OR", reply_bits_total<std::bit_or<>>},
                                              {"XOR", reply_bits_total<std::bit_xor<>>},
                                              {"MATCH", reply_value_count},
                                              {"USED", reply_value_count}};

  const ArrayRange range = to_array_range(call, call.args_from(2));
  const auto* operation = std::ranges::find_if(
      kOperations, [&](const Operation& known) { return is_keyword(call.arg(4), known.name); });
  if (operation == std::end(kOperations)) return call.reply_error("ERR unknown operation");
  if (operation->name == "MATCH") {
    if (call.arg_count() != 6) return call.reply_error("ERR MATCH requires a value argument");
  } else if (call.arg_count() != 5) {
    return call.reply_error(call.arity_error());
  }
  operation->reply(call, call.read<Array>(call.key()), {range.low(), range.high()});
}

// clang-format off
constexpr Command kSearchCommands[] = {
    {.name = "argrep", .run = argrep, .arity = -6, .flags = kReadOnly, .keys = {key_at(1, kRO | kAccess)}, .since = "8.8.0",
     .syntax = "key start end <EXACT string | MATCH string | GLOB pattern | RE pattern> "
               "[<EXACT string | MATCH string | GLOB pattern | RE pattern> ...] [AND | OR] [LIMIT limit] [WITHVALUES] [NOCASE]",
     .summary = "Gives the indexes of the elements that pass any, or all, of some tests.",
     .differs = "Approximate matching, as in `a{~1}`, is refused. So are regular expressions that together take over "
                "100,000 steps once their counted repeats are written out. NOCASE applies to escaped letters too, "
                "and an optional anchor or a repeat after `\\E` has its usual meaning, unlike in Redis."},
    {.name = "arop", .run = arop, .arity = -5, .flags = kReadOnly, .keys = {key_at(1, kRO | kAccess)}, .since = "8.8.0",
     .syntax = "key start end <SUM | MIN | MAX | AND | OR | XOR | MATCH value | USED>",
     .summary = "Combines the numbers in a range, or counts its elements."},
};
// clang-format on

}  // namespace

void add_array_search_commands(CommandTable& table) { table.add(Group::array, kSearchCommands); }

}  // namespace inlay::detail
