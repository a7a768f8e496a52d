// inlay-server: the library as a program. All that concerns the whole process is here: signals,
// limits, the standard streams, child processes and service managers.

#include <fmt/format.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

#include "platform/descriptor.hpp"
#include "platform/process.hpp"
#include "platform/socket_address.hpp"
#include "server/api/assembly.hpp"
#include "server/api/nodes.hpp"
#include "server/api/store/command_line.hpp"
#include "server/config/config_loader.hpp"
#include "server/config/reference.hpp"
#include "server/core/engine.hpp"
#include "server/core/event_loop.hpp"
#include "server/core/log_output.hpp"
#include "server/features/persistence/persistence.hpp"
#include "server/features/topology/topology.hpp"
#include "server/net/tls.hpp"

extern "C" char** environ;  // No header of macOS declares it.

namespace inlay::detail {
namespace {

constexpr int kStoppedSignal = SIGUSR1;
constexpr int kParentSignal = SIGUSR2;
// Each would end the process, where a failed write or nothing at all is wanted.
constexpr std::array kIgnoredSignals = {SIGPIPE, SIGXFSZ, SIGHUP};
constexpr std::array kAwaitedSignals = {SIGTERM, SIGINT, kStoppedSignal, kParentSignal};

sigset_t signal_set(std::span<const int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : signals) sigaddset(&set, number);
  return set;
}

// Without a shell, and with the signals that a program expects. Throws unless it succeeds.
void run_program(std::vector<std::string> command) {
  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (std::string& arg : command) argv.push_back(arg.data());
  argv.push_back(nullptr);

  const sigset_t none = signal_set({});
  const sigset_t ignored = signal_set(kIgnoredSignals);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &ignored);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], nullptr, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) throw std::system_error(error, std::generic_category(), command.front());

  int status = 0;
  if (waitpid(child, &status, 0) != child) {
    throw std::system_error(errno, std::generic_category(), command.front());
  }
  if (status == 0) return;
  throw std::runtime_error(
      WIFSIGNALED(status)
          ? fmt::format("{} was ended by signal {}", command.front(), WTERMSIG(status))
          : fmt::format("{} exited with status {}", command.front(), WEXITSTATUS(status)));
}

Services services_for(const Config& config) {
  Services services{.on_stopped = [] { kill(getpid(), kStoppedSignal); }};
  if (config.logfile.empty()) {
    services.log = [](Verbosity level, std::string_view text) {
      print(STDOUT_FILENO, log_line(level, text));
    };
  }
  if (config.get<PersistenceSettings>().backup_command.empty()) return services;
  services.on_daily_backup =
      [command = config.get<PersistenceSettings>().backup_command](const std::string& path) {
        std::vector<std::string> args = command;
        args.push_back(path);
        run_program(std::move(args));
      };
  return services;
}

// False if the data could not be saved. A busy script is left to `Engine::close`, which ends it.
bool shut_down(Engine& engine, ShutdownFlags Config::* setting) {
  const CommandScope scope(engine);
  const ShutdownFlags flags = engine.config().*setting;
  if (engine.admission().is_busy() && !flags.nosave) return true;
  if (!engine.features().get<Persistence>().try_shut_down(flags)) return false;
  engine.stop();
  return true;
}

// For a line from before the engine has started, or after it has closed.
void log_directly(const Config& config, Verbosity level, std::string_view text) try {
  if (level < config.loglevel) return;
  config.logfile.empty() ? print(STDOUT_FILENO, log_line(level, text))
                         : LogFile(config).write(level, text);
} catch (const std::system_error&) {
  // A failure also goes to standard error.
}

// Tools that start redis-server look in the log for these words.
void log_failed_start(const Config& config, const std::exception& error) {
  const auto warn = [&](std::string_view text) { log_directly(config, Verbosity::warning, text); };
  const auto* listening = dynamic_cast<const ListenError*>(&error);
  if (listening == nullptr) return warn(fmt::format("Fatal error: {}. Exiting.", error.what()));
  if (!config.unixsocket.empty() && listening->place.ends_with(config.unixsocket)) {
    return warn("Failed opening Unix socket: bind: " + listening->cause);
  }
  warn(fmt::format("Warning: Could not create server TCP listening socket {}: bind: {}",
                   listening->place, listening->cause));
  warn(fmt::format("Failed listening on port {} (tcp), aborting.", config.port));
}

