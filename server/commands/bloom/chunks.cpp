// A Bloom filter in chunks. The first is a header, and the rest are the sub-filters' bits. A
// chunk's iterator is one more than the offset of its end among those bits.

#include <algorithm>
#include <bit>
#include <string>
#include <vector>

#include "server/commands/bloom/commands.hpp"
#include "storage/rdb/writer.hpp"

namespace inlay::detail {
namespace {

constexpr std::int64_t kHeaderIterator = 1;
constexpr std::size_t kChunkSize = std::size_t{1} << 20;
constexpr std::string_view kErrBadChunk = "ERR received bad data";

std::string header_of(const BloomChain& chain) {
  std::string header;
  append_little_endian(header, chain.total(&SubFilterShape::items), 8);
  append_little_endian(header, chain.size(), 4);
  append_little_endian(header, BloomFlags::of(chain), 4);
  append_little_endian(header, chain.expansion(), 4);
  for (const SubFilterShape& filter : chain.filters()) {
    for (const std::uint64_t word : {filter.bytes, 8 * filter.bytes, filter.items,
                                     std::bit_cast<std::uint64_t>(filter.error_rate),
                                     std::bit_cast<std::uint64_t>(filter.bits_per_item)}) {
      append_little_endian(header, word, 8);
    }
    append_little_endian(header, filter.hashes, 4);
    append_little_endian(header, filter.capacity, 8);
    header.push_back(0);
  }
  return header;
}

Owned<BloomChain> chain_from(const Call& call, std::string_view header) {
  const auto take = [&](std::size_t size) {
    if (header.size() < size) fail(kErrBadChunk);
    const std::uint64_t value = little_endian(header.substr(0, size));
    header.remove_prefix(size);
    return value;
  };
  take(8);  // The sum of the sub-filters' items.
  const std::uint64_t count = take(4);
  const std::uint64_t flags = take(4);
  const std::uint64_t expansion = take(4);

  std::vector<SubFilterShape> shapes;
  for (std::uint64_t bytes = 0; shapes.size() < count;) {
    SubFilterShape& shape = shapes.emplace_back();
    shape.bytes = take(8);
    const std::uint64_t bits = take(8);
    shape.items = take(8);
    shape.error_rate = std::bit_cast<double>(take(8));
    shape.bits_per_item = std::bit_cast<double>(take(8));
    shape.hashes = take(4);
    shape.capacity = take(8);
    if (!shape.is_sound(bits, take(1))) fail(kErrBadChunk);
    bytes += shape.bytes;
    if (!allows_filter_of(call, bytes)) fail(kErrFilterTooLarge);
  }
  if (count == 0 || !header.empty() || (flags & BloomFlags::kWideHash) == 0) fail(kErrBadChunk);

  Owned<BloomChain> chain = make_collection<BloomChain>(call.heap());
  if ((flags & BloomFlags::kNonScaling) == 0) chain->set_expansion(expansion);
  for (const SubFilterShape& shape : shapes) chain->append(shape);
  return chain;
}

void scandump(Call& call) {
  const auto* chain = call.read<BloomChain>(call.key());
  if (chain == nullptr) return call.reply_error(kErrNoFilter);
  const std::int64_t iterator = to_integer(call.arg(2), "Second argument must be numeric");
  call.reply().array(2);
  if (iterator == 0) {
    call.reply().integer(kHeaderIterator);
    return call.reply().bulk(header_of(*chain));
  }
  const std::span<const char> rest = chain->bits_from(static_cast<std::uint64_t>(iterator) - 1);
  const std::size_t size = std::min(rest.size(), kChunkSize);
  call.reply().count(size > 0 ? static_cast<std::size_t>(iterator) + size : 0);
  call.reply().bulk(size > 0 ? std::string_view(rest.data(), size) : "");
}

void loadchunk(Call& call) {
  const std::int64_t iterator = to_integer(call.arg(2), "ERR Second argument must be numeric");
  const std::string_view chunk = call.arg(3);
  auto filter = call.write<BloomChain>(call.key());
  if (iterator == kHeaderIterator) {
    filter.set(chain_from(call, chunk), filter.deadline());
  } else {
    if (!filter) return call.reply_error(kErrNoFilter);
    if (iterator <= static_cast<std::int64_t>(chunk.size())) return call.reply_error(kErrBadChunk);
    const std::span<char> bits = filter->bits_from(iterator - 1 - chunk.size());
    if (bits.empty()) return call.reply_error("ERR invalid offset - no link found");
    if (bits.size() < chunk.size()) {
      return call.reply_error("ERR invalid chunk - Too big for current filter");
    }
    std::ranges::copy(chunk, bits.begin());
  }
  filter.changed({});
  call.reply().ok();
}

// clang-format off
constexpr Command kChunkCommands[] = {
    {.name = "bf.scandump", .run = scandump, .arity = 3, .flags = kReadOnly, .keys = {key_at(1, kRO | kAccess)},
     .since = "8.0.0", .syntax = "key iterator", .summary = "Gives a Bloom filter's next chunk."},
    {.name = "bf.loadchunk", .run = loadchunk, .arity = 4, .flags = kWrite | kDenyOom, .keys = {key_at(1, kRW | kUpdate)},
     .since = "8.0.0", .syntax = "key iterator data", .summary = "Restores a chunk that BF.SCANDUMP gave."},
};
// clang-format on

}  // namespace

void add_bloom_chunk_commands(CommandTable& table) { table.add(Group::bloom, kChunkCommands); }

}  // namespace inlay::detail
