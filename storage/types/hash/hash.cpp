#include "storage/types/hash/hash.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <new>
#include <utility>

namespace inlay::detail {

namespace {

// A packed field is its name and its value and, in the timed layout, eight bytes of deadline.
constexpr std::size_t kDeadlineBytes = sizeof(std::int64_t);
constexpr UnixTime kNever = UnixTime::max();

struct Record {
  std::size_t offset;
  std::size_t bytes;
  HashField field;

  std::size_t end() const { return offset + bytes; }
};

std::size_t deadline_bytes(const Payload& payload) {
  return payload.layout() == Payload::Layout::timed_strings ? kDeadlineBytes : 0;
}

void write_deadline(char* out, std::optional<UnixTime> deadline) {
  const std::int64_t ms = to_unix_ms(deadline.value_or(kNever));
  std::memcpy(out, &ms, sizeof ms);
}

[[gnu::always_inline]] inline Record record_at(const Payload& payload, std::size_t offset) {
  const char* start = payload.data() + offset;
  const std::string_view name = read_packed(start);
  HashField field{name, read_packed(end_of(name)), std::nullopt};
  const char* rest = end_of(field.value);
  if (deadline_bytes(payload) > 0) {
    std::int64_t ms = 0;
    std::memcpy(&ms, rest, sizeof ms);
    if (from_unix_ms(ms) != kNever) field.deadline = from_unix_ms(ms);
  }
  return {offset, static_cast<std::size_t>(rest - start) + deadline_bytes(payload), field};
}

std::optional<Record> find_record(const Payload& payload, std::string_view name) {
  const std::size_t trailer = deadline_bytes(payload);
  const char* at = payload.data();
  for (std::size_t left = payload.count(); left > 0; --left) {
    const std::string_view candidate = read_packed(at);
    if (same_name(candidate, name)) return record_at(payload, at - payload.data());
    at = end_of(read_packed(end_of(candidate))) + trailer;
  }
  return std::nullopt;
}

std::size_t record_size(const HashField& field, std::size_t trailer) {
  return packed_size(field.name) + packed_size(field.value) + trailer;
}

// A new field has no deadline, so its place is at the end. Returns its offset.
std::size_t append_record(Payload& payload, Heap& heap, const HashField& field) {
  const std::size_t offset = payload.bytes();
  char* out = payload.append(heap, record_size(field, deadline_bytes(payload)));
  out = write_packed(write_packed(out, field.name), field.value);
  if (deadline_bytes(payload) > 0) write_deadline(out, std::nullopt);
  return offset;
}

// As std::rotate, which goes byte by byte.
void swap_runs(char* first, char* middle, char* last) {
  std::array<char, 256> aside;
  const auto left = static_cast<std::size_t>(middle - first);
  const auto right = static_cast<std::size_t>(last - middle);
  if (left <= aside.size()) {
    std::memcpy(aside.data(), first, left);
    std::memmove(first, middle, right);
    std::memcpy(first + right, aside.data(), left);
  } else if (right <= aside.size()) {
    std::memcpy(aside.data(), middle, right);
    std::memmove(first + right, first, left);
    std::memcpy(first, aside.data(), right);
  } else {
    std::rotate(first, middle, last);
  }
}

// Moves the record ahead of all that are due no sooner; with no deadline, to the very end.
void reschedule(const Payload& payload, std::size_t offset, std::optional<UnixTime> deadline) {
  const Record record = record_at(payload, offset);
  if (!deadline && !record.field.deadline) return;
  std::size_t target = deadline ? 0 : payload.bytes();
  while (target < payload.bytes()) {
    const Record other = record_at(payload, target);
    if (target != offset && other.field.deadline.value_or(kNever) >= *deadline) break;
    target = other.end();
  }
  char* data = payload.data();
  write_deadline(data + record.end() - kDeadlineBytes, deadline);
  if (target < offset) {
    swap_runs(data + target, data + offset, data + record.end());
  } else {
    swap_runs(data + offset, data + record.end(), data + target);
  }
}

}  // namespace

std::optional<HashField> Hash::find(std::string_view name) const {
  if (payload_.is_table()) return table().find(name);
  const std::optional<Record> record = find_record(payload_, name);
  return record ? std::optional(record->field) : std::nullopt;
}

void Hash::expect(std::size_t count, const PackLimits& limits) {
  if (!payload_.is_table() && std::cmp_greater(count, limits.hash_entries)) convert_to_table();
}

bool Hash::put(const HashField& field, const PackLimits& limits) {
  if (field.deadline) make_room_for_deadlines();
  if (payload_.is_table()) return table().put(field);

  const std::optional<Record> old = find_record(payload_, field.name);
  const std::size_t size = record_size(field, deadline_bytes(payload_));
  if (std::cmp_greater(std::max(field.name.size(), field.value.size()), limits.hash_value) ||
      std::cmp_greater(payload_.count() + (old ? 0 : 1), limits.hash_entries) ||
      payload_.bytes() + size > Payload::kMaxBytes) {
    convert_to_table();
    return table().put(field);
  }

  if (old) {
    write_packed(payload_.resize(heap(), old->offset + packed_size(field.name),
                                 packed_size(old->field.value), packed_size(field.value)),
                 field.value);
    if (field.deadline != old->field.deadline) reschedule(payload_, old->offset, field.deadline);
    return false;
  }
  if (payload_.layout() == Layout::none) payload_.start(heap(), Layout::strings, size);
  const std::size_t offset = append_record(payload_, heap(), field);
  if (field.deadline) reschedule(payload_, offset, field.deadline);
  return true;
}

void Hash::set_deadline(std::string_view name, std::optional<UnixTime> deadline) {
  if (deadline) make_room_for_deadlines();
  if (payload_.is_table()) return table().set_deadline(name, deadline);
  reschedule(payload_, find_record(payload_, name)->offset, deadline);
}

bool Hash::erase(std::string_view name) noexcept {
  if (payload_.is_table()) return table().erase(name);
  const std::optional<Record> record = find_record(payload_, name);
  if (record) payload_.erase(heap(), record->offset, record->bytes, 1);
  return record.has_value();
}

void Hash::make_room_for_deadlines() {
  if (payload_.is_table() || payload_.layout() == Layout::timed_strings) return;
  const std::size_t bytes = payload_.bytes() + payload_.count() * kDeadlineBytes;
  if (bytes > Payload::kMaxBytes) return convert_to_table();
  Hash timed(heap());
  timed.payload_.start(heap(), Layout::timed_strings, bytes);
  for_each([&](const HashField& field) { append_record(timed.payload_, heap(), field); });
  payload_.swap(timed.payload_);
}

void Hash::for_each(const Visit& visit) const {
  if (payload_.is_table()) return table().for_each(visit);
  if (deadline_bytes(payload_) == 0) {
    // One field for all, since GCC copies its optional in a way that stalls the processor.
    HashField field;
    const char* at = payload_.data();
    for (std::size_t left = payload_.count(); left > 0; --left, at = end_of(field.value)) {
      field.name = read_packed(at);
      field.value = read_packed(end_of(field.name));
      visit(field);
    }
    return;
  }
  for (std::size_t offset = 0; offset < payload_.bytes();) {
    const Record record = record_at(payload_, offset);
    visit(record.field);
    offset = record.end();
  }
}

std::uint64_t Hash::scan(std::uint64_t cursor, const Visit& visit) const {
  if (payload_.is_table()) return table().scan(cursor, visit);
  for_each(visit);
  return 0;
}

void Hash::sample(Random& random, std::uint64_t count, Repeats repeats, const Visit& visit) const {
  if (payload_.is_table()) return table().sample(random, count, repeats, visit);
  // The offsets of the records, as far as the highest one that has been picked.
  std::vector<std::uint16_t> offsets(size());
  std::size_t known = 1;
  const char* const data = payload_.data();
  const std::size_t trailer = deadline_bytes(payload_);
  sample_indexes(size(), random, count, repeats, [&](std::size_t index) {
    for (const char* at = data + offsets[known - 1]; known <= index; ++known) {
      at = end_of(read_packed(end_of(read_packed(at)))) + trailer;
      offsets[known] = static_cast<std::uint16_t>(at - data);
    }
    visit(record_at(payload_, offsets[index]).field);
  });
}

std::optional<UnixTime> Hash::next_deadline() const {
  if (payload_.is_table()) {
    const std::optional<HashField> field = table().soonest();
    return field ? field->deadline : std::nullopt;
  }
  if (deadline_bytes(payload_) == 0 || payload_.count() == 0) return std::nullopt;
  return record_at(payload_, 0).field.deadline;
}

// Names are copied before their fields go, and a failure after the first ends the batch early:
// the caller must learn of every field that is gone.
std::vector<std::string> Hash::remove_expired(UnixTime now, std::size_t limit) {
  std::vector<std::string> names;
  while (names.size() < limit && next_deadline().value_or(kNever) < now) {
    try {
      names.emplace_back(payload_.is_table() ? table().soonest()->name
                                             : record_at(payload_, 0).field.name);
    } catch (const std::bad_alloc&) {
      if (names.empty()) throw;
      break;
    }
    erase(names.back());
  }
  return names;
}

std::string_view Hash::encoding() const {
  if (payload_.is_table()) return "hashtable";
  return payload_.layout() == Layout::timed_strings ? "listpackex" : "listpack";
}

}  // namespace inlay::detail
