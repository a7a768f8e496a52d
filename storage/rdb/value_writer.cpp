#include "storage/rdb/value_writer.hpp"

#include <algorithm>
#include <utility>

namespace inlay::detail {
namespace {

constexpr std::size_t kPieceSize = 64 * 1024;

std::uint64_t module_id(const ValueType& type) {
  std::uint64_t id = 0;
  for (const char letter : type.name) id = id << 6 | kModuleLetters.find(letter);
  return id << kModuleVersionBits | type.module_version;
}

}  // namespace

std::optional<RdbLayout> layout_for(const Entry& entry, RdbTarget target) {
  const ValueType& type = entry.type();
  const RdbLayout usual =
      entry.is_string() ? RdbLayout{RdbTag::string} : type.layout(entry.collection());
  if (usual.tag == RdbTag::module && target.is_before_8) return std::nullopt;
  // A plain layout is older than the version that it is usually written with, unless its type has
  // one that is older still.
  const bool has_older = type.older_tag != nullptr;
  if (usual.version <= target.version || (usual.version == RdbVersion::plain && !has_older)) {
    return RdbLayout{usual.tag, std::min(usual.version, target.version)};
  }
  const auto older = has_older ? type.older_tag(entry.collection(), target.version) : std::nullopt;
  return older ? std::optional(RdbLayout{*older, target.version}) : std::nullopt;
}

ValueWriter::ValueWriter(const Entry& entry, RdbTarget target) : target_(target) {
  if (entry.is_string()) {
    string_ = entry.string();
    layout_.version = std::min(layout_.version, target.version);
  } else {
    collection_ = &entry.collection();
    const auto layout = layout_for(entry, target);
    layout_ = layout ? *layout : collection_->type().layout(*collection_);
  }
}

bool ValueWriter::write(RdbWriter& out, Allowance& allowance) {
  do {
    --allowance.elements;
    if (!(collection_ != nullptr ? step_collection(out, allowance) : step_string(out))) return true;
  } while (!allowance.is_spent(out));
  return false;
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

bool ValueWriter::step_collection(RdbWriter& out, Allowance& allowance) {
  const ValueType& type = collection_->type();
  const bool is_module = layout_.tag == RdbTag::module;
  ValueOutput to{out,         allowance, !std::exchange(begun_, true), position_, state_,
                 layout_.tag, target_};
  if (is_module && to.is_start) out.length(module_id(type));
  const bool more = type.save(*collection_, to);
  if (is_module && !more) out.length(kModuleValueEnd);
  return more;
}

}  // namespace inlay::detail
