#include "server/commands/string/commands.hpp"

#include "server/commands/families.hpp"

namespace inlay::detail {

void add_string_commands(CommandTable& table) {
  add_whole_string_commands(table);
  add_string_edit_commands(table);
  add_lcs_command(table);
}

}  // namespace inlay::detail
