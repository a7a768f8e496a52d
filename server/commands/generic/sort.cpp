// SORT: the elements of a list, a set or a sorted set, ordered and looked up through other keys.

#include <algorithm>
#include <compare>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "protocol/key_slot.hpp"
#include "protocol/up_to_nul.hpp"
#include "server/commands/generic/commands.hpp"
#include "server/core/call.hpp"
#include "server/core/engine.hpp"
#include "server/core/session.hpp"
#include "storage/types/hash/hash.hpp"
#include "storage/types/list/list.hpp"
#include "storage/types/set/set.hpp"
#include "storage/types/sorted_set/sorted_set.hpp"

namespace inlay::detail {
namespace {

using Value = std::optional<std::string_view>;

// "#" is the element itself; "name_*" is a string, and "user_*->name" a hash's field, with the
// element in place of the star.
class Pattern {
 public:
  explicit Pattern(std::string_view text) : is_element_(up_to_nul(text) == "#") {
    const std::string_view plain = text.substr(0, text.find_first_of("*?[\\"));
    if (plain.size() == text.size() || hash_tag(plain) != plain) slot_ = key_slot(plain);
    const std::size_t star = up_to_nul(text).find('*');
    if (star == std::string_view::npos) return;
    prefix_ = text.substr(0, star);
    suffix_ = text.substr(star + 1);
    const std::size_t arrow = up_to_nul(suffix_).find("->");
    if (arrow != std::string_view::npos && arrow + 2 < up_to_nul(suffix_).size()) {
      field_ = suffix_.substr(arrow + 2);
      suffix_ = suffix_.substr(0, arrow);
    }
  }

  bool has_star() const { return prefix_.has_value(); }

  // Whether all the keys that it names have the slot of `key`, by a hash tag before any wildcard.
  bool stays_in_slot_of(std::string_view key) const {
    return is_element_ || slot_ == key_slot(key);
  }

  Value look_up(const Call& call, std::string_view element) const {
    if (is_element_) return element;
    if (!has_star()) return std::nullopt;
    const Entry* entry = call.read_any(std::string(*prefix_).append(element).append(suffix_));
    if (entry == nullptr) return std::nullopt;
    if (!field_) return entry->is_string() ? Value(entry->string()) : std::nullopt;
    if (!entry->holds(kHashType)) return std::nullopt;
    const auto found = entry->as<Hash>().find(*field_);
    return found ? Value(found->value) : std::nullopt;
  }

 private:
  bool is_element_;
  std::optional<std::uint16_t> slot_;
  Value prefix_;
  std::string_view suffix_;
  Value field_;
};

struct SortOptions {
  std::optional<Pattern> by;
  std::vector<Pattern> gets;
  Value destination;
  std::int64_t offset = 0;
  std::int64_t count = -1;
  bool unsorted = false;
  bool descending = false;
  bool alpha = false;

