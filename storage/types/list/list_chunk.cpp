#include "storage/types/list/list_chunk.hpp"

#include <algorithm>
#include <limits>
#include <new>

namespace inlay::detail {

ListChunk* ListChunk::create(Heap& heap, std::size_t size, std::size_t front_room) {
  if (size > std::numeric_limits<std::uint32_t>::max()) throw std::bad_alloc();
  auto* chunk = new (heap.allocate(size))
      ListChunk(static_cast<std::uint32_t>(size), static_cast<std::uint32_t>(front_room));
  chunk->join(front_room, 0, 0);
  return chunk;
}

ListChunk::Position ListChunk::seek(std::size_t index) const {
  if (index <= count_ / 2) {
    Position at = begin();
    for (; index > 0; --index) at = after(at);
    return at;
  }
  Position at = end();
  for (; index < count_; ++index) at = before(at);
  return at;
}

void ListChunk::insert(Position at, std::string_view item, ListEnd side) noexcept {
  const auto bytes = static_cast<std::uint32_t>(footprint(item));
  const std::uint8_t left = code_across(at.offset, at.code);
  if (side == ListEnd::front) {
    if (!is_begin(at)) std::memmove(data() + begin_ - bytes, data() + begin_, at.offset - begin_);
    begin_ -= bytes;
    at.offset -= bytes;
  } else {
    char* rest = data() + at.offset + 1;
    if (!is_end(at)) std::memmove(rest + bytes, rest, end_ - at.offset);
    end_ += bytes;
  }

  const auto code = static_cast<std::uint8_t>(std::min<std::size_t>(item.size(), kLong));
  join(at.offset, left, code);
  join(at.offset + bytes, code, at.code);
  if (code == kLong) {
    const auto spelled = static_cast<Length>(item.size());
    std::memcpy(data() + at.offset + 1, &spelled, sizeof spelled);
    std::memcpy(data() + at.offset + bytes - sizeof spelled, &spelled, sizeof spelled);
  }
  overwrite({at.offset, code}, item);
  ++count_;
}

void ListChunk::overwrite(Position at, std::string_view item) noexcept {
  char* start = data() + at.offset + 1 + (at.code == kLong ? sizeof(Length) : 0);
  if (!item.empty()) std::memcpy(start, item.data(), item.size());
}

void ListChunk::append(const ListChunk& source, Position from, Position to,
                       std::size_t count) noexcept {
  if (count == 0) return;
  const std::uint32_t bytes = to.offset - from.offset;
  std::memcpy(data() + end_ + 1, source.data() + from.offset + 1, bytes - 1);
  join(end_, byte(end_), from.code);
  end_ += bytes;
  join(end_, source.code_across(to.offset, to.code), 0);
  count_ += static_cast<std::uint32_t>(count);
}

ListChunk::Position ListChunk::erase(Position from, Position to, std::size_t count) noexcept {
  const std::uint32_t bytes = to.offset - from.offset;
  const std::uint32_t leading = from.offset - begin_;
  const std::uint32_t trailing = end_ - to.offset;
  const std::uint8_t left = code_across(from.offset, from.code);
  if (leading < trailing) {
    if (leading > 0) std::memmove(data() + begin_ + bytes, data() + begin_, leading);
    begin_ += bytes;
  } else {
    if (trailing > 0) std::memmove(data() + from.offset + 1, data() + to.offset + 1, trailing);
    end_ -= bytes;
    to.offset = from.offset;
  }
  join(to.offset, left, to.code);
  count_ -= static_cast<std::uint32_t>(count);
  return to;
}

}  // namespace inlay::detail
