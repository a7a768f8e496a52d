#include "protocol/reply_writer.hpp"

#include "protocol/number.hpp"

namespace inlay::detail {

void ReplyWriter::real(double value) { real_text(NumberText(value)); }

}  // namespace inlay::detail
