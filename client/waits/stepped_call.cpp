#include "client/waits/stepped_call.hpp"

#include <string>
#include <vector>

#include "client/remote/session_tracker.hpp"

namespace inlay::detail {

using std::chrono::milliseconds;

Progress<Reply> step_call(Transport& transport, Args args, Waiting waiting, const Wake& wake) {
  if (waiting == Waiting::until_done) return transport.call(args);
  transport.is_waiting = false;
  std::optional<Reply> reply = transport.try_call(args, waiting == Waiting::cancel);
  if (reply) return std::move(*reply);
  transport.is_waiting = true;
  return wake ? transport.watch(wake) : PollTarget();
}

Pending<Reply> pending_call(Transport& transport, Args args) {
  return make_pending<Reply>([&transport, owned = OwnedArgs(args.begin(), args.end()),
                              is_sent = false](Waiting waiting, const Wake& wake) mutable {
    const std::vector<std::string_view> views(owned.begin(), owned.end());
    if (!std::exchange(is_sent, true)) {
      transport.refuse_if_waiting();
      if (!may_block(views) && !transport.waits_without_limit()) waiting = Waiting::until_done;
    }
    return step_call(transport, views, waiting, wake);
  });
}

Pending<std::optional<Reply>> pending_receive(Transport& transport, milliseconds timeout) {
  using Message = std::optional<Reply>;
  return make_pending<Message>([&transport, deadline = real_time_in(timeout)](
                                   Waiting waiting, const Wake& wake) -> Progress<Message> {
    if (waiting == Waiting::cancel) throw Cancelled();
    transport.refuse_if_waiting();
    Message message = transport.receive(milliseconds(0));
    if (message || has_passed(deadline)) return message;
    PollTarget next = wake ? transport.watch(wake) : PollTarget();
    next.deadline = earliest(next.deadline, deadline);
    return next;
  });
}

}  // namespace inlay::detail
