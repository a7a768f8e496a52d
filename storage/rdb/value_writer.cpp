#include "storage/rdb/value_writer.hpp"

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

ValueWriter::ValueWriter(const Entry& entry) {
  if (entry.is_string()) {
    string_ = entry.string();
  } else {
    collection_ = &entry.collection();
    layout_ = collection_->type().layout(*collection_);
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
  ValueOutput to{out, allowance, !std::exchange(begun_, true), position_, state_};
  if (is_module && to.is_start) out.length(module_id(type));
  const bool more = type.save(*collection_, to);
  if (is_module && !more) out.length(kModuleValueEnd);
  return more;
}

}  // namespace inlay::detail
