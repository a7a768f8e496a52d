#include "storage/types/stream/stream_block.hpp"

#include <algorithm>
#include <bit>

#include "protocol/number.hpp"
#include "storage/types/varint.hpp"

// The buffer starts with the shared names: their number, then each as a size and its bytes. An
// entry is
//
//   body size | ms - base ms | seq | own pairs | strings | body size, backwards
//
// where "own pairs" is zero if the strings are just the values for the shared names. Every number
// is a varint.

namespace inlay::detail {
namespace {

constexpr std::size_t kMaxBlockBytes = std::size_t{1} << 30;

std::string_view take_string(const char*& in) {
  const std::string_view text = read_packed(in);
  in = end_of(text);
  return text;
}

std::size_t entry_size(std::size_t body_size) { return body_size + 2 * varint_size(body_size); }

// What an element takes in a listpack, Redis's layout for a block.
std::size_t nominal_size(std::int64_t value) {
  if (value >= 0 && value < 128) return 2;
  const auto bits = std::bit_width(static_cast<std::uint64_t>(value < 0 ? ~value : value)) + 1;
  if (bits <= 13) return 3;
  return bits <= 32 ? 2 + (bits + 7) / 8 : 10;
}

std::size_t nominal_size(std::string_view text) {
  if (const auto number = parse_integer(text)) return nominal_size(*number);
  const std::size_t size = text.size() + (text.size() < 64 ? 1 : text.size() < 4096 ? 2 : 5);
  return size + varint_size(size);
}

std::size_t nominal_size(std::uint64_t value) {
  return nominal_size(static_cast<std::int64_t>(value));
}

}  // namespace

StreamBlock::StreamBlock(Heap& heap, StreamId id, StreamFields fields)
    : bytes_(heap), base_id_(id) {
  constexpr std::size_t kNominalFrame = 9;
  const std::uint64_t pairs = fields.size() / 2;
  begin_ = varint_size(pairs);
  nominal_bytes_ = kNominalFrame + nominal_size(pairs);
  for (std::size_t i = 0; i < fields.size(); i += 2) {
    begin_ += packed_size(fields[i]);
    nominal_bytes_ += nominal_size(fields[i]);
  }
  bytes_.resize(begin_);
  char* out = put_varint(bytes_.data(), pairs);
  for (std::size_t i = 0; i < fields.size(); i += 2) out = write_packed(out, fields[i]);
  append(id, fields);
}

StreamBlock::StreamBlock(Heap& heap, const StreamBlock& other)
    : bytes_(other.bytes_, heap),
      base_id_(other.base_id_),
      last_id_(other.last_id_),
      begin_(other.begin_),
      size_(other.size_),
      appended_(other.appended_),
      nominal_bytes_(other.nominal_bytes_) {}

bool StreamBlock::has_room(StreamFields fields, std::size_t max_entries,
                           std::size_t max_bytes) const {
  if (max_entries != 0 && appended_ >= max_entries) return false;
  std::size_t bytes = nominal_bytes_ + nominal_size(std::uint64_t{size_}) +
                      nominal_size(std::uint64_t{appended_ - size_});
  for (const std::string_view text : fields) bytes += text.size();
  return bytes < (max_bytes == 0 ? kMaxBlockBytes : std::min(max_bytes, kMaxBlockBytes));
}

bool StreamBlock::has_shared_names(StreamFields fields) const {
  const char* names = bytes_.data();
  if (take_varint(names) != fields.size() / 2) return false;
  for (std::size_t i = 0; i < fields.size(); i += 2) {
    if (take_string(names) != fields[i]) return false;
  }
  return true;
}

void StreamBlock::append(StreamId id, StreamFields fields) {
  const bool shared = has_shared_names(fields);
  const std::size_t first = shared ? 1 : 0;
  const std::size_t stride = shared ? 2 : 1;
  const std::uint64_t pairs = fields.size() / 2;
  const std::uint64_t own_pairs = shared ? 0 : pairs;
  const std::uint64_t ms = id.ms - base_id_.ms;

  std::size_t body = varint_size(ms) + varint_size(id.seq) + varint_size(own_pairs);
  // Redis adds flags and a count of the entry's elements.
  std::size_t nominal =
      2 + nominal_size(ms) + nominal_size(id.seq - base_id_.seq) +
      (shared ? nominal_size(pairs + 3) : nominal_size(pairs) + nominal_size(2 * pairs + 4));
  for (std::size_t i = first; i < fields.size(); i += stride) {
    body += packed_size(fields[i]);
    nominal += nominal_size(fields[i]);
  }

  const Position position = end();
  bytes_.resize(position + entry_size(body));
  char* out = put_varint(bytes_.data() + position, body);
  out = put_varint(put_varint(put_varint(out, ms), id.seq), own_pairs);
  for (std::size_t i = first; i < fields.size(); i += stride) out = write_packed(out, fields[i]);
  std::reverse(out, put_varint(out, body));

  last_id_ = id;
  nominal_bytes_ += nominal;
  ++size_;
  ++appended_;
}

StreamBlock::Position StreamBlock::erase(Position position) noexcept {
  const Position following = after(position);
  --size_;
  if (position == begin_) return begin_ = following;
  bytes_.erase(position, following - position);
  return position;
}

StreamBlock::Position StreamBlock::after(Position position) const {
  const char* in = bytes_.data() + position;
  return position + entry_size(take_varint(in));
}

StreamBlock::Position StreamBlock::before(Position position) const {
  const char* in = bytes_.data() + position - 1;
  return position - entry_size(take_varint(in, -1));
}

StreamBlock::Position StreamBlock::lower_bound(StreamId id) const {
  if (id > last_id_) return end();
  // Readers that follow the stream ask for its newest entries, so search from the nearer end.
  if (id > base_id_ && last_id_.ms - id.ms <= id.ms - base_id_.ms) {
    Position position = end();
    while (position != begin_ && id_at(before(position)) >= id) position = before(position);
    return position;
  }
  Position position = begin_;
  while (position != end() && id_at(position) < id) position = after(position);
  return position;
}

StreamId StreamBlock::id_at(Position position) const {
  const char* in = bytes_.data() + position;
  take_varint(in);
  const std::uint64_t ms = base_id_.ms + take_varint(in);
  return {ms, take_varint(in)};
}

void StreamBlock::read_fields(Position position, std::vector<std::string_view>& fields) const {
  const char* in = bytes_.data() + position;
  for (int skipped = 0; skipped < 3; ++skipped) take_varint(in);
  const std::size_t own_pairs = take_varint(in);
  const char* shared_names = bytes_.data();
  const std::size_t shared_pairs = take_varint(shared_names);

  const char*& names = own_pairs == 0 ? shared_names : in;
  fields.resize(2 * (own_pairs == 0 ? shared_pairs : own_pairs));
  for (std::size_t i = 0; i < fields.size(); i += 2) {
    fields[i] = take_string(names);
    fields[i + 1] = take_string(in);
  }
}

}  // namespace inlay::detail
