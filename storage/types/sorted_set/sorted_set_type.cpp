// The sorted set's row, with its RDB form.

#include <bit>
#include <cmath>
#include <limits>

#include "storage/keyspace/inspection.hpp"
#include "storage/rdb/packed.hpp"
#include "storage/rdb/value_reader.hpp"
#include "storage/rdb/value_writer.hpp"
#include "storage/types/packed_form.hpp"
#include "storage/types/sorted_set/sorted_set.hpp"

namespace inlay::detail {
namespace {

constexpr RdbTag kTags[] = {RdbTag::zset, RdbTag::zset_text_scores, RdbTag::zset_ziplist,
                            RdbTag::zset_listpack};
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

double read_text_score(RdbReader& in) {
  switch (const std::uint8_t size = in.byte()) {
    case 253: return kNan;
    case 254: return kInfinity;
    case 255: return -kInfinity;
    default: return parse_double(in.raw(size)).value_or(kNan);
  }
}

void load(ValueReader& from) {
  RdbReader& in = from.in();
  const RdbTag tag = from.layout();
  const auto add = [&](std::string_view member, double score) {
    if (std::isnan(score)) in.damaged("a score that is not a number");
    auto* zset = from.open<SortedSet>();
    if (zset != nullptr && zset->put(member, score, from.limits())) {
      in.damaged("a duplicate member of a sorted set");
    }
  };
  if (tag == RdbTag::zset || tag == RdbTag::zset_text_scores) {
    const std::uint64_t count = in.count();
    if (auto* zset = count > 0 ? from.open<SortedSet>() : nullptr)
      zset->expect(count, from.limits());
    for (std::uint64_t i = 0; i < count; ++i) {
      const std::string_view member = from.lasting_string();
      add(member, tag == RdbTag::zset ? std::bit_cast<double>(in.word()) : read_text_score(in));
    }
    return;
  }
  PackedReader pack(in, tag == RdbTag::zset_ziplist ? Packing::ziplist : Packing::listpack);
  while (!pack.done()) {
    PackedElement member = pack.next();
    add(member.text(), parse_double(pack.next().text()).value_or(kNan));
  }
}

RdbLayout layout(const Collection& value) {
  const bool is_small = value.encoding() == "listpack" && value.memory_usage() < kMostPackedMemory;
  return {is_small ? RdbTag::zset_listpack : RdbTag::zset};
}

std::optional<RdbTag> older_tag(const Collection& /*value*/, RdbVersion /*version*/) {
  return RdbTag::zset;
}

void save_packed(const SortedSet& zset, ValueOutput& to) {
  ListpackWriter pack;
  zset.for_each([&](const ScoredMember& scored) {
    --to.allowance.elements;
    add_text_or_integer(pack, scored.member);
    // A larger whole number may be printed with an exponent.
    const auto whole = static_cast<std::int64_t>(std::abs(scored.score) < 1e15 ? scored.score : 0);
    static_cast<double>(whole) == scored.score
        ? pack.add(whole)
        : add_text_or_integer(pack, NumberText(scored.score));
  });
  to.out.string(pack.finish());
}

// From the top down, the order in which Redis loads fastest. The position is the last rank written.
bool save(const Collection& value, ValueOutput& to) {
  constexpr std::size_t kMembersPerStep = 32;
  if (to.tag == RdbTag::zset_listpack) {
    save_packed(value.as<SortedSet>(), to);
    return false;
  }
  if (to.is_start) {
    to.position = value.size();
    to.out.length(value.size());
  }
  const std::size_t end = to.position;
  const RankRange ranks{end - std::min(end, kMembersPerStep), end};
  value.as<SortedSet>().for_each(ranks, SortOrder::descending, [&](const ScoredMember& scored) {
    if (to.position < end && to.allowance.is_spent(to.out)) return;
    --to.allowance.elements;
    --to.position;
    to.out.string(scored.member);
    to.out.word(std::bit_cast<std::uint64_t>(scored.score));
  });
  return to.position > 0;
}

std::uint64_t digest(const Collection& value, UnixTime /*now*/) {
  std::uint64_t sum = 0;
  value.as<SortedSet>().for_each([&](ScoredMember item) {
    // Adding zero makes a negative zero positive, as a snapshot may.
    sum += digest_of(item.member, std::bit_cast<std::uint64_t>(item.score + 0.0));
  });
  return sum;
}

std::vector<std::string> describe(const Collection& value, UnixTime /*now*/) {
  std::vector<std::string> members;
  value.as<SortedSet>().for_each([&](ScoredMember item) {
    members.push_back(quote_arg(item.member).append(": ").append(NumberText(item.score).view()));
  });
  return members;
}

}  // namespace

constinit const ValueType kSortedSetType = {
    .name = "zset",
    .code = TypeCode{3},
    .event_class = EventClass::zset,
    .rdb_tags = kTags,
    .load = load,
    .layout = layout,
    .save = save,
    .digest = digest,
    .describe = describe,
    .older_tag = older_tag,
};

}  // namespace inlay::detail
