#include "server/core/errors.hpp"

namespace inlay::detail {

void fail(std::string_view text) { throw CommandError(std::string(text)); }

std::string wrong_arity_error(std::string_view command_name) {
  return "ERR wrong number of arguments for '" + std::string(command_name) + "' command";
}

}  // namespace inlay::detail
