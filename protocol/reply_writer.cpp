#include "protocol/reply_writer.hpp"

#include "protocol/number.hpp"
#include "protocol/shared_bytes.hpp"

namespace inlay::detail {

void ReplyWriter::shared_bulk(const SharedBytes& bytes) { bulk(bytes.view); }

void ReplyWriter::real(double value) { real_text(NumberText(value)); }

}  // namespace inlay::detail