// The service manager that `supervised` names, if it has started this process.
Supervisor find_supervisor(Supervisor wanted) {
  const auto is_there = [&](Supervisor kind, const char* variable) {
    return (wanted == kind || wanted == Supervisor::automatic) && std::getenv(variable) != nullptr;
  };
  if (is_there(Supervisor::upstart, "UPSTART_JOB")) return Supervisor::upstart;
  return is_there(Supervisor::systemd, "NOTIFY_SOCKET") ? Supervisor::systemd : Supervisor::none;
}

void notify_systemd(std::string_view state) {
  const char* const variable = std::getenv("NOTIFY_SOCKET");
  const std::string path = variable != nullptr ? variable : "";
  SocketAddress address = SocketAddress::of_path(path);
  if (path.starts_with('@')) {  // An abstract address.
    address.local.sun_path[0] = '\0';
    address.size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + path.size());
  }
  const Descriptor sender(socket(AF_UNIX, SOCK_DGRAM, 0));
  sendto(sender.get(), state.data(), state.size(), 0, &address.any, address.size);
}

// Returns in a child that has left the session. The parent exits once the child has written to the
// result, or has ended. No thread may have been started.
Descriptor daemonize() {
  std::array<int, 2> ends{};
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot daemonize");
  const Descriptor from_child(ends[0]);
  if (child == 0) {
    setsid();
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    return Descriptor(ends[1]);
  }
  close(ends[1]);
  char ready = 0;
  _exit(read(from_child.get(), &ready, 1) == 1 ? EXIT_SUCCESS : EXIT_FAILURE);
}

// Until now the streams were kept, so that whoever started the daemon saw why it failed.
void release_parent(Descriptor to_parent) {
  const Descriptor nowhere(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere.get(), stream);
  print(to_parent.get(), "+");
}

// As in Redis, a file that cannot be written does not stop the start.
class PidFile {
 public:
  PidFile(Engine& engine, const Config& config) {
    if (config.pidfile.empty() && !config.daemonize) return;
    const auto path = std::filesystem::path(config.dir) /
                      (config.pidfile.empty() ? "/var/run/redis.pid" : config.pidfile);
    const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644));
    if (file) {
      print(file.get(), fmt::format("{}\n", getpid()));
      path_ = path;
    } else {
      engine.log(Verbosity::warning, fmt::format("Failed to write PID file {}: {}", path.string(),
                                                 std::generic_category().message(errno)));
    }
  }
  PidFile(const PidFile&) = delete;
  PidFile& operator=(const PidFile&) = delete;
  ~PidFile() {
    if (!path_.empty()) unlink(path_.c_str());
  }

 private:
  std::filesystem::path path_;
};

void announce(Engine& engine) {
  std::int64_t port = 0;
  std::int64_t tls_port = 0;
  {
    const CommandScope scope(engine);
    port = engine.config().port;
    tls_port = engine.settings<TlsListenSettings>().port;
    engine.log(Verbosity::notice, fmt::format("Inlay {}, compatible with Redis {}", inlay_version(),
                                              engine.redis_version()));
    if (engine.config().listen) engine.log(Verbosity::notice, "Ready to accept connections tcp");
    if (tls_port != 0) engine.log(Verbosity::notice, "Ready to accept connections tls");
    if (!engine.config().unixsocket.empty()) {
      engine.log(Verbosity::notice, "Ready to accept connections unix");
    }
  }
  const std::string tls = tls_port != 0 ? fmt::format(" tls-port={}", tls_port) : "";
  print(STDOUT_FILENO, fmt::format("inlay-server ready port={} pid={}{}\n", port, getpid(), tls));
}

// Returns when the server has stopped, or should. A `parent` of 0 is not followed.
void await_end(Engine& engine, pid_t parent) {
  const sigset_t awaited = signal_set(kAwaitedSignals);
  while (parent == 0 || getppid() == parent) {
    int number = 0;
    sigwait(&awaited, &number);
    if (number == SIGTERM || number == SIGINT) {
      const bool is_term = number == SIGTERM;
      engine.log(Verbosity::notice, is_term ? "Received SIGTERM" : "Received SIGINT");
      if (shut_down(engine, is_term ? &Config::shutdown_on_sigterm : &Config::shutdown_on_sigint)) {
        break;
      }
      engine.log(Verbosity::warning, "Still running, since stopping now would lose data");
    } else if (const CommandScope scope(engine); engine.is_stopped()) {
      break;
    }
  }
}

