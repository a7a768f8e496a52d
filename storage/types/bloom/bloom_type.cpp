// The Bloom filter's row, with its RDB form.

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "storage/keyspace/inspection.hpp"
#include "storage/rdb/module_fields.hpp"
#include "storage/rdb/value_reader.hpp"
#include "storage/rdb/value_writer.hpp"
#include "storage/types/bloom/bloom_chain.hpp"

namespace inlay::detail {
namespace {

constexpr RdbTag kTags[] = {RdbTag::module};
constexpr unsigned kEncoding = 4;
constexpr std::size_t kPieceSize = 64 * 1024;

void load(ValueReader& from) {
  RdbReader& in = from.in();
  const auto number = [&] { return begin_field(in, ModuleField::unsigned_number).length(); };
  const auto real = [&] {
    return std::bit_cast<double>(begin_field(in, ModuleField::real).word());
  };
  if (from.module_version() != kEncoding) in.unsupported("a Bloom filter of an older encoding");

  number();  // The sum of the sub-filters' items.
  const std::uint64_t filters = number();
  const std::uint64_t flags = number();
  const std::uint64_t expansion = number();
  if ((flags & BloomFlags::kWideHash) == 0) in.unsupported("a Bloom filter with 32-bit hashes");
  if (filters == 0 || !std::in_range<std::uint32_t>(expansion)) in.damaged("a bad Bloom filter");
  auto* const chain = from.open<BloomChain>();
  if (chain != nullptr && (flags & BloomFlags::kNonScaling) == 0) chain->set_expansion(expansion);

  for (std::uint64_t left = filters; left > 0; --left) {
    SubFilterShape shape;
    shape.capacity = number();
    shape.error_rate = real();
    shape.hashes = number();
    shape.bits_per_item = real();
    const std::uint64_t bits = number();
    const std::uint64_t log_bits = number();
    begin_field(in, ModuleField::string);
    const std::string_view data = from.lasting_string();
    shape.bytes = data.size();
    shape.items = number();
    if (!shape.is_sound(bits, log_bits)) in.damaged("a bad Bloom filter");
    if (chain != nullptr) std::ranges::copy(data, chain->append(shape).begin());
  }
}

RdbLayout layout(const Collection& /*value*/) { return {RdbTag::module}; }

// Writes a piece of one sub-filter. The state says which, and the position how much of it is done.
bool save(const Collection& value, ValueOutput& to) {
  const auto& chain = value.as<BloomChain>();
  const auto number = [&](std::uint64_t n) {
    begin_field(to.out, ModuleField::unsigned_number).length(n);
  };
  const auto real = [&](double x) {
    begin_field(to.out, ModuleField::real).word(std::bit_cast<std::uint64_t>(x));
  };
  if (to.is_start) {
    to.state = std::size_t{0};
    number(chain.total(&SubFilterShape::items));
    number(chain.size());
    number(BloomFlags::of(chain));
    number(chain.expansion());
  }

  auto& index = std::any_cast<std::size_t&>(to.state);
  const BloomChain::SubFilter& filter = chain.filters()[index];
  if (to.position == 0) {
    number(filter.capacity);
    real(filter.error_rate);
    number(filter.hashes);
    real(filter.bits_per_item);
    number(8 * filter.bytes);
    number(0);
    begin_field(to.out, ModuleField::string);
  }
  const std::string_view bits(filter.data, filter.bytes);
  bits.size() <= kPieceSize ? to.out.string(bits)
                            : to.out.piece(bits.substr(to.position, kPieceSize), bits.size());
  to.position += kPieceSize;
  if (to.position < bits.size()) return true;

  number(filter.items);
  to.position = 0;
  return ++index < chain.size();
}

std::uint64_t digest(const Collection& value, UnixTime /*now*/) {
  const auto& chain = value.as<BloomChain>();
  Digest result;
  result << chain.expansion();
  for (const BloomChain::SubFilter& filter : chain.filters()) {
    result << filter.capacity << filter.items << std::bit_cast<std::uint64_t>(filter.error_rate)
           << std::string_view(filter.data, filter.bytes);
  }
  return result.value();
}

std::vector<std::string> describe(const Collection& value, UnixTime /*now*/) {
  std::vector<std::string> texts;
  for (const BloomChain::SubFilter& filter : value.as<BloomChain>().filters()) {
    texts.push_back(fmt::format("{} of {} items", filter.items, filter.capacity));
  }
  return texts;
}

}  // namespace

constinit const ValueType kBloomType = {
    .name = "MBbloom--",
    // Redis publishes no event for a change to a filter.
    .event_class = EventClass{0},
    .rdb_tags = kTags,
    .module_version = kEncoding,
    .load = load,
    .layout = layout,
    .save = save,
    .digest = digest,
    .describe = describe,
};

}  // namespace inlay::detail
