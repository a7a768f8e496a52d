#include "server/core/admission.hpp"

#include "server/core/call.hpp"

namespace inlay::detail {

std::optional<std::string> Admission::refusal(const Call& call) const {
  if (refuses_write(call)) return journals.write_refusal();
  if (is_busy() && !call.command().flags.any(kAllowBusy)) return std::string(busy_error);
  return std::nullopt;
}

bool Admission::refuses_write(const Call& call) const {
  return journals.refuses_writes() &&
         (call.flags().any(kWrite) || call.command().flags.any(kHealthCheck));
}

}  // namespace inlay::detail
