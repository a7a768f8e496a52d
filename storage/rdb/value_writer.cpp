#include "storage/rdb/value_writer.hpp"

#include <algorithm>
#include <bit>
#include <functional>

#include "storage/types/hash.hpp"
#include "storage/types/set.hpp"
#include "storage/types/sorted_set.hpp"

namespace inlay::detail {
namespace {

constexpr std::size_t kPieceSize = 64 * 1024;
constexpr std::size_t kMembersPerStep = 32;
// The bytes of a stream that cost about as much as an element of anything else.
constexpr std::size_t kStreamBytesPerElement = 16;

RdbTag layout_of(const Collection& collection) {
  switch (collection.type()) {
    case ValueType::list: return RdbTag::list;
    case ValueType::set: return RdbTag::set;
    case ValueType::zset: return RdbTag::zset;
    case ValueType::hash: return collection.next_deadline() ? RdbTag::hash_deadlines : RdbTag::hash;
    default: return RdbTag::stream_3;
  }
}

}  // namespace

RdbVersion version_for(RdbTag layout) {
  if (layout == RdbTag::hash_deadlines) return RdbVersion::with_field_deadlines;
  return layout == RdbTag::stream_3 ? RdbVersion::with_streams : RdbVersion::plain;
}

ValueWriter::ValueWriter(const Entry& entry) {
  if (entry.is_string()) {
    string_ = entry.string();
  } else {
    collection_ = &entry.collection();
    layout_ = layout_of(*collection_);
  }
}

bool ValueWriter::write(RdbWriter& out, Allowance& allowance) {
  if (!begun_ && collection_ != nullptr) begin(out);
  while (step(out, allowance)) {
    if (allowance.is_spent(out)) return false;
  }
  return true;
}

void ValueWriter::begin(RdbWriter& out) {
  begun_ = true;
  if (layout_ == RdbTag::stream_3) {
    stream_.emplace(as<Stream>());
    return;
  }
  if (layout_ == RdbTag::list) item_ = as<List>().begin();
  if (layout_ == RdbTag::zset) position_ = collection_->size();
  if (layout_ == RdbTag::hash_deadlines) out.time(*collection_->next_deadline());
  out.length(collection_->size());
}

bool ValueWriter::step(RdbWriter& out, Allowance& allowance) {
  --allowance.elements;
  switch (layout_) {
    case RdbTag::string: return step_string(out);
    case RdbTag::list: out.string(*item_); return ++item_ != as<List>().end();
    case RdbTag::set:
      position_ = as<Set>().scan(position_, [&](std::string_view member) {
        --allowance.elements;
        out.string(member);
      });
      return position_ != 0;
    case RdbTag::zset: return step_sorted_set(out, allowance);
    case RdbTag::stream_3: {
      const std::size_t before = out.size();
      const bool more = stream_->step(out);
      allowance.elements -=
          static_cast<std::int64_t>((out.size() - before) / kStreamBytesPerElement);
      return more;
    }
    default: return step_hash(out, allowance);
  }
}

bool ValueWriter::step_string(RdbWriter& out) {
  if (string_.size() <= kPieceSize) {
    out.string(string_);
    return false;
  }
  out.piece(string_.substr(position_, kPieceSize), string_.size());
  position_ += kPieceSize;
  return position_ < string_.size();
}

// From the top down, the order in which Redis loads fastest.
bool ValueWriter::step_sorted_set(RdbWriter& out, Allowance& allowance) {
  const std::size_t end = position_;
  const RankRange ranks{end - std::min(end, kMembersPerStep), end};
  as<SortedSet>().for_each(ranks, SortOrder::descending, [&](const ScoredMember& scored) {
    if (position_ < end && allowance.is_spent(out)) return;
    --allowance.elements;
    --position_;
    out.string(scored.member);
    out.word(std::bit_cast<std::uint64_t>(scored.score));
  });
  return position_ > 0;
}

bool ValueWriter::step_hash(RdbWriter& out, Allowance& allowance) {
  const Deadline earliest = collection_->next_deadline();
  const auto write_field = [&](const HashField& field) {
    --allowance.elements;
    if (earliest) out.length(field.deadline ? (*field.deadline - *earliest).count() + 1 : 0);
    out.string(field.name);
    out.string(field.value);
  };
  position_ = as<Hash>().scan(position_, std::cref(write_field));
  return position_ != 0;
}

}  // namespace inlay::detail
