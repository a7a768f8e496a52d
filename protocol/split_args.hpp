#pragma once

// The quoting that redis-cli, inline commands and configuration files share.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace inlay::detail {

// Splits at white space. "Double quotes" take \n, \r, \t, \a, \b and \xHH; 'single quotes' take
// only \'. Gives nothing if a quote is left open, or is closed in the middle of an argument.
std::optional<std::vector<std::string>> split_args(std::string_view line);

// In double quotes and printable ASCII, as MONITOR shows it. `split_args` reads it back.
std::string quote_arg(std::string_view arg);

}  // namespace inlay::detail
