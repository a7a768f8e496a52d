#include "bindings/c/pipe_object.hpp"

namespace inlay::c {

// A thread of the parent may have held the server's lock, so a forked child leaks it.
PipeObject::~PipeObject() {
  if (home_.is_forked()) [[maybe_unused]]
    const detail::Pipe* const leaked = pipe_.release();
}

std::optional<Outcome> PipeObject::invoke(const Request& request) {
  if (home_.is_forked()) throw UsageError("a forked child cannot use its parent's pipe");
  if (request.is("wait", 1)) return wait(request.timeout(0));
  if (request.is("read")) {
    const std::optional<std::string> bytes = pipe_->read();
    return bytes ? string_value(*bytes) : Value();
  }
  if (!request.is("write", 1)) return std::nullopt;
  pipe_->write(request.text(0));
  return ok_value();
}

Pending<Value> PipeObject::wait(std::chrono::milliseconds timeout) {
  return detail::make_pending<Value>(
      [this, self = shared_from_this(), deadline = detail::real_time_in(timeout)](
          detail::Waiting waiting, const detail::Wake& wake) -> detail::Progress<Value> {
        if (waiting == detail::Waiting::cancel) throw Cancelled();
        if (pipe_->is_ready(wake)) return boolean_value(true);
        if (detail::has_passed(deadline)) return boolean_value(false);
        return detail::PollTarget{.deadline = deadline};
      });
}

}  // namespace inlay::c
