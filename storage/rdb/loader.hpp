#pragma once

// Reads RDB files: Redis's up to version 14, and Valkey 9's. The input is not trusted, whatever its
// checksum, and memory follows the bytes that are there, not the sizes that they declare.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "storage/keyspace/collection.hpp"
#include "storage/keyspace/time.hpp"
#include "storage/rdb/error.hpp"

namespace inlay::detail {

class Keyspace;

struct ByteSource {
  // Fills the front of the buffer and returns how many bytes that took; zero only at the end. What
  // it throws is passed on.
  std::function<std::size_t(std::span<char> buffer)> read;
  std::uint64_t size = 0;  // Of the whole input.
};

// A source over bytes that outlive it.
ByteSource bytes_source(std::string_view bytes);

struct LoadOptions {
  // Keys and hash fields whose deadline is before this are left out. An AOF's base leaves it unset,
  // since the commands that follow may still use them.
  std::optional<UnixTime> drop_expired_at;
  PackLimits limits{};
  std::uint32_t usage = 0;  // What eviction knows of a new key.
};

struct LoadedSnapshot {
  std::vector<std::pair<std::string, std::string>> aux;
  std::vector<std::string> functions;
  std::uint64_t keys_loaded = 0;
  std::uint64_t keys_expired = 0;
  // Where the snapshot ends. The source may have been read beyond that.
  std::uint64_t bytes_consumed = 0;
};

// Whether a file with these first bytes (six are enough) is a snapshot, and not a log of commands.
bool starts_like_snapshot(std::string_view start);

// Adds the file's keys to the keyspace, under the command lock and with no snapshot running. Throws
// RdbError or std::bad_alloc; the keyspace is then valid, and holds a part of the keys.
LoadedSnapshot load_snapshot(const ByteSource& source, ValueTypes types, Keyspace& keyspace,
                             const LoadOptions& options);

// Checks the structure of every value and the checksum, on any thread. It keeps no key or element,
// and so does not look for duplicates. Throws RdbError.
LoadedSnapshot verify_snapshot(const ByteSource& source, ValueTypes types);

}  // namespace inlay::detail
