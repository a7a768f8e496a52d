#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "server/config/config.hpp"
#include "server/core/session.hpp"

namespace inlay::detail {

class Call;
class CommandTable;
class Engine;
class InfoReport;
struct ClientInfo;
struct DirectiveTable;
struct ConnectionInfo;
struct WaitFor;
enum class InfoSection : std::uint8_t;

// The hooks on the path of every command. A feature gets these calls only while it subscribes, so
// that one which is not in use costs a command nothing.
enum class Hook : std::uint8_t { before_command, after_command, key_changed };

enum class KeyChange : std::uint8_t {
  by_client,
  by_server,  // An expiry or an eviction.
  hidden,     // The value reads the same, but a command that waits on the key should look again.
};

// The elements of a key that an event is about, such as a hash's fields: every `step`th of `args`.
struct Subkeys {
  Args args;
  std::size_t step = 1;

  std::size_t size() const { return args.size() / step; }
  std::string_view operator[](std::size_t index) const { return args[index * step]; }
};

// One capability of a server. A subclass overrides the hooks that it needs, and is listed in
// server/api/assembly.cpp. Hooks are called in the order of that list and under the command lock,
// except where stated.
class Feature {
 public:
  explicit Feature(Engine& engine);
  Feature(const Feature&) = delete;
  Feature& operator=(const Feature&) = delete;
  virtual ~Feature() = default;

  // A subclass that has commands or directives hides these. They are called once for all servers.
  static void add_commands(CommandTable& /*table*/) {}
  static void add_directives(DirectiveTable& /*table*/) {}

  // Hook::before_command, for a client's own commands.

  // Before any check, and once for each request. True if it has answered or held the command.
  virtual bool intercept(Call& /*call*/) { return false; }
  // The error to answer with in place of running the command.
  virtual std::optional<std::string> refusal(Call& /*call*/) { return std::nullopt; }
  // After every check. True if it has answered, queued or held the command.
  virtual bool divert(Call& /*call*/) { return false; }

  // Hook::after_command.

  // A command is about to run others.
  virtual void nesting_begins(const Call& /*call*/) noexcept {}
  // A handler has returned or failed, that of a nested command too.
  virtual void command_ran(const Call& /*call*/) noexcept {}
  // A client's command has been answered, or has been left waiting.
  virtual void command_finished(Session& /*client*/) noexcept {}
  // The changes of one command, transaction or script are complete. Null for the server's own.
  virtual void unit_ended(Session* /*client*/) noexcept {}
  // No command is running, so the feature may run the commands that it holds.
  virtual void between_commands() noexcept {}

  // Hook::key_changed. It may throw only std::bad_alloc, which the change survives.
  virtual void key_changed(DbIndex /*db*/, std::string_view /*key*/, KeyChange /*change*/) {}

  // The rest are rare, and every feature gets them.

  // A client's command is answered with `error` without running. Null if the command is unknown.
  virtual void command_refused(Session& /*client*/, const RegisteredCommand* /*command*/) noexcept {
  }
  // It reached `slowlog-log-slower-than` or `latency-monitor-threshold`.
  virtual void command_was_slow(const Call& /*call*/, Micros /*took*/) noexcept {}
  // Other work has been timed for the latency monitor. `event` is a constant.
  virtual void work_was_timed(std::string_view /*event*/, Micros /*took*/) noexcept {}
  // True if the feature has made the call's session wait.
  virtual bool block(const Call& /*call*/, const WaitFor& /*wait*/) { return false; }
  // True if the feature has taken on a Call::defer.
  virtual bool defer(const Call& /*call*/, const std::function<bool()>& /*do_slice*/) {
    return false;
  }
  // Asked by a command that reads keys which its arguments do not name.
  virtual bool forbids_unnamed_keys(const Call& /*call*/) const { return false; }

  // Before `db` is emptied, or takes the contents of `successor`.
  virtual void database_replaced(DbIndex /*db*/, const Database* /*successor*/) {}
  // After one database, or all, has been emptied.
  virtual void flushed(std::optional<DbIndex> /*db*/) noexcept {}
  // An event of a class that `notify-keyspace-events` has on.
  virtual void keyspace_event(DbIndex /*db*/, std::string_view /*event*/, std::string_view /*key*/,
                              const Subkeys& /*subkeys*/) noexcept {}

  // The error for a socket that must not get a session.
  virtual std::optional<std::string_view> connection_refusal(const ConnectionInfo& /*peer*/) {
    return std::nullopt;
  }
  virtual void attach(Session& /*client*/) noexcept {}
  // Before `release`, when the client has gone.
  virtual void detach(Session& /*client*/) noexcept {}
  // Gives up what RESET gives up. True if the client had anything that a new connection would lack.
  virtual bool release(Session& /*client*/) noexcept { return false; }
  // A waiting client has hung up. True if the feature has run the command that it was holding.
  virtual bool run_held_command(Session& /*client*/) noexcept { return false; }
  // Ends the client's wait, if any, without a reply.
  virtual void cancel_wait(Session& /*client*/) noexcept {}
  virtual void describe(const Session& /*client*/, ClientInfo& /*info*/) const {}

  // Does a bounded slice of what is due, and asks the engine to wake it again if more is to come.
  virtual void tick() {}
  // Returns once its background work has ended.
  virtual void settle() {}
  // Follows a change of the settings, in reverse order. If one throws, the old settings are put
  // back and all are called again.
  virtual void apply_config() {}
  virtual bool keeps_files() const { return false; }
  // Before CONFIG REWRITE.
  virtual void update_config() {}
  virtual void info(InfoSection /*section*/, InfoReport& /*report*/) {}
  virtual void reset_stats() noexcept {}
  // Goes back to the state of a new server, for a test.
  virtual void reset() {}

  // Before and after the server begins to listen. They throw an error that names the cause.
  virtual void open() {}
  virtual void start() {}
  // The server is going to stop and cannot be refused. In reverse order, and again and again for as
  // long as a command keeps the server busy.
  virtual void prepare_to_stop() noexcept {}
  // The server has stopped listening.
  virtual void stop() noexcept {}
  // Without the command lock: joins its threads. Returns the failure that has lost data, if any.
  virtual std::exception_ptr join() noexcept { return nullptr; }

 protected:
  void subscribe(Hook hook, bool wanted) noexcept;
  // Hook::before_command, for this client alone.
  void subscribe(Session& client, bool wanted) const noexcept { client.hooks.set(index_, wanted); }
  bool is_subscribed(const Session& client) const { return client.hooks.has(index_); }

  Engine& engine_;

 private:
  template <class State>
  friend class SessionSlot;

  std::size_t index_;
};

// A feature's part of every session. It takes no memory in a session until it is first used.
template <class State>
class SessionSlot {
 public:
  explicit SessionSlot(const Feature& owner) : index_(owner.index_) {}

  State* find(const Session& session) const {
    return index_ < session.slots.size() ? static_cast<State*>(session.slots[index_].get())
                                         : nullptr;
  }
  // Makes it if it is missing.
  State& get(Session& session) const {
    if (State* state = find(session)) return *state;
    if (session.slots.size() <= index_) session.slots.resize(index_ + 1);
    session.slots[index_] = std::make_shared<State>();
    return *find(session);
  }
  void erase(Session& session) const noexcept {
    if (index_ < session.slots.size()) session.slots[index_].reset();
  }

 private:
  std::size_t index_;
};

}  // namespace inlay::detail
