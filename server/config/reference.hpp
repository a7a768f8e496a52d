#pragma once

// The table of directives, written out for people.

#include <string>

namespace inlay::detail {

// What `inlay-server --help` prints.
std::string usage_text();

// The content of docs/configuration.md.
std::string configuration_page();

}  // namespace inlay::detail
