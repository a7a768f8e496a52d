#pragma once

#include "server/config/directive.hpp"

namespace inlay::detail {

// Updates `config.config_file` so that loading it gives `config`. Comments, and the lines that are
// still right, stay as they are; included files are not touched. The file is replaced atomically
// and keeps its permissions. Throws std::exception.
void rewrite_config_file(const DirectiveTable& table, const Config& config);

}  // namespace inlay::detail
