#pragma once

// The payloads of DUMP and FUNCTION DUMP: a piece of an RDB file, then its version and a checksum.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "storage/keyspace/collection.hpp"
#include "storage/rdb/error.hpp"
#include "storage/rdb/format.hpp"

namespace inlay::detail {

class Entry;

// The payload without its trailer; nothing if the checksum is wrong or the version unknown.
struct PayloadBody {
  std::string_view bytes;
  RdbVersion version;
};
std::optional<PayloadBody> open_payload(std::string_view payload);

// On a small stack, LZF costs a thread for each payload.
enum class Compression : bool { none, lzf };

// These two are used under the command lock. The payload is not trusted; a bad one throws RdbError.
using RestoredValue = std::variant<std::string, Owned<>>;
std::string dump_value(const Entry& entry, RdbTarget target = {},
                       Compression compression = Compression::lzf);
RestoredValue restore_value(PayloadBody body, ValueTypes types, Heap& heap,
                            const PackLimits& limits);

std::string dump_functions(std::span<const std::string> sources);
// The sources of the libraries. Throws RdbError.
std::vector<std::string> restore_functions(PayloadBody body);

}  // namespace inlay::detail
