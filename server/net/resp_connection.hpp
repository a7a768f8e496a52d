#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "protocol/request_parser.hpp"
#include "server/core/connection.hpp"
#include "server/core/reply_control.hpp"
#include "server/net/socket_output.hpp"

namespace inlay::detail {

// A client whose requests and replies are bytes in RESP. A subclass moves them. Used under the
// command lock.
class RespConnection : public Connection, public ReplyControl {
 public:
  using Connection::Connection;

  ReplyWriter& pushes() final { return output_.begin_push(); }

 protected:
  // Parses up to `most` requests. False if the input is malformed: the client then gets the error,
  // and is closed.
  bool parse_requests(std::string_view input, RequestBatch& batch, std::size_t most);
  std::size_t declared_request_size() const { return parser_.declared_size(); }
  // `input` is how many bytes have arrived and not been run.
  void enforce_input_limit(std::size_t input) noexcept;
  // So much output is unread that the client's further commands must wait.
  bool is_congested() const {
    return output_.size() >= (session_.authenticated ? kCongestion : kUnauthenticatedBuffer) &&
           !is_heading_for_limit();
  }

  SocketOutput output_;

 private:
  // What a client may have buffered, each way, before it logs in.
  static constexpr std::size_t kUnauthenticatedBuffer = std::size_t{1} << 20;
  static constexpr std::size_t kCongestion = std::size_t{4} << 20;

  ReplyWriter& begin_reply() final { return output_.begin_reply(); }
  void mark_acknowledgement() final { output_.mark_acknowledgement(); }
  void retract_acknowledgements(std::string_view error) final {
    output_.retract_acknowledgements(error);
  }
  UnreadOutput unread_output() noexcept final { return {output_.size(), output_.unread_pushes()}; }
  void discard_output() noexcept final { output_.discard(); }

  std::string describe_reply(std::size_t wanted) const final {
    return output_.describe_reply(wanted);
  }
  void cut_reply(std::size_t bytes) final { output_.cut_reply(bytes); }
  void hold_reply() final { output_.hold_reply(); }
  void release_reply() final { output_.release_reply(); }

  void refuse_input(const ProtocolError& error);
  bool is_heading_for_limit() const;

  RequestParser parser_;
};

}  // namespace inlay::detail
