#pragma once

// The payloads of DUMP and FUNCTION DUMP: a piece of an RDB file, then its version and a checksum.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "storage/rdb/error.hpp"

namespace inlay::detail {

// The payload without its trailer; nothing if the checksum is wrong or the version unknown.
struct PayloadBody {
  std::string_view bytes;
  unsigned version;
};
std::optional<PayloadBody> open_payload(std::string_view payload);

std::string dump_functions(std::span<const std::string> sources);
// The sources of the libraries. Throws RdbError.
std::vector<std::string> restore_functions(PayloadBody body);

}  // namespace inlay::detail