std::unique_ptr<Engine> start(const Config& config) try {
  return start_nodes(standard_registry(), config, services_for(config));
} catch (const std::exception& error) {
  log_failed_start(config, error);
  throw;
}

void serve(Config config, const std::optional<std::string>& notice) {
  if (config.daemonize && config.exit_with_parent) {
    throw ConfigError("'daemonize' leaves the parent that 'exit-with-parent' would follow");
  }
  config.supervised = find_supervisor(config.supervised);
  // A service manager watches the process that it started.
  const bool is_daemon = config.daemonize && config.supervised == Supervisor::none;
  Descriptor to_parent = is_daemon ? daemonize() : Descriptor();

  const sigset_t awaited = signal_set(kAwaitedSignals);
  pthread_sigmask(SIG_BLOCK, &awaited, nullptr);
  for (const int number : kIgnoredSignals) std::signal(number, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  const pid_t parent = config.exit_with_parent ? getppid() : 0;
  if (config.exit_with_parent) signal_when_parent_exits(kParentSignal);
  raise_descriptor_limit();  // The usual soft limit of 1024 is far below `maxclients`.

  // Unlike an embedded server, the binary loads the files in its working folder.
  if (config.dir.empty() && config.get<TopologySettings>().node_count() == 1) config.dir = ".";
  const std::unique_ptr<Engine> first_node = start(config);
  Engine& engine = *first_node;
  const PidFile pid_file(engine, config);
  if (notice) engine.log(Verbosity::notice, *notice);
  announce(engine);
  if (is_daemon) release_parent(std::move(to_parent));
  if (config.supervised == Supervisor::systemd) notify_systemd("READY=1\n");
  if (config.supervised == Supervisor::upstart) raise(SIGSTOP);

  await_end(engine, parent);
  if (config.supervised == Supervisor::systemd) notify_systemd("STOPPING=1\n");
  if (const std::exception_ptr failure = engine.close()) std::rethrow_exception(failure);
  log_directly(config, Verbosity::notice, "Inlay is now ready to exit, bye bye...");
}

std::string read_standard_input() {
  std::string text;
  std::array<char, 4096> buffer{};
  while (const ssize_t size = read(STDIN_FILENO, buffer.data(), buffer.size())) {
    if (size < 0) throw std::system_error(errno, std::generic_category(), "standard input");
    text.append(buffer.data(), static_cast<std::size_t>(size));
  }
  return text;
}

void run(std::span<const std::string> arguments) {
  const DirectiveTable& table = standard_registry().directives;
  const std::string_view first = arguments.empty() ? std::string_view() : arguments.front();
  if (first == "--help" || first == "-h") return print(STDOUT_FILENO, usage_text(table));
  if (first == "--help-markdown") return print(STDOUT_FILENO, configuration_page(table));
  if (first == "--version" || first == "-v") {
    return print(
        STDOUT_FILENO,
        fmt::format("Redis server v={} sha=00000000:0 malloc=inlay bits={} build=0 inlay={}\n",
                    kRedisVersion, 8 * sizeof(void*), inlay_version()));
  }
  if (const auto report = run_backup_command(arguments)) return print(STDOUT_FILENO, *report);
  const bool only_print = first == "--print-config";
  Config config = table.standalone_defaults();
  ConfigLoader loader(table, config);
  loader.load_arguments(arguments.subspan(only_print ? 1 : 0), read_standard_input);
  only_print ? print(STDOUT_FILENO, settings_text(table, config))
             : serve(std::move(config), loader.notice());
}

void print_failure(const std::exception& error) {
  if (dynamic_cast<const ConfigError*>(&error) != nullptr) {
    print(STDERR_FILENO,
          fmt::format("*** FATAL CONFIG FILE ERROR (Redis {}) ***\n", kRedisVersion));
  }
  print(STDERR_FILENO, fmt::format("inlay-server: {}\n", error.what()));
}

}  // namespace
}  // namespace inlay::detail

int main(int argc, char** argv) {
  try {
    inlay::detail::run(std::vector<std::string>(argv + 1, argv + argc));
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    inlay::detail::print_failure(error);
    return EXIT_FAILURE;
  }
}
