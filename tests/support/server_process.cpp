#include "tests/support/server_process.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <system_error>

namespace inlay::test {
namespace {

constexpr int kPatienceMs = 30'000;

void check(bool succeeded, const std::string& action) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), action);
}

std::vector<std::string> server_command(const std::string& program,
                                        const std::vector<std::string>& arguments,
                                        std::vector<std::string> flags) {
  const bool has_file = !arguments.empty() && !arguments[0].starts_with("--");
  if (!has_file) flags.insert(flags.end(), {"--save", ""});
  std::vector<std::string> command = {program};
  command.insert(command.end(), arguments.begin(), arguments.end());
  command.insert(command.begin() + (has_file ? 2 : 1), flags.begin(), flags.end());
  return command;
}

}  // namespace

ChildProcess::ChildProcess(const std::vector<std::string>& command) {
  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (const std::string& arg : command) argv.push_back(const_cast<char*>(arg.c_str()));
  argv.push_back(nullptr);

  std::array<int, 2> ends{};
  check(pipe2(ends.data(), O_CLOEXEC) == 0, "pipe");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  const int error = posix_spawnp(&pid_, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  pipe_ = ends[0];
  if (error != 0) {
    close(pipe_);
    throw std::system_error(error, std::generic_category(), "cannot run " + command[0]);
  }
}

ChildProcess::~ChildProcess() {
  if (!status_) {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  close(pipe_);
}

void ChildProcess::signal(int number) const { check(!status_ && kill(pid_, number) == 0, "kill"); }

void ChildProcess::limit(int resource, rlim_t value) const {
  const auto which = static_cast<decltype(RLIMIT_NOFILE)>(resource);
  rlimit limits{};
  check(prlimit(pid_, which, nullptr, &limits) == 0, "prlimit");
  limits.rlim_cur = value;
  check(prlimit(pid_, which, &limits, nullptr) == 0, "prlimit");
}

bool ChildProcess::read_more() {
  pollfd readable{.fd = pipe_, .events = POLLIN};
  if (poll(&readable, 1, kPatienceMs) == 0) {
    throw std::runtime_error("gave up waiting for a process that printed:\n" + output_);
  }
  std::array<char, 4096> buffer;
  const ssize_t size = read(pipe_, buffer.data(), buffer.size());
  check(size >= 0, "read");
  output_.append(buffer.data(), static_cast<std::size_t>(size));
  return size > 0;
}

std::string ChildProcess::await_line(std::string_view text) {
  for (;;) {
    const std::size_t end = output_.find('\n', lines_seen_);
    if (end != std::string::npos) {
      std::string line = output_.substr(lines_seen_, end - lines_seen_);
      lines_seen_ = end + 1;
      if (line.find(text) != std::string::npos) return line;
    } else if (!read_more()) {
      throw std::runtime_error("the process ended, having printed:\n" + output_);
    }
  }
}

int ChildProcess::wait() {
  if (status_) return *status_;
  while (read_more()) {
  }
  int status = 0;
  check(waitpid(pid_, &status, 0) == pid_, "waitpid");
  status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return *status_;
}

int ChildProcess::stop(int signal_number) {
  signal(signal_number);
  return wait();
}

ServerProcess::ServerProcess(const std::vector<std::string>& arguments)
    : ChildProcess(
          server_command(INLAY_SERVER_PATH, arguments,
                         {"--port", "0", "--listen-tcp", "yes", "--exit-with-parent", "yes"})) {
  const std::string_view announcement = "inlay-server ready port=";
  port_ =
      static_cast<std::uint16_t>(std::stoi(await_line(announcement).substr(announcement.size())));
}

ServerProcess::ServerProcess(const std::string& program, const std::vector<std::string>& arguments)
    : ServerProcess(program, arguments, free_port()) {}

ServerProcess::ServerProcess(const std::string& program, const std::vector<std::string>& arguments,
                             std::uint16_t port)
    : ChildProcess(server_command(program, arguments,
                                  {"--port", std::to_string(port), "--bind", "127.0.0.1"})),
      port_(port) {
  await_line("Ready to accept connections");
}

std::optional<std::string> reference_program(const char* variable, std::string_view name) {
  const char* folder = std::getenv(variable);
  if (folder == nullptr || *folder == '\0') return std::nullopt;
  return std::string(folder) + '/' + std::string(name);
}

std::uint16_t free_port() {
  const int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const bool bound = bind(probe, generic, size) == 0 && getsockname(probe, generic, &size) == 0;
  close(probe);
  check(bound, "bind");
  return ntohs(address.sin_port);
}

}  // namespace inlay::test
