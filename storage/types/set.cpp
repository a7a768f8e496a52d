#include "storage/types/set.hpp"

#include <new>
#include <optional>
#include <utility>
#include <vector>

#include "protocol/number.hpp"
#include "storage/keyspace/hash_table.hpp"
#include "storage/types/sampling.hpp"

namespace inlay::detail {

namespace {

// A member's block is its packed string and nothing else.
struct Member {
  std::string_view key() const { return read_packed(reinterpret_cast<const char*>(this)); }
};

// Packed integers all take the bytes that the widest needs, and are little-endian.

std::uint8_t width_of(std::int64_t value) {
  std::uint8_t width = 1;
  for (std::int64_t rest = value >> 7; rest != 0 && rest != -1; rest >>= 8) ++width;
  return width;
}

std::int64_t integer_at(const Payload& payload, std::size_t index) {
  const std::size_t width = payload.width();
  const char* bytes = payload.data() + index * width;
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < width; ++i) {
    bits = bits >> 8 | std::uint64_t{static_cast<unsigned char>(bytes[i])} << 56;
  }
  return static_cast<std::int64_t>(bits) >> (64 - 8 * width);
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

class Set::Table {
 public:
  explicit Table(Heap& heap) : members(heap), heap_(heap) {}
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  ~Table() { drain(SIZE_MAX); }

  bool insert(std::string_view text) {
    const KeyHash hash = members.hash(text);
    if (members.find(text, hash) != nullptr) return false;
    void* block = heap_.allocate(packed_size(text));
    member_bytes_ += Heap::good_size(packed_size(text));
    auto* member = new (block) Member;
    write_packed(static_cast<char*>(block), text);
    try {
      members.insert(member, hash);
    } catch (...) {
      dispose(member);
      throw;
    }
    return true;
  }

  bool erase(std::string_view text) noexcept {
    const KeyHash hash = members.hash(text);
    Member* member = members.find(text, hash);
    if (member == nullptr) return false;
    members.erase(member, hash);
    dispose(member);
    return true;
  }

  bool drain(std::size_t limit) noexcept {
    return members.drain([this](Member* member) { dispose(member); }, limit);
  }

  std::size_t memory_usage() const { return members.memory_usage() + member_bytes_; }

  HashTable<Member> members;

 private:
  void dispose(Member* member) noexcept {
    const std::size_t size = packed_size(member->key());
    member_bytes_ -= Heap::good_size(size);
    heap_.free(member, size);
  }

  Heap& heap_;
  std::size_t member_bytes_ = 0;
};

Set::~Set() {
  if (payload_.is_table()) table().~Table();
  payload_.release(heap());
}

Set::Table& Set::table() const { return payload_.table<Table>(); }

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
  return table().insert(member);
}

bool Set::insert_integer(std::int64_t value, const PackLimits& limits) {
  const auto [index, found] = search_integers(payload_, value);
  if (found) return false;
  const std::size_t count = payload_.count() + 1;
  if (std::cmp_greater(count, limits.set_integer_entries) ||
      count * sizeof value > Payload::kMaxBytes) {
    convert_to_table();
    return table().insert(NumberText(value));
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

void Set::copy_into_table(Set& empty) const {
  empty.payload_.start_table<Table>(heap());
  Table& target = empty.table();
  target.members.reserve(size());
  for_each([&](std::string_view member) { target.insert(member); });
}

void Set::convert_to_table() {
  Set large(heap());
  copy_into_table(large);
  payload_.swap(large.payload_);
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
    table().members.for_each([&](const Member* member) { visit(member->key()); });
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
    return table().members.scan(cursor, [&](const Member* member) { visit(member->key()); });
  }
  for_each(visit);
  return 0;
}

void Set::sample(Random& random, std::uint64_t count, Repeats repeats, const Visit& visit) const {
  if (payload_.is_table()) {
    sample_nodes(table().members, random, count, repeats,
                 [&](const Member* member) { visit(member->key()); });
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

std::size_t Set::size() const {
  return payload_.is_table() ? table().members.size() : payload_.count();
}

std::string_view Set::encoding() const {
  if (payload_.is_table()) return "hashtable";
  return payload_.layout() == Layout::integers ? "intset" : "listpack";
}

std::size_t Set::memory_usage() const {
  return sizeof(Set) + payload_.memory_usage() + (payload_.is_table() ? table().memory_usage() : 0);
}

Owned<> Set::clone() const {
  Owned<Set> copy = make_collection<Set>(heap());
  if (payload_.is_table()) {
    copy_into_table(*copy);
  } else {
    copy->payload_.start_copy(heap(), payload_);
  }
  return copy;
}

bool Set::free_incrementally(std::size_t elements) noexcept {
  return !payload_.is_table() || table().drain(elements);
}

void Set::reseed() {
  if (payload_.is_table()) table().members.reseed();
}

}  // namespace inlay::detail
