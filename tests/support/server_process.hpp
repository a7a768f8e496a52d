#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace inlay::test {

// A program that a test runs, with its standard output and error captured together. It is killed
// when this is destroyed. Every wait is bounded, and throws std::runtime_error when it runs out.
class ChildProcess {
 public:
  explicit ChildProcess(const std::vector<std::string>& command);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  pid_t pid() const { return pid_; }
  void signal(int number) const;
  // Lowers one of its limits: RLIMIT_AS, RLIMIT_NOFILE, RLIMIT_FSIZE, ...
  void limit(int resource, rlim_t value) const;

  // Waits for the next line of output that holds `text`. Throws, with the output, if it ends first.
  std::string await_line(std::string_view text);
  // Waits for its end. The result is the exit status, or 128 plus the signal that ended it.
  int wait();
  int stop(int signal_number);

  // What has been read so far: all of it, after `wait`.
  const std::string& output() const { return output_; }

 private:
  bool read_more();

  pid_t pid_ = -1;
  int pipe_ = -1;
  std::optional<int> status_;
  std::string output_;
  std::size_t lines_seen_ = 0;
};

// A server on a free port of 127.0.0.1, ready once it is constructed. It has no `save` rules
// unless `args` give some, or start with a configuration file. A failed start throws
// std::runtime_error with the server's output.
class ServerProcess : public ChildProcess {
 public:
  explicit ServerProcess(const std::vector<std::string>& arguments = {});
  // Redis or Valkey.
  ServerProcess(const std::string& program, const std::vector<std::string>& arguments);

  std::uint16_t port() const { return port_; }

 private:
  ServerProcess(const std::string& program, const std::vector<std::string>& arguments,
                std::uint16_t port);

  std::uint16_t port_ = 0;
};

// The path of `name` in the folder that an environment variable such as INLAY_REDIS_BIN names.
std::optional<std::string> reference_program(const char* variable, std::string_view name);

// A port of 127.0.0.1 that was free a moment ago.
std::uint16_t free_port();

}  // namespace inlay::test
