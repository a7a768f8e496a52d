#pragma once

// Generates the help text and the manual page from the directive table.

#include <string>

#include "server/config/directive.hpp"

namespace inlay::detail {

// What `inlay-server --help` prints.
std::string usage_text(const DirectiveTable& table);

// What `inlay-server --print-config` prints: each effective directive but the password.
std::string settings_text(const DirectiveTable& table, const Config& config);

// The content of docs/configuration.md.
std::string configuration_page(const DirectiveTable& table);

}  // namespace inlay::detail
