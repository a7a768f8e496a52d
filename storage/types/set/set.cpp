#include "storage/types/set/set.hpp"

#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "protocol/number.hpp"

namespace inlay::detail {

namespace {

// Packed integers all take the bytes that the widest needs, and are little-endian.

std::uint8_t width_of(std::int64_t value) {
  std::uint8_t width = 1;
  for (std::int64_t rest = value >> 7; rest != 0 && rest != -1; rest >>= 8) ++width;
  return width;
}

std::int64_t integer_at(const Payload& payload, std::size_t index) {
  const std::size_t width = payload.width();
  // The word that ends with the integer. For the first ones it reaches into the payload's header.
  static_assert(Payload::kHeaderSize >= sizeof(std::int64_t));
  std::int64_t word = 0;
  std::memcpy(&word, payload.data() + (index + 1) * width - sizeof word, sizeof word);
  return word >> (64 - 8 * width);
}

void insert_integer_at(Payload& payload, Heap& heap, std::size_t index, std::int64_t value) {
  const std::size_t width = payload.width();
  char* bytes = payload.insert(heap, index * width, width);
  for (std::size_t i = 0; i < width; ++i) bytes[i] = static_cast<char>(value >> (8 * i));
}

struct IntegerSearch {
  std::size_t index;  // Where the value is, or belongs.
  bool found;
};

IntegerSearch search_integers(const Payload& payload, std::int64_t value) {
  std::size_t low = 0;
  for (std::size_t high = payload.count(); low < high;) {
    const std::size_t middle = (low + high) / 2;
    const std::int64_t candidate = integer_at(payload, middle);
    if (candidate == value) return {middle, true};
    if (candidate < value) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return {low, false};
}

IntegerSearch search_integers(const Payload& payload, std::string_view member) {
  const std::optional<std::int64_t> value = parse_integer(member);
  return value ? search_integers(payload, *value) : IntegerSearch{0, false};
}

}  // namespace

const char* Set::find_string(std::string_view member) const {
  const char* record = payload_.data();
  for (std::size_t left = payload_.count(); left > 0; --left) {
    const std::string_view candidate = read_packed(record);
    if (same_name(candidate, member)) return record;
    record = end_of(candidate);
  }
  return nullptr;
}

bool Set::contains(std::string_view member) const {
  switch (payload_.layout()) {
    case Layout::table: return table().members.find(member) != nullptr;
    case Layout::integers: return search_integers(payload_, member).found;
    default: return find_string(member) != nullptr;
  }
}

bool Set::insert(std::string_view member, const PackLimits& limits) {
  if (payload_.layout() == Layout::none || payload_.layout() == Layout::integers) {
    if (const auto value = parse_integer(member)) return insert_integer(*value, limits);
    convert_to_strings(limits);
  }
  if (!payload_.is_table()) {
    if (find_string(member) != nullptr) return false;
    if (can_pack(member, limits)) {
      append_string(member);
      return true;
    }
    convert_to_table();
  }
  return table().put(member);
}

void Set::expect(std::size_t count, std::string_view first, const PackLimits& limits) {
  const bool fits_strings = std::cmp_less_equal(count, limits.set_entries);
  const bool fits_integers = std::cmp_less_equal(count, limits.set_integer_entries);
  bool fits = true;
  switch (payload_.layout()) {
    case Layout::none: fits = fits_strings || (fits_integers && parse_integer(first)); break;
    case Layout::integers: fits = fits_integers; break;
    case Layout::strings: fits = fits_strings; break;
    default: break;
  }
  if (!fits) convert_to_table();
}

void Set::insert_new(std::string_view member, const PackLimits& limits) {
  if (payload_.layout() == Layout::strings && can_pack(member, limits))
    return append_string(member);
  insert(member, limits);
}

bool Set::insert_integer(std::int64_t value, const PackLimits& limits) {
  const auto [index, found] = search_integers(payload_, value);
  if (found) return false;
  const std::size_t count = payload_.count() + 1;
  if (std::cmp_greater(count, limits.set_integer_entries) ||
      count * sizeof value > Payload::kMaxBytes) {
    convert_to_table();
    return table().put(NumberText(value));
  }

  const std::uint8_t width = width_of(value);
  if (payload_.layout() == Layout::none || width > payload_.width()) {
    Set wider(heap());
    wider.payload_.start(heap(), Layout::integers, count * width, width);
    for (std::size_t i = 0; i + 1 < count; ++i) {
      insert_integer_at(wider.payload_, heap(), i, integer_at(payload_, i));
    }
    payload_.swap(wider.payload_);
  }
  insert_integer_at(payload_, heap(), index, value);
  return true;
}

bool Set::can_pack(std::string_view member, const PackLimits& limits) const {
  return std::cmp_less(payload_.count(), limits.set_entries) &&
         std::cmp_less_equal(member.size(), limits.set_value) &&
         payload_.bytes() + packed_size(member) <= Payload::kMaxBytes;
}

void Set::append_string(std::string_view member) {
  const std::size_t size = packed_size(member);
  if (payload_.layout() == Layout::none) payload_.start(heap(), Layout::strings, size);
  write_packed(payload_.append(heap(), size), member);
}

// Leaves the integer layout: for packed strings if they all fit, else for a table.
void Set::convert_to_strings(const PackLimits& limits) {
  Set strings(heap());
  for (std::size_t i = 0; i < payload_.count(); ++i) {
    const NumberText text(integer_at(payload_, i));
    if (!strings.can_pack(text, limits)) return convert_to_table();
    strings.append_string(text);
  }
  payload_.swap(strings.payload_);
}

bool Set::erase(std::string_view member) noexcept {
  if (payload_.is_table()) return table().erase(member);
  if (payload_.layout() == Layout::integers) {
    const auto [index, found] = search_integers(payload_, member);
    if (found) payload_.erase(heap(), index * payload_.width(), payload_.width(), 1);
    return found;
  }
  const char* record = find_string(member);
  if (record != nullptr) payload_.erase(heap(), record - payload_.data(), packed_size(member), 1);
  return record != nullptr;
}

void Set::for_each(const Visit& visit) const {
  if (payload_.is_table()) {
    table().members.for_each([&](const auto* member) { visit(member->key()); });
  } else if (payload_.layout() == Layout::integers) {
    for (std::size_t i = 0; i < payload_.count(); ++i) visit(NumberText(integer_at(payload_, i)));
  } else {
    const char* record = payload_.data();
    for (std::size_t left = payload_.count(); left > 0; --left) {
      const std::string_view member = read_packed(record);
      visit(member);
      record = end_of(member);
    }
  }
}

std::uint64_t Set::scan(std::uint64_t cursor, const Visit& visit) const {
  if (payload_.is_table()) {
    return table().members.scan(cursor, [&](const auto* member) { visit(member->key()); });
  }
  for_each(visit);
  return 0;
}

void Set::sample(Random& random, std::uint64_t count, Repeats repeats, const Visit& visit) const {
  if (payload_.is_table()) {
    sample_nodes(table().members, random, count, repeats,
                 [&](const auto* member) { visit(member->key()); });
  } else if (payload_.layout() == Layout::integers) {
    sample_indexes(size(), random, count, repeats,
                   [&](std::size_t index) { visit(NumberText(integer_at(payload_, index))); });
  } else {
    std::vector<std::string_view> members;
    members.reserve(size());
    for_each([&](std::string_view member) { members.push_back(member); });
    sample_indexes(size(), random, count, repeats,
                   [&](std::size_t index) { visit(members[index]); });
  }
}

std::vector<std::int64_t> Set::integers() const {
  std::vector<std::int64_t> values(payload_.count());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = integer_at(payload_, i);
  return values;
}

void Set::keep_members(std::vector<std::int64_t>& integers) const {
  // A search takes about this many steps, so with fewer integers it beats a walk.
  constexpr std::size_t kSearchSteps = 16;
  const std::size_t count = payload_.count();
  const bool searches = integers.size() * kSearchSteps < count;
  std::size_t kept = 0;
  std::size_t index = 0;
  for (const std::int64_t value : integers) {
    if (searches) index = search_integers(payload_, value).index;
    while (index < count && integer_at(payload_, index) < value) ++index;
    if (index < count && integer_at(payload_, index) == value) integers[kept++] = value;
  }
  integers.resize(kept);
}

std::string_view Set::encoding() const {
  if (payload_.is_table()) return "hashtable";
  return payload_.layout() == Layout::integers ? "intset" : "listpack";
}

}  // namespace inlay::detail
