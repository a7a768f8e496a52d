#include "storage/rdb/value_reader.hpp"

#include <algorithm>
#include <utility>

namespace inlay::detail {

std::optional<Owned<>> ValueReader::read(RdbTag layout, Heap* heap) {
  layout_ = layout;
  heap_ = heap;
  find_type().load(*this);
  if (layout == RdbTag::module && in_.length() != kModuleValueEnd) {
    in_.damaged("a module's value that goes on after its end");
  }
  return std::exchange(value_, std::nullopt);
}

const ValueType& ValueReader::find_type() {
  const bool is_module = layout_ == RdbTag::module;
  const std::string module = is_module ? read_module_id() : "";
  for (const ValueType* type : types_) {
    if (is_module && (type->name != module || type->module_version < module_version_)) continue;
    if (std::ranges::find(type->rdb_tags, layout_) != type->rdb_tags.end()) return *type;
  }
  if (is_module) in_.unsupported("a value of the module type '" + module + "'");
  if (layout_ == RdbTag::module_prerelease) refuse_module("a value");
  refuse_layout();
}

// Returns the type's name.
std::string ValueReader::read_module_id() {
  const std::uint64_t id = in_.length();
  module_version_ = id % (1U << kModuleVersionBits);
  std::string name;
  for (int shift = 58; shift >= kModuleVersionBits; shift -= 6) {
    name += kModuleLetters[(id >> shift) & 63];
  }
  return name;
}

void ValueReader::refuse_module(std::string_view what) {
  in_.unsupported(std::string(what) + " of the module type '" + read_module_id() + "'");
}

void ValueReader::refuse_layout() const {
  in_.damaged("an unknown type of value (" + std::to_string(static_cast<int>(layout_)) + ")");
}

}  // namespace inlay::detail