  IndexRange window(std::size_t size) const {
    const auto first = std::min(static_cast<std::size_t>(std::max<std::int64_t>(offset, 0)), size);
    // As an unsigned number, a negative count takes all.
    return {first, std::min(static_cast<std::size_t>(count), size - first)};
  }
};

// The keys that a pattern names cannot be checked in advance.
void require_all_keys(Call& call, std::string_view option, const Pattern& pattern) {
  if (call.config().mode == ServerMode::cluster && !pattern.stays_in_slot_of(call.key())) {
    call.reject("ERR " + std::string(option) +
                " option of SORT denied in Cluster mode when keys formed by the pattern may be in "
                "different slots.");
  }
  if (std::ranges::any_of(call.engine().features(),
                          [&](const auto& f) { return f->forbids_unnamed_keys(call); })) {
    call.reject("ERR " + std::string(option) +
                " option of SORT denied due to insufficient ACL permissions.");
  }
}

SortOptions read_options(Call& call) {
  SortOptions options;
  for (ArgReader args(call, call.args_from(2)); args;) {
    if (args.accept("ASC")) {
      options.descending = false;
    } else if (args.accept("DESC")) {
      options.descending = true;
    } else if (args.accept("ALPHA")) {
      options.alpha = true;
    } else if (args.accept("LIMIT", 2)) {
      options.offset = to_integer(call, args.next());
      options.count = to_integer(call, args.next());
    } else if (call.command().flags.any(kWrite) && args.accept("STORE")) {
      options.destination = args.next();
    } else if (args.accept("BY")) {
      if (options.by.emplace(args.next()).has_star()) {
        require_all_keys(call, "BY", *options.by);
      } else {
        options.unsorted = true;
      }
    } else if (args.accept("GET")) {
      require_all_keys(call, "GET", options.gets.emplace_back(args.next()));
    } else {
      call.reject(kErrSyntax);
    }
  }
  return options;
}

using Elements = std::vector<std::string_view>;

// The elements at `range` of a list or a sorted set.
Elements read_elements(const Entry& source, IndexRange range) {
  Elements elements;
  if (range.count == 0) return elements;
  elements.reserve(range.count);
  if (source.holds(kListType)) {
    std::copy_n(source.as<List>().at(range.first), range.count, std::back_inserter(elements));
  } else {
    source.as<SortedSet>().for_each({range.first, range.first + range.count}, SortOrder::ascending,
                                    [&](ScoredMember entry) { elements.push_back(entry.member); });
  }
  return elements;
}

struct Item {
  std::string_view element;
  Value text;  // What it is sorted by. A missing one comes first, or counts as zero.
  double number;
  std::size_t position;
};

constexpr std::string_view kErrWeight = "ERR One or more scores can't be converted into double";

Elements sort_elements(const Call& call, const Elements& elements, const SortOptions& options) {
  std::vector<Item> items;
  items.reserve(elements.size());
  for (const std::string_view element : elements) {
    Value text = options.by ? options.by->look_up(call, element) : element;
    const double number = text && !options.alpha ? to_double(call, *text, kErrWeight) : 0;
    if (call.has_failed()) return {};
    if (text && options.alpha && !options.destination) text = up_to_nul(*text);
    items.push_back({element, text, number, items.size()});
  }

  const auto comes_first = [&](const Item& a, const Item& b) {
    std::partial_ordering order = options.alpha ? a.text <=> b.text : a.number <=> b.number;
    if (std::is_eq(order) && !options.alpha) order = a.element <=> b.element;
    if (std::is_eq(order)) return a.position < b.position;
    return std::is_lt(order) != options.descending;
  };
  const IndexRange window = options.window(items.size());
  const auto begin = items.begin() + static_cast<std::ptrdiff_t>(window.first);
  const auto end = begin + static_cast<std::ptrdiff_t>(window.count);
  std::nth_element(items.begin(), end, items.end(), comes_first);
  std::sort(items.begin(), end, comes_first);

  Elements sorted(window.count);
  std::transform(begin, end, sorted.begin(), [](const Item& item) { return item.element; });
  return sorted;
}

// `copies` holds the members, since a set cannot lend them.
Elements select_from_set(Call& call, const Set& set, const SortOptions& options,
                         std::deque<std::string>& copies) {
  Elements elements;
  set.for_each([&](std::string_view member) { elements.push_back(copies.emplace_back(member)); });

  // A set's own order depends on the hash seed, and what is stored must replay the same.
  if (options.destination || call.origin() == Origin::script) {
    if (options.unsorted) {
      SortOptions by_name = options;
      by_name.by.reset();
      by_name.alpha = true;
      return sort_elements(call, elements, by_name);
    }
    if (options.alpha && options.by) std::ranges::sort(elements);
  }
  if (!options.unsorted) return sort_elements(call, elements, options);
  const IndexRange window = options.window(elements.size());
  const auto kept = std::span(elements).subspan(window.first, window.count);
  return {kept.begin(), kept.end()};
}

Elements select_from_sequence(Call& call, const Entry& source, const SortOptions& options) {
  const std::size_t size = source.collection().size();
  if (!options.unsorted) return sort_elements(call, read_elements(source, {0, size}), options);

  IndexRange window = options.window(size);
  if (options.descending) window.first = size - window.first - window.count;
  Elements elements = read_elements(source, window);
  if (options.descending) std::ranges::reverse(elements);
  return elements;
}

void sort(Call& call) {
  SortOptions options = read_options(call);
  std::deque<std::string> copies;
  Elements elements;
  if (const Entry* source = call.read_any(call.key())) {
    if (source->holds(kSetType)) {
      elements = select_from_set(call, source->as<Set>(), options, copies);
    } else if (source->holds(kListType) || source->holds(kSortedSetType)) {
      elements = select_from_sequence(call, *source, options);
    } else {
      return call.reply_error(kErrWrongType);
    }
  }

  if (options.gets.empty()) options.gets.emplace_back("#");
  const auto for_each_value = [&](auto visit) {
    for (const std::string_view element : elements) {
      for (const Pattern& get : options.gets) visit(get.look_up(call, element));
    }
  };
  if (!options.destination) {
    call.reply().array(elements.size() * options.gets.size());
    return for_each_value([&](Value value) { call.reply().bulk_or_null(value); });
  }
  auto list = make_collection<List>(call.heap());
  for_each_value(
      [&](Value value) { list->push(ListEnd::back, value.value_or(""), call.limits()); });
  call.reply().count(call.write_any(*options.destination).store(std::move(list), "sortstore"));
}

std::vector<KeyUse> source_key(Args /*args*/) { return {{1, kRO | kAccess}}; }

// The last STORE names the destination, unless it is the value of another option.
std::vector<KeyUse> source_and_destination(Args args) {
  std::vector<KeyUse> keys = source_key(args);
  for (std::size_t i = 2; i + 1 < args.size(); ++i) {
    if (is_keyword(args[i], "STORE")) {
      keys.resize(1);
      keys.push_back({++i, kOW | kUpdate});
    } else if (is_keyword(args[i], "BY") || is_keyword(args[i], "GET")) {
      ++i;
    }
  }
  return keys;
}

constexpr Categories kCategories = kAclSet | kAclSortedSet | kAclList | kAclDangerous;
constexpr std::string_view kDiffers =
    "ALPHA compares bytes, as Redis does in the C locale, whatever the host's locale is.";

// clang-format off
constexpr Command kSortCommands[] = {
    {.name = "sort", .run = sort, .arity = -2, .flags = kWrite | kDenyOom,
     .keys = {key_at(1, kRO | kAccess), unknown_keys(kRO | kAccess), unknown_keys(kOW | kUpdate)},
     .find_keys = source_and_destination, .categories = kCategories, .since = "1.0.0",
     .syntax = "key [BY pattern] [LIMIT offset count] [GET pattern [GET pattern ...]] [ASC | DESC] [ALPHA] "
               "[STORE destination]",
     .summary = "Returns or stores the elements of a list, a set or a sorted set, in order.",
     .differs = kDiffers},
    {.name = "sort_ro", .run = sort, .arity = -2, .flags = kReadOnly,
     .keys = {key_at(1, kRO | kAccess), unknown_keys(kRO | kAccess)},
     .find_keys = source_key, .categories = kCategories, .since = "7.0.0",
     .syntax = "key [BY pattern] [LIMIT offset count] [GET pattern [GET pattern ...]] [ASC | DESC] [ALPHA]",
     .summary = "Returns the elements of a list, a set or a sorted set, in order.", .differs = kDiffers},
};
// clang-format on

}  // namespace

void add_sort_commands(CommandTable& table) { table.add(Group::generic, kSortCommands); }

}  // namespace inlay::detail
