#pragma once

#include <string>
#include <string_view>

namespace inlay::detail {

// Shows the RESP that this server has written on one line, as `Reply::to_string` does. If the bytes
// end within a reply, the text ends there too, with "...".
std::string reply_text(std::string_view resp);

}  // namespace inlay::detail
