#pragma once

// The arguments of the hash commands that name their fields in a FIELDS clause. Redis reads that
// clause in three ways, each with error texts of its own. After an error there are no fields.

#include <cstdint>
#include <optional>
#include <string_view>

#include "server/commands/deadline_option.hpp"
#include "server/core/call.hpp"

namespace inlay::detail {

// "key FIELDS numfields field [field ...]" and nothing more.
Args parse_field_list(const Call& call);

struct FieldExpiry {
  enum class Condition : std::uint8_t { always, nx, xx, gt, lt };

  UnixTime deadline;
  Condition condition = Condition::always;
  Args fields;

  bool applies_to(Deadline current) const;
};
// The HEXPIRE family's.
FieldExpiry parse_field_expiry(const Call& call, TimeForm form);

struct FieldAccess {
  enum class Condition : std::uint8_t { always, none_exists, all_exist };

  Deadline deadline;
  bool ttl_flag = false;  // PERSIST for HGETEX, KEEPTTL for HSETEX.
  Condition condition = Condition::always;
  Args args;  // Fields, or for HSETEX fields and values.
};
FieldAccess parse_hgetex(const Call& call);
FieldAccess parse_hsetex(const Call& call);

}  // namespace inlay::detail
