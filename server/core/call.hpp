#pragma once

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "protocol/args.hpp"
#include "protocol/number.hpp"
#include "protocol/reply_writer.hpp"
#include "server/core/arguments.hpp"
#include "server/core/command.hpp"
#include "server/core/engine.hpp"
#include "server/core/key_write.hpp"

namespace inlay::detail {

// What has asked for a command.
enum class Origin : std::uint8_t { client, transaction, script, replay };

// Why a client's command is being run.
enum class Attempt : std::uint8_t {
  first,
  postponed,  // It was held back before it ran.
  retry,      // It has blocked.
};

// What a blocked command waits for. When one of the keys changes and holds the type, the command
// runs again; if it blocks again, it keeps its place and its deadline.
struct WaitFor {
  Args keys;
  const ValueType* type = nullptr;
  std::optional<Millis> timeout;
  // Run it again when a key goes or changes its type, too.
  bool wake_on_loss = false;
  // The arguments to run again, if not the same.
  Args retry_as;
  // Writes the reply when the time is up. Without it, that is a null array.
  void (*on_timeout)(Call&) = nullptr;
  // Run it again after this long, even if no key changes. Each time it blocks, it says so anew.
  std::optional<Millis> retry_in;
};

// One run of one command: all that a handler sees. Its arity and permissions have been checked.
// A handler writes exactly one reply, fails, or blocks. Used under the command lock.
class Call {
 public:
  Call(Engine& engine, Session& session, const RegisteredCommand& command, Args args,
       ReplyWriter& reply, Origin origin, Attempt attempt = Attempt::first)
      : engine_(engine),
        session_(session),
        command_(command),
        args_(args),
        reply_(&reply),
        origin_(origin),
        attempt_(attempt) {}

  Args args() const { return args_; }
  Args args_from(std::size_t index) const { return args_.subspan(index); }
  std::size_t arg_count() const { return args_.size(); }
  std::string_view arg(std::size_t index) const { return args_[index]; }
  std::string_view key() const { return args_[1]; }
  ReplyWriter& reply() const { return *reply_; }
  // For a handler that runs another and changes its reply. It returns the writer that it replaces.
  ReplyWriter& exchange_reply(ReplyWriter& reply) { return *std::exchange(reply_, &reply); }
  const RegisteredCommand& command() const { return command_; }
  // The command's flags, with those of the commands that it would run.
  CommandFlags flags() const {
    return command_.find_flags != nullptr ? command_.find_flags(*this) : command_.flags;
  }
  Origin origin() const { return origin_; }
  Attempt attempt() const { return attempt_; }
  [[gnu::noinline]] std::string arity_error() const { return wrong_arity_error(command_.name); }
  // For a subcommand whose arguments make no sense, though their count is allowed.
  std::string subcommand_syntax_error() const;

  // Fails the command without the exception of `fail`, which costs as much as ten commands. The
  // first error takes the place of whatever the handler writes. From here on the call finds no key,
  // does not block, and throws if it tries to change a key.
  [[gnu::noinline]] void reply_error(std::string_view error) const;
  // The same for code that cannot return from the handler, which runs on. Where that could do harm
  // this throws: once a key has been changed, and in a command that is neither a read nor a write.
  [[gnu::noinline]] void reject(std::string_view error) const;
  bool has_failed() const { return progress_.has_failed; }

  Engine& engine() const { return engine_; }
  Session& session() const { return session_; }
  // For a feature's commands: that feature.
  template <class F>
  F& feature() const {
    return engine_.features().get<F>();
  }
  const Config& config() const { return engine_.config(); }
  const PackLimits& limits() const { return config().pack; }
  Heap& heap() const { return engine_.heap(); }
  Random& random() const { return engine_.random(); }
  DbIndex db() const { return session_.db; }
  // It stands still within a command, an EXEC or a script.
  UnixTime now() const { return engine_.clock().now(); }
  // Whether a deadline that is being set deletes at once. Never while the AOF is replayed.
  bool is_past(UnixTime deadline) const { return deadline <= now() && !is_replayed(); }
  // What the AOF holds was accepted once, so a limit that has been lowered since does not apply.
  bool is_replayed() const { return engine_.admission().loading; }

  // Null when missing. A read counts as a hit or a miss, and as a use of the key; an inspection
  // is no use, and a peek is neither. A touch is a read that CLIENT NO-TOUCH does not affect. What
  // they return is valid until that key is changed.
  const Entry* read_any(std::string_view key) const;
  const Entry* inspect(std::string_view key) const;
  const Entry* peek(std::string_view key) const;
  const Entry* touch(std::string_view key) const;
  const Entry* read_either(std::string_view key, const ValueType& type,
                           const ValueType& other) const;
  template <class T>
  const T* read(std::string_view key) const {
    const Entry* entry = read_either(key, T::kType, T::kType);
    return entry != nullptr ? &entry->as<T>() : nullptr;
  }
  const Entry* read_string_entry(std::string_view key) const {
    return read_either(key, kStringType, kStringType);
  }
  std::optional<std::string_view> read_string(std::string_view key) const {
    const Entry* entry = read_string_entry(key);
    return entry != nullptr ? std::optional(entry->string()) : std::nullopt;
  }

  KeyWrite write_any(std::string_view key) const { return {*this, key, nullptr}; }
  KeyWrite write_string(std::string_view key) const { return {*this, key, &kStringType}; }
  template <class T>
  Write<T> write(std::string_view key) const {
    return {*this, key};
  }

  // A command that declared a change goes to the journals as it was sent. Where replaying that
  // would not give the same result, the handler logs the effects in its place, in as many commands
  // as needed.
  void log_as(Args effect);
  void log_as(std::initializer_list<std::string_view> effect) { log_as(Args(effect)); }
  void log_nothing() { logged_ = true; }
  // False when no journal is recording, so that a costly effect need not be spelled out.
  bool is_logging() const { return engine_.journals().is_recording() && !session_.unlogged; }
  bool has_logged() const { return logged_; }

  // False inside a transaction or a script, where the handler replies at once instead.
  bool can_block() const { return origin_ == Origin::client; }
  // The handler then returns without a reply.
  void block(const WaitFor& wait);
  bool has_blocked() const { return blocked_; }

  // Before a command that needs long work done first. Its client waits while `do_slice` is called
  // between other commands, until that finds nothing to do and returns false. Then the command
  // comes again. `defer` is false if the server cannot do that.
  bool can_defer() const;
  bool defer(const std::function<bool()>& do_slice) const;

 private:
  friend class KeyWrite;

  [[gnu::noinline]] void log_under_usual_name(Args effect);

  Engine& engine_;
  Session& session_;
  const RegisteredCommand& command_;
  Args args_;
  ReplyWriter* reply_;
  Origin origin_;
  Attempt attempt_;
  bool logged_ = false;
  bool blocked_ = false;
  mutable CallProgress progress_;
};

}  // namespace inlay::detail
