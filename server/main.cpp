// inlay-server: the library as a program. All that concerns the whole process is here: signals,
// limits, standard output and child processes.

#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

#include "platform/descriptor.hpp"
#include "platform/process.hpp"
#include "server/api/assembly.hpp"
#include "server/api/store/command_line.hpp"
#include "server/config/config_loader.hpp"
#include "server/config/reference.hpp"
#include "server/core/engine.hpp"
#include "server/core/log_output.hpp"
#include "server/features/persistence/persistence.hpp"
#include "server/net/tls.hpp"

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

void announce(Engine& engine) {
  std::int64_t port = 0;
  std::int64_t tls_port = 0;
  {
    const CommandScope scope(engine);
    port = engine.config().port;
    tls_port = engine.settings<TlsListenSettings>().port;
    engine.log(Verbosity::notice,
               fmt::format("Inlay {}, compatible with Redis {}", inlay_version(), kRedisVersion));
    engine.log(Verbosity::notice, "Ready to accept connections");
  }
  const std::string tls = tls_port != 0 ? fmt::format(" tls-port={}", tls_port) : "";
  print(STDOUT_FILENO, fmt::format("inlay-server ready port={} pid={}{}\n", port, getpid(), tls));
}

void serve(Config config, const std::optional<std::string>& notice) {
  const sigset_t awaited = signal_set(kAwaitedSignals);
  pthread_sigmask(SIG_BLOCK, &awaited, nullptr);
  for (const int number : kIgnoredSignals) std::signal(number, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  const pid_t parent = getppid();
  const bool follows_parent = config.exit_with_parent;
  if (follows_parent) signal_when_parent_exits(kParentSignal);
  raise_descriptor_limit();  // The usual soft limit of 1024 is far below `maxclients`.

  Services services = services_for(config);
  // Unlike an embedded server, the binary always loads the files in its working folder.
  if (config.dir.empty()) config.dir = ".";
  Engine engine(standard_registry(), std::move(config), std::move(services));
  if (notice) engine.log(Verbosity::notice, *notice);
  announce(engine);

  while (!follows_parent || getppid() == parent) {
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
  if (const std::exception_ptr failure = engine.close()) std::rethrow_exception(failure);
}

void run(std::span<const std::string> arguments) {
  const DirectiveTable& table = standard_registry().directives;
  const std::string_view first = arguments.empty() ? std::string_view() : arguments.front();
  if (first == "--help" || first == "-h") return print(STDOUT_FILENO, usage_text(table));
  if (first == "--help-markdown") return print(STDOUT_FILENO, configuration_page(table));
  if (first == "--version" || first == "-v") {
    return print(STDOUT_FILENO, fmt::format("inlay-server {} (compatible with Redis {})\n",
                                            inlay_version(), kRedisVersion));
  }
  if (const auto report = run_backup_command(arguments)) return print(STDOUT_FILENO, *report);
  const bool only_print = first == "--print-config";
  Config config = table.standalone_defaults();
  ConfigLoader loader(table, config);
  loader.load_arguments(arguments.subspan(only_print ? 1 : 0));
  only_print ? print(STDOUT_FILENO, settings_text(table, config))
             : serve(std::move(config), loader.notice());
}

}  // namespace
}  // namespace inlay::detail

int main(int argc, char** argv) {
  try {
    inlay::detail::run(std::vector<std::string>(argv + 1, argv + argc));
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    inlay::detail::print(STDERR_FILENO, fmt::format("inlay-server: {}\n", error.what()));
    return EXIT_FAILURE;
  }
}
