#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "storage/keyspace/collection.hpp"
#include "storage/rdb/reader.hpp"

namespace inlay::detail {

// Hands each collection in a file or a payload to the type that reads its layout, and throws
// RdbError if there is none. It is used under the command lock if it is given a heap.
class ValueReader {
 public:
  ValueReader(RdbReader& in, RdbVersion version, ValueTypes types, const PackLimits& limits)
      : in_(in), version_(version), types_(types), limits_(limits) {}

  // Gives nothing if the type never called `open`. With no heap the value is checked and passed
  // over, and the result holds null.
  std::optional<Owned<>> read(RdbTag layout, Heap* heap);
  // `what` belongs to the module whose ID comes next.
  [[noreturn]] void refuse_module(std::string_view what);

  // The rest is for a type's `load`.
  RdbReader& in() const { return in_; }
  RdbTag layout() const { return layout_; }
  RdbVersion version() const { return version_; }
  unsigned module_version() const { return module_version_; }
  const PackLimits& limits() const { return limits_; }
  // The collection to fill, which the first call makes. Null if the value is only being checked.
  template <class T>
  T* open() {
    if (!value_) value_ = heap_ != nullptr ? make_collection<T>(*heap_) : nullptr;
    return static_cast<T*>(value_->get());
  }
  // Reads a string that lasts until the next call, whatever else is read meanwhile.
  std::string_view lasting_string() { return lasting_ = in_.string(); }
  [[noreturn]] void refuse_layout() const;

 private:
  std::string read_module_id();
  const ValueType& find_type();

  RdbReader& in_;
  RdbVersion version_;
  ValueTypes types_;
  PackLimits limits_;
  RdbTag layout_{};
  unsigned module_version_ = 0;
  Heap* heap_ = nullptr;
  std::optional<Owned<>> value_;
  std::string lasting_;
};

}  // namespace inlay::detail
