#include "server/net/resp_connection.hpp"

#include <fmt/format.h>

#include <utility>

#include "server/core/engine.hpp"

namespace inlay::detail {

bool RespConnection::parse_requests(std::string_view input, RequestBatch& batch, std::size_t most) {
  const Config& config = engine_.config();
  output_.writer().set_reply_limit(static_cast<std::size_t>(config.max_reply_size));
  const RequestLimits limits{
      .max_bulk_length = static_cast<std::size_t>(config.proto_max_bulk_len),
      .max_args = static_cast<std::size_t>(config.proto_max_args),
      .max_line_length = static_cast<std::size_t>(config.proto_max_inline_len),
      .authenticated = session_.authenticated};
  try {
    // AUTH changes the limits of the request after it.
    parser_.parse(input, limits, batch, session_.authenticated ? most : 1);
    return true;
  } catch (const ProtocolError& error) {
    refuse_input(error);
    return false;
  }
}

void RespConnection::refuse_input(const ProtocolError& error) {
  const std::string text = fmt::format("ERR {}", error.what());
  session_.closing = true;
  engine_.stats().count_error(text);
  output_.writer().begin_reply();
  output_.writer().error(text);
  engine_.log(Verbosity::verbose, fmt::format("{} from {}", error.what(), describe().address));
}

void RespConnection::enforce_input_limit(std::size_t input) noexcept {
  const std::size_t limit =
      session_.authenticated ? static_cast<std::size_t>(engine_.config().client_query_buffer_limit)
                             : kUnauthenticatedBuffer;
  if (input + session_.queued_bytes <= limit || session_.drop_output) return;
  ++engine_.stats().input_limit_disconnections;
  drop("it passed client-query-buffer-limit");
}

// A client is never held back from reaching a limit that is meant to drop it.
bool RespConnection::is_heading_for_limit() const {
  const OutputLimit& limit = output_limit();
  return limit.hard_bytes != 0 || std::cmp_less(output_.size(), limit.soft_bytes);
}

}  // namespace inlay::detail
